"""Importing, searching and the path back, through the real command and engine."""

import json
import subprocess
import time
from pathlib import Path

import pytest

from pmb_lsp.cli.common import connector_for
from pmb_lsp.domain.framing import framed
from pmb_lsp.rpc.client import Client
from pmb_lsp.workspace.checkout import find_checkout
from tests.support.machine import PMB_LSP, eventually
from tests.support.transcripts import AGENTS, converse, place_sample

SECRET = "ghp_" + "Zx9" * 12
TASK = ("Add prices", "I used floats.")


@pytest.fixture
def home(machine):
    machine.env.pop("CLAUDE_CONFIG_DIR", None)
    return Path(machine.env["HOME"])


@pytest.fixture
def api(project, monkeypatch):
    project.ask("status")
    monkeypatch.setenv("PMB_LSP_HOME", str(project.machine.home))
    client = Client(lambda: connector_for(find_checkout(project.root)).connect("api"))
    yield client.api
    client.close()


def contents(lessons):
    return sorted(lesson["content"] for lesson in lessons)


def test_it_finds_this_repositorys_conversations_and_no_others(machine, project, home):
    project.ask("status")  # the engine starts without the caller's override
    elsewhere, worktree = machine.folder / "elsewhere", machine.folder / "worktree"
    project.git("worktree", "add", "-q", str(worktree))
    for agent in AGENTS:
        place_sample(agent, elsewhere if agent == "codex" else home, project.root / "ledgerly")
    converse(home, worktree, "sibling", *TASK, "No, never use float for money")
    for other in (machine.project("ledgerly-2"), machine.project("ledgerly/vendored")):
        converse(home, other.root, other.root.name, *TASK, "Never use another project's rule")
    moved = {"CODEX_HOME": str(elsewhere / ".codex")}

    planned = project.ask("import", "--dry-run", env=moved)
    assert project.query("SELECT count(*) FROM messages") + project.contents() == [(0,)]
    done = project.ask("import", env=moved)

    assert (done["conversations"], done["messages"], done["skipped"]) == (5, planned["messages"], 0)
    assert contents(planned["lessons"]) == project.contents() == ["never use float for money"]
    assert {agent for (agent,) in project.query("SELECT agent FROM transcripts")} == set(AGENTS)
    assert project.query("SELECT count(*) FROM turns UNION SELECT count(*) FROM outcomes") == [(0,)]
    assert "Nothing new" in project.run("import", env=moved).stdout


def test_a_grown_transcript_adds_its_new_part_and_undoes_nobodys_correction(project, home):
    rules = ("Never use float for money", "Sorry.", "Never use eval", "Sorry.")
    converse(home, project.root, "first", *TASK, *rules)
    forgotten, edited = project.ask("import")["lessons"]
    project.ask("forget", forgotten["id"])
    project.ask("edit", edited["id"], "--text", "Never use eval or exec")

    converse(home, project.root, "first", "Always pin versions", "Yes.")
    path = converse(home, project.root, "second", *TASK, *rules)
    path.write_text(path.read_text() + '{"type": "us')
    output = project.run("import").stdout

    assert "Imported 1 lesson, and 8 messages from 2 conversations." in output
    assert "Skipped 1 torn" in output
    assert sorted(project.contents()) == ["Always pin versions", "Never use eval or exec"]


@pytest.mark.engine_process
def test_an_import_that_is_killed_resumes(project, home):
    for number in range(20):
        converse(home, project.root, f"talk{number}", *(f"message {number} {each}" for each in range(300)))
    pid, database = project.ask("status")["pid"], project.store / "memory.sqlite"
    with subprocess.Popen([PMB_LSP, "import"], cwd=project.root, env=project.machine.env) as importing:
        eventually(lambda: project.query("SELECT 1 FROM messages LIMIT 1", database))
        importing.kill()
    project.kill_engine(pid)
    # Through a new engine's start, since a commit that the kill caught may still be recovered.
    [(before,)] = project.query("SELECT count(*) FROM messages")

    assert project.ask("import")["messages"] == 6_000 - before
    assert project.query("SELECT count(*) FROM message_terms('messag')") == [(6_000,)]


def test_lessons_follow_their_rules_files(project, home):
    project.write("AGENTS.md", "- Never use eval\n- Never use exec\n- Never use pickle\n- Never use goto\n")
    project.write("CLAUDE.md", "- Never use pickle\n".encode("utf-16"))
    project.write("tests/AGENTS.md", "Never use sleep")
    project.write(".cursor/rules/web.mdc", "---\nglobs: *.ts,*.tsx\n---\nNever use any")
    project.write("README.md", "Never import a README")
    lessons = {lesson["content"]: lesson for lesson in project.ask("import")["lessons"]}
    assert {text: lesson["anchor"] for text, lesson in lessons.items() if lesson["anchor"]} == {
        "Never use sleep": "tests/**",
        "Never use any": "{*.ts,*.tsx}",
    }
    project.ask("pin", lessons["Never use exec"]["id"])
    project.ask("forget", lessons["Never use goto"]["id"])

    project.write("AGENTS.md", "- Never use goto\n")
    (project.root / "tests/AGENTS.md").unlink()
    second = project.ask("import")
    assert (second["lessons"], contents(second["retired"])) == ([], ["Never use eval", "Never use sleep"])
    assert sorted(project.contents()) == ["Never use any", "Never use exec", "Never use pickle"]

    project.write("GEMINI.md", "Never use eval")
    assert [each["id"] for each in project.ask("import")["lessons"]] == [lessons["Never use eval"]["id"]]


def test_a_review_comment_becomes_the_reviewers_lesson_on_its_code(project, api):
    project.write("tax.py", "import math\n\n\ndef rate():\n    base = 1\n    return 0.2\n")
    comment = {
        "id": 1,
        "user": {"login": "octocat", "type": "User"},
        "author_association": "MEMBER",
        "body": "Do not hardcode tax rates, they come from the settings.",
        "path": "tax.py",
        "line": 3,
        "diff_hunk": "@@ -0,0 +1,3 @@\n+def rate():\n+    base = 1\n+    return 0.2",
        "html_url": "https://example.invalid/shop/pull/7#discussion_r1",
        "created_at": "2026-01-02T03:04:05Z",
    }
    outside = comment | {"id": 2, "path": "../../outside.py", "body": "Never use eval"}
    project.write("saved.txt", json.dumps([comment, outside]))

    placed, homeless = project.ask("import", "saved.txt")["lessons"]

    assert (placed["author"], placed["anchor"], homeless["anchor"]) == ("person:octocat", "tax.py:6", None)
    assert (
        api.transcripts.origin(memory_id=placed["id"])["conversation"]
        == "https://example.invalid/shop/pull/7"
    )


def test_what_cannot_be_imported_is_named(project):
    for name, (data, cause) in {
        "code.py": (b"# Never use eval\n", "it is not a transcript"),
        "empty.json": (b"", "it is empty"),
        "cut.json": (b'[\n{"id": 1, "body": "Never', "cut short at line 2"),
        "damaged.db": (b"SQLite format 3\0" + b"x" * 200, "not a database"),
    }.items():
        project.write(name, data)
        message = project.refusal("import", name)
        assert name in message
        assert cause in message
    assert "holds nothing" in project.refusal("import", "tests")


def test_history_is_searched_apart_from_memory_and_holds_no_secret(project, agent, home):
    long_answer = "Some preamble. " * 400 + "We dropped Redis because it lost writes."
    injected = framed(["An injected zebra"])
    converse(
        home, project.root, "talk", f"Use {SECRET} {injected}", long_answer, "为什么缓存失效了", "x " + SECRET
    )
    project.write("docs/cache.md", "# Cache\n\nRedis is gone.\n")
    project.ask("import")

    def search(query):
        return agent.call("search_history", query=query)["results"]

    spoken, written = search("why was redis dropped?")
    assert (spoken["conversation"], spoken["speaker"], written["path"]) == ("talk", "agent", "docs/cache.md")
    assert spoken["content"].endswith("because it lost writes.")
    assert len(spoken["content"]) < 1_000
    assert contents(search("缓存")) == contents(search("缓")) == ["为什么缓存失效了"]
    for query in ("zebra", '"', "NEAR(zz* ^yy) OR -", "\0", "💸", " ".join(f"w{n}q" for n in range(2_000))):
        assert search(query) == []
    assert agent.call("recall", query="redis")["results"] == []
    assert "docs/cache.md:1" in project.run("search-history", "redis").stdout
    stored = b"".join(file.read_bytes() for file in project.machine.home.rglob("*") if file.is_file())
    assert SECRET[4:].lower().encode() not in stored.lower()


def test_a_memory_leads_back_to_the_words_around_it(project, api, home):
    filler = [f"Step {number}" for number in range(20)]
    path = converse(home, project.root, "old", *filler, *TASK, "Never use float", "Now in cents.", *filler)
    [lesson] = project.ask("import")["lessons"]
    path.unlink()

    lines = api.transcripts.origin(memory_id=lesson["id"])["text"].splitlines()
    assert lines[3:6] == [
        "claude-code: I used floats.",
        "person: Never use float",
        "claude-code: Now in cents.",
    ]
    assert len(lines) == 7


def test_a_live_correction_leads_back_through_the_transcript_that_its_hook_named(project, home):
    hooked, correction = project.hooked(), "Never deploy on a Friday"
    said = (f"Deploy with {SECRET}", "x" * 9_000, correction)
    path = converse(home, project.root, hooked.id, *said, start=time.time() - 120)
    hooked.event("SessionStart", source="startup", transcript_path=str(path))
    hooked.whole_turn(said[0], passed=True)
    hooked.prompt(correction)
    [lesson] = project.ask("list", "--kind", "lesson")

    shown = project.run("show", lesson["id"]).stdout

    assert "person: Deploy with [REDACTED" in shown
    assert f"person: {correction}" in shown
    assert len(shown) < 2_000
    path.unlink()
    assert "person: Deploy" not in project.printed("show", lesson["id"])


def test_a_rule_is_told_only_to_an_agent_that_lacks_it_and_only_while_it_stands(project, home):
    rule, task = "Never use float for money amounts", "Change how money amounts use float"
    project.write("AGENTS.md", rule)
    project.ask("import")
    assert rule not in project.hooked().prompt(task)

    project.write("CLAUDE.md", "This hides the other file.")
    assert rule in project.hooked().prompt(task)

    project.write("AGENTS.md", "")
    project.hooked().start()
    assert project.contents() == []


def test_a_search_of_conversations_tells_names_apart_by_their_punctuation(project, home):
    for number, name in enumerate(("C", "C++", "C#")):
        converse(home, project.root, f"talk{number}", f"Why is the {name} client slow?", "It polls.")
    project.ask("import")

    for name in ("C++", "C#"):
        first, *_ = project.ask("search-history", f"{name} client")["results"]
        assert first["content"] == f"Why is the {name} client slow?"
