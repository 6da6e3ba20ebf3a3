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
    *"glpat- xoxb- AIza npm_ pypi-Ag hf_ dckr_pat_ gsk_ hvs. shpat_ cio".split(),  # noqa: SIM905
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
    f"\n{TAIL}\n-----END RSA PRIVATE KEY-----",
    f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{TAIL}",
    f"SG.{TAIL[:22]}.{TAIL}",
    f"https://hooks.slack.com/services/T0/B0/{TAIL}",
    f"Authorization: Basic {TAIL}==",
    f'{{"authorization": "Bearer {TAIL}"}}',
    f" Cookie: session={TAIL}",
    f" curl -u admin:{TAIL[:14]} host",
    f" mysql -h db -p{TAIL[:14]}",
    f" --api-key {TAIL}",
    f" --db-password={TAIL[:14]}",
    f"DB_PASSWORD={TAIL[:14]}",
    f"password: {TAIL[:14]}",
    f"the password is {TAIL[:14]}",
    f'password = "correct horse {TAIL[:14]}"',
    f'{{\\"clientSecret\\": \\"{TAIL}\\"}}',
    f"https://api.example.org/v1?access_token={TAIL}",
    f"_authToken={TAIL}",
    f"api_key={TAIL[:14]}.{TAIL[14:]}",
    f"password={TAIL[:14]}(3)",
    f" docker login -u a -p {TAIL}",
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
        "pytest tests/test_login.py -p no:randomly; after login run mkdir -p build/out",
        "docker run --name mysql -p 3306:3306 mysql. Design token: color.primary.500",
        "connect(password=password, token=self.token2, secret=load(path))",
        "npm_config_cache, npm_lifecycle_event and hf_hub_download",
        "def log_in(password: str, token: Token | None = None): self.token = token; api_key=settings.api_key",
        "token = lexer.next_token(); if token == 'if': max_tokens=4096; secret: Option<String>",
        "export API_KEY=$API_KEY; PWD=/home/dev; password: ${{ secrets.DB }}; token: <your token>",
        "Pass --token with the key, and never --password on a shared host; docker run -u 1000:1000 image",
        "Send the Authorization: Bearer header. The token is short-lived. Secret: rotate it monthly",
        "git push -u origin main && mkdir -p build && pytest -p no:cacheprovider",
        "Draws are in src/components/Charts2/LineChart/Legends and sk-learn-preprocessing-v2",
        "Never commit a file that starts with -----BEGIN RSA " + "PRIVATE KEY-----; use the vault",
    ],
)
def test_ordinary_text_survives(text):
    assert redact(text) == text


def test_a_users_own_patterns_and_exceptions_apply_and_cannot_stall_the_engine(project):
    project.ask("config", "set", "secrets.patterns", r"ACME-\d+", "(Z+)+Y")
    project.ask("config", "set", "secrets.allow", "hunter2")
    assert "RE2" in project.refusal("config", "set", "secrets.patterns", "(?<=a)b")
    assert "ordinary words" in project.refusal("config", "set", "secrets.patterns", r"\w+")

    stored = project.ask("remember", f"ACME-4711 with password: hunter2 {'Z' * 50_000}")

    assert stored["content"].startswith("[REDACTED:own] with password: hunter2 ZZ")


@pytest.mark.parametrize(
    "piece",
    [
        "token",
        "--a",
        "eyJaaaaaaaaa-",
        "password is ",
        "://a:",
        "-u a",
        "login ",
        "A" * 60 + "\n",
        "npm_",
        'pwd="',
    ],
)
def test_no_text_makes_the_patterns_run_away(piece):
    """A pattern that is quadratic would pass the test's deadline."""
    assert redact(f"private key -p {piece * (500_000 // len(piece))}")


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
    claude = project.hooked()
    claude.prompt(spill)
    claude.ran(f"pytest --token {TAIL}", f"E   ValueError: {SECRETS[0]}\n{spill}\n1 failed in 1s", 1)
    claude.ran(f"pip install --index-url https://a:{TAIL}@host x")
    claude.edit("keys.py", "use(", f"print({SECRETS[1]!r}); use(")
    claude.tests(passed=True)
    claude.stop()
    claude.prompt(f"Never use the key {SECRETS[0]} in this project")
    project.write("AGENTS.md", f"- Never log {SECRETS[0]} anywhere.\n")
    project.ask("import", "AGENTS.md")
    project.ask("edit", lesson, "--text", f"Edited {spill}", "--why", spill)
    project.run(
        "run", "--", sys.executable, "-m", "pytest", "-vv", "test_leak.py", "-k", f"leak or {SECRETS[6]}"
    )
    eventually(lambda: project.query("SELECT count(*) FROM outcomes") == [(4,)])
    project.ask("warmup")

    files = [file for file in machine.home.rglob("*") if file.is_file()]

    assert [file.name for file in files if leaks(file.read_bytes().decode("latin-1"))] == []
    assert "[REDACTED:anthropic-key]" in project.ask("show", lesson)["content"]
