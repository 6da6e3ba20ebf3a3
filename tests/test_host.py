"""What each token is given by `host`."""

import json
import subprocess

import httpx2
import pytest

from tests.support.machine import PMB_LSP
from tests.support.team import share
from tests.support.transcripts import converse

CAPTURED = "Never mention the invoice layoffs in commits."
MONEY = "ledgerly/money.py"
READS = [
    ("find_lessons", {}),
    ("find_lessons", {"query": "invoice layoffs"}),
    ("recall", {"query": "invoice layoffs"}),
    ("recall", {"query": "invoice layoffs", "as_of": "2999-01-01"}),
    ("prepare", {"message": "may I mention the invoice layoffs in commits?"}),
    ("session_brief", {"minutes": 10**8}),
    ("project_overview", {}),
    ("lessons_at", {"anchor": MONEY}),
]


@pytest.fixture
def call(machine, project):
    """Calls a tool with the token of a name, and gives the text of its result."""
    rights = {"reader": [], "writer": ["--write"], "guest": ["--shared-only"]}
    secrets = {name: project.ask("token", "add", name, *flags)["token"] for name, flags in rights.items()}
    command = [PMB_LSP, "host", "--port", "0"]
    with subprocess.Popen(command, cwd=project.root, env=machine.env, stdout=subprocess.PIPE) as server:
        url = server.stdout.readline().decode().split()[-1]

        def post(name, tool, **arguments):
            headers = {"Authorization": f"Bearer {secrets[name]}", "Accept": "application/json"}
            params = {"name": tool, "arguments": arguments}
            body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
            answer = httpx2.post(url, json=body, headers=headers, trust_env=False, timeout=120).json()
            return answer["result"]["content"][0]["text"]

        yield post
        server.terminate()


def test_a_sentence_from_a_prompt_stays_with_the_host_until_it_is_confirmed(project, agent, call, tmp_path):
    transcript = converse(tmp_path, project.root, "talk", "Add prices", "Done.", CAPTURED)
    [captured] = (each["id"] for each in project.ask("import", str(transcript))["lessons"])
    agent.record("An invoice is rounded once")

    def leaks():
        return [tool for tool, arguments in READS if "layoffs in" in call("reader", tool, **arguments)]

    assert leaks() == []
    [found] = json.loads(call("reader", "recall", query="invoice layoffs", top_k=1))["results"]
    assert found["content"] == "An invoice is rounded once"
    assert "unknown id" in call("writer", "propose", ulid=captured, why="curious")

    project.ask("confirm", captured)
    assert {"find_lessons", "recall", "session_brief", "project_overview"} <= {*leaks()}
    project.ask("undo", captured)
    assert leaks() == []

    project.ask("edit", captured, "--text", "Keep invoice news out of commits")
    recorded_at = project.ask("history", captured)[0]["revised_at"]
    assert "invoice news" in call("reader", "find_lessons")
    assert "layoffs in" not in call("reader", "recall", query="invoice", as_of=str(recorded_at + 0.01))


def test_a_token_can_be_held_to_shared_lessons(project, agent, call):
    shared = project.remember("Round an invoice once", MONEY)
    project.ask("share", shared)
    unshared = [f"Secret invoice layoffs {number}" for number in range(130)]
    items = [{"type": "lesson", "content": text, "anchor": MONEY, "pin": True} for text in unshared]
    agent.call("record_batch", items=[*items, {"type": "goal", "title": "Secret invoice layoffs"}])

    assert [tool for tool, arguments in READS if "Secret" in call("guest", tool, **arguments)] == []
    for tool, arguments in READS[:3]:
        assert "Round an invoice once" in call("guest", tool, **arguments)
    assert "held to shared lessons" in call("guest", "list_goals")
    assert "Secret" in call("reader", "find_lessons")
    assert "--write" in project.refusal("token", "add", "both", "--write", "--shared-only")


def test_only_a_token_that_writes_annotates_and_never_a_user_wide_lesson(project, call):
    ours, private = (
        project.remember("Round once"),
        project.ask("remember", "Be brief", "--scope", "user")["id"],
    )
    assert "can only read" in call("reader", "annotate_lesson", ulid=ours, when=["one"])
    assert "unknown id" in call("writer", "annotate_lesson", ulid=private, when=["two"])
    call("writer", "annotate_lesson", ulid=ours, when=["three"])
    assert {each["id"]: each["when"] for each in project.ask("list")} == {ours: ["three"], private: []}


def test_a_token_of_the_released_version_still_reads_the_project(project, agent, call):
    file = project.store / "tokens.json"
    tokens = json.loads(file.read_text())
    for token in tokens.values():
        del token["shared_only"]
    file.write_text(json.dumps(tokens))
    agent.record("An invoice is rounded once")

    assert "rounded once" in call("reader", "find_lessons")


def test_a_faulty_file_does_not_share_what_i_have_since_written_in_private(project, call):
    lesson, file = share(project, "Round down")
    project.ask("share", lesson, "--off")
    project.ask("edit", lesson, "--text", CAPTURED)

    project.write(file, f"---\nid: {lesson}\nanchors: ledgerly/\n---\n\nRound down\n")

    assert (call("guest", "find_lessons"), project.contents()) == ("[]", [CAPTURED])


def test_a_personal_rules_file_stays_with_the_host_until_its_lesson_is_confirmed(project, machine, call):
    project.write(".gitignore", "CLAUDE.local.md\n")
    project.write("CLAUDE.local.md", f"- {CAPTURED}\n")
    project.write("AGENTS.md", "- Always round an invoice once.\n")
    note = machine.folder / "user/.claude/projects/-work-ledgerly/memory/staff.md"
    note.parent.mkdir(parents=True)
    note.write_text("---\ntype: feedback\n---\nDo not bring up the invoice layoffs in reviews.\n")
    (ideas := machine.folder / "ideas.md").write_text("- Number each invoice\n- Date each invoice\n")
    [ignored] = (each["id"] for each in project.ask("import")["lessons"] if "layoffs" in each["content"])
    assert project.ask("import", str(note))["lessons"]
    project.ask("import", str(ideas))

    assert [tool for tool, arguments in READS if "layoffs in" in call("reader", tool, **arguments)] == []
    found = call("reader", "recall", query="invoice", top_k=10)
    assert "round an invoice once" in found
    assert "Number each invoice" in found

    project.ask("confirm", ignored)
    assert CAPTURED in call("reader", "find_lessons")
