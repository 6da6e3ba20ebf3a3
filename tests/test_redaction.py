import json
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pmb_lsp.domain.redaction import redact, redact_value
from pmb_lsp.outcomes.output import excerpt
from tests.support.machine import eventually

# Invented, and joined here so that no scanner takes this file for a leak.
TAIL = "Zq7Xw3Vb9Nm2Kj5Hg8Fd1Sa4Pl6Oi0UyTrEwQ12x"
PREFIXES = [
    "sk-",
    "sk-proj-",
    "sk-ant-api03-",
    "sk_live_",
    "rk_test_",
    "whsec_",
    "ghp_",
    "ghs_",
    "github_pat_",
]
SECRETS = [
    *(prefix + TAIL for prefix in PREFIXES),
    "AKIA" + TAIL.upper()[:16],
    f"aws_secret_access_key = {TAIL}",
    f'"SecretAccessKey": "{TAIL}"',
    f"AKIA{TAIL.upper()[:16]},{TAIL}",
    f"aws_secret_access_key          = /{TAIL[1:]}",
    f"ghp_{TAIL[20:30]}...{TAIL[:15]}",
    f"postgres://app:{TAIL}@db/main",
    f"postgres://app:a/b@{TAIL}@db/main",
    "-----BEGIN RSA " + f"PRIVATE KEY-----\n{TAIL}\n-----END RSA PRIVATE KEY-----",
]


def leaks(text):
    return TAIL[4:14].lower() in text.lower()


@given(
    st.sampled_from(SECRETS),
    st.text(max_size=20),
    st.sampled_from([" ", "=", '"', "\n", "\\n", "%20", "\x1b[31m", "KEY_", "密钥"]),
    st.text(max_size=20),
)
def test_a_secret_is_removed_wherever_it_stands(secret, before, joint, after):
    cleaned = redact(f"{before}{joint}{secret} {after}")

    assert not leaks(cleaned)
    assert redact(cleaned) == cleaned


@pytest.mark.parametrize(
    "text",
    [
        "aws fix is in commit 3f786850e387550fdab836ed7e6dc881de23001b",
        "id 123e4567-e89b-12d3-a456-426614174000",
        "see docs/sk-learn-integration-notes-for-beginners.md",
        "task-ant-colony-simulation-2024 and risk-proj-overview-2",
        "def disk_test_partitions(): secret_key = os.environ['KEY']",
        "https://example.org:8080/a@b and postgres://app:${PASSWORD}@db",
        "sales in ASIA are up",
        "Draws are in src/components/Charts2/LineChart/Legends and sk-learn-preprocessing-v2",
        "Never commit a file that starts with -----BEGIN RSA " + "PRIVATE KEY-----; use the vault",
    ],
)
def test_ordinary_text_survives(text):
    assert redact(text) == text


def test_secrets_inside_json_values_are_found():
    assert not leaks(json.dumps(redact_value({"a": [f"one\n{SECRETS[0]}"], SECRETS[1]: 1})))


def test_an_excerpts_edge_cannot_cut_a_secret_in_half():
    assert not any(leaks(excerpt(f"{SECRETS[1]} {'.' * filler}")) for filler in range(1_940, 2_000))


def test_no_secret_reaches_any_file_through_any_door(semantic_project, machine):
    project, spill = semantic_project, " and ".join(SECRETS)
    agent, editor = project.agent(SECRETS[0]), project.editor()
    project.write("keys.py", f"def f():\n    use({SECRETS[0]!r})\n")
    project.write("test_leak.py", f"def test_leak():\n    assert not {spill!r}\n")
    lesson = agent.record(f"Keys leak: {spill}", anchor="keys.py:2", session=SECRETS[2], project=SECRETS[3])
    goal = agent.record(None, type="goal", title=spill, scope="user")
    agent.record(None, type="fact_tree", main=spill, subfacts=[spill])
    agent.call(
        "record_batch", items=[{"type": spill}, {"type": "lesson", "content": "x", "anchor": SECRETS[0]}]
    )
    agent.call("record_keyed_fact", subject=SECRETS[0], attribute="aws_secret_access_key", value=TAIL)
    agent.record(None, type="fact_tree", main="AWS credentials", subfacts=[f"the second is {TAIL}"])
    agent.call("update_goal", goal_ulid=goal, note=spill)
    agent.call("prepare", message=spill)
    surface_id = agent.call("find_lessons")[0]["surface_id"]
    agent.call("mark_lesson_followed", surface_id=surface_id, note=spill)
    editor.command("pmb.remember", text=f"From the editor {spill}")
    finished = {
        "command": f"KEY={SECRETS[0]} pytest",
        "cwd": str(project.root),
        "exitCode": 1,
        "output": spill,
    }
    editor.notify("pmb/commandFinished", finished)
    project.ask("edit", lesson, "--text", f"Edited {spill}", "--why", spill)
    project.run(
        "run", "--", sys.executable, "-m", "pytest", "-vv", "test_leak.py", "-k", f"leak or {SECRETS[6]}"
    )
    eventually(lambda: project.query("SELECT count(*) FROM outcomes") == [(2,)])
    project.ask("warmup")

    files = [file for file in machine.home.rglob("*") if file.is_file()]

    assert [file.name for file in files if leaks(file.read_bytes().decode("latin-1"))] == []
    assert "[REDACTED:anthropic-key]" in project.ask("show", lesson)["content"]
