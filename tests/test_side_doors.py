"""Invented secrets go in through every door, and no file that the product writes may hold one."""

import json
import re
import shutil
import sqlite3
import sys
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import quote
from xml.sax.saxutils import quoteattr

import pytest

from tests.editors.dashboard.served import Served
from tests.support.agent import ToolError
from tests.support.invented_secrets import TELLING, invent
from tests.support.machine import eventually
from tests.support.transcripts import AGENTS, place_sample

SECRETS = invent(seed=1)
# A private key without its end takes all that follows with it, which would hide the other secrets.
SPILL = "\n".join(each.text for each in sorted(SECRETS, key=lambda each: each.name == "key from head"))
PARTS = {each.name: each.parts[-1] for each in SECRETS}
KEY, PASSWORD = "ghp_" + PARTS["GitHub token"], PARTS["Postgres URL"]
URL = f"postgresql://app:{PASSWORD}@db.example/shop"
HIGHLIGHTED = f"\x1b[01;31m\x1b[Kpassword\x1b[m\x1b[K={PASSWORD}"  # as grep shows it
PEER = Path(__file__).with_name("peer_samples")


def leaks(*places):
    """In lower case, since search keeps words so."""
    names = {
        part[start : start + TELLING + 2].lower().encode(): each.name
        for each in SECRETS
        for part in each.parts
        for start in range(0, max(1, len(part) - TELLING - 1), 2)
    }
    found = set()
    for file in (file for place in places for file in place.rglob("*") if file.is_file()):
        with suppress(FileNotFoundError):  # the engine is at work
            held = b" ".join({*re.findall(rb"[!-~]{8,}", file.name.encode() + file.read_bytes())}).lower()
            found |= {(file.name, name) for piece, name in names.items() if piece in held}
    return found


def through_mcp(project):
    agent = project.agent(KEY)
    lesson = agent.record(f"Keys leak: {SPILL}", anchor="keys.py:3", session=KEY, project=URL)
    goal = agent.record(None, type="goal", title=SPILL, scope="user")
    agent.record(None, type="fact_tree", main=SPILL, subfacts=[each.text for each in SECRETS])
    agent.record(None, type="fact_tree", main="AWS credentials", subfacts=[f"Then {PARTS['export']}"])
    agent.call("record_batch", items=[{"type": SPILL}, {"type": "lesson", "content": "x", "anchor": KEY}])
    agent.call("record_keyed_fact", subject=KEY, attribute="password", value=PASSWORD)
    agent.call("update_goal", goal_ulid=goal, note=SPILL)
    agent.call("propose", ulid=lesson, text=f"Use {KEY}", why=URL)
    project.ask("warmup")
    agent.call("prepare", message=f"Keys leak: {SPILL}")
    agent.call("recall", query=f"Keys leak: {SPILL}")
    agent.call("search_history", query=SPILL)
    agent.call("mark_lesson_followed", surface_id=agent.call("find_lessons")[0]["surface_id"], note=SPILL)
    with suppress(ToolError):
        agent.call(KEY, query=URL)
    return lesson


def through_an_editor(project):
    editor = project.editor()
    editor.open("keys.py")
    editor.type("keys.py", f"# TODO: {URL}\n", (0, 0))
    editor.command("pmb.remember", text=f"From the editor {SPILL}")
    finished = {"command": f"KEY={KEY} ruff check", "cwd": str(project.root), "exitCode": 1, "output": SPILL}
    editor.notify("pmb/commandFinished", finished)


def through_hooks(project):
    claude = project.hooked()
    claude.prompt(SPILL)
    claude.ran(f"pytest --token {PASSWORD}", f"E   ValueError: {URL}\n{SPILL}\n1 failed in 1s", 1)
    claude.ran(f"pip install --index-url {URL} x")
    claude.edit("keys.py", "use(", f"print({URL!r}); use(")
    claude.tests(passed=True)
    claude.stop()
    claude.prompt(f"Never use the key {KEY} in this project")
    failure = f"<failure message={quoteattr('x' * 470 + ' ' + URL)}/>"
    project.write("junit.xml", f'<testsuite><testcase name="a[{KEY}]">{failure}</testcase></testsuite>')
    eventually(lambda: project.query("SELECT 1 FROM outcomes WHERE source LIKE '%junit%'"))


def through_the_terminal(project, lesson):
    project.ask("remember", f"From the terminal {SPILL}", "--at", "keys.py::f", "--rule", f"use({KEY!r})")
    project.ask("edit", lesson, "--text", f"Edited {SPILL}", "--why", URL)
    project.write("test_leak.py", f"def test_leak():\n    print({SPILL!r})\n    assert not {URL!r}\n")
    project.run("run", "--", sys.executable, "-m", "pytest", "-vv", "test_leak.py", "-k", f"leak or {KEY}")
    project.ask("share", project.remember(f"Shared {KEY} {URL}"))


def through_the_dashboard(project, lesson):
    served = Served(project)
    served.act("pmb.remember", {"text": f"From the dashboard {SPILL}"})
    served.act("pmb.edit", {"id": lesson, "text": f"Edited again {SPILL}"})
    served.page(f"recall?q={quote(URL)}")


def through_imports(project, folder):
    for agent in AGENTS:
        path = place_sample(agent, folder, project.root)
        if agent == "opencode":
            with closing(sqlite3.connect(path)) as database, database:
                database.execute(
                    "UPDATE part SET data = replace(data, 'Done.', ?)", [json.dumps(SPILL)[1:-1]]
                )
        else:
            path.write_text(path.read_text().replace("Done.", json.dumps(SPILL)[1:-1]))
        assert project.ask("import", path)["messages"]
    comment = {"id": 1, "path": "keys.py", "body": f"Never use {URL}", "diff_hunk": f"@@ -1 +1 @@\n+{SPILL}"}
    export = json.loads(project.run("export").stdout)
    planted = {"id": "0" * 26, "content": f"Exported {SPILL}", "details": {"password": PASSWORD}}
    export["memories"] = [export["memories"][0] | planted | {"earlier": [], "revision": 1, "wording": 1}]
    files = {
        "reviews.json": json.dumps([comment]),
        "list.txt": next(each.text for each in SECRETS if each.name == "RSA key") + URL,
        "AGENTS.md": f"- Never log {KEY} anywhere.\n",
        "export.json": json.dumps(export),
    }
    for name, text in files.items():
        (folder / name).write_text(text)
        project.ask("import", folder / name)
    peer = shutil.copytree(PEER, folder / "peer") / "events.sqlite"
    with closing(sqlite3.connect(peer)) as database, database:
        metadata = json.dumps({"api_key": PASSWORD})
        database.execute("UPDATE events SET content = content || ?, metadata_json = ?", [f" {URL}", metadata])
    assert project.ask("import", peer)["added"]
    vault = Path(project.ask("export", "--format", "markdown", "--out", folder / "vault")["path"])
    (vault / "Lessons" / "Added.md").write_text(f"Added {SPILL}")
    assert project.ask("import", vault)["added"] == 1
    project.write(".pmb-lsp/lessons/theirs.md", f"---\nauthor: {KEY}\n---\nFrom the team {URL}")
    project.write(".pmb-lsp/lessons/broken.md", f"---\nauthor: a: {URL} {'x' * 80}\n---\nText")
    eventually(lambda: any(text.startswith("From the team") for text in project.contents()))


@pytest.mark.timeout(900)
def test_no_secret_reaches_any_file_through_any_door(semantic_project, machine):
    project, sources, out = semantic_project, machine.folder / "sources", machine.folder / "out"
    project.write("keys.py", f'def f():\n    """{"x" * 170} {URL}"""\n    use({KEY!r})\n')

    lesson = through_mcp(project)
    through_an_editor(project)
    through_hooks(project)
    through_the_terminal(project, lesson)
    through_the_dashboard(project, lesson)
    shared = leaks(project.root / ".pmb-lsp")
    through_imports(project, sources)
    project.ask("warmup")
    project.ask("backup")
    project.ask("export", "--out", out / "memory.json")
    project.ask("export", "--format", "markdown", "--out", out / "vault")

    assert shared | leaks(machine.home, out) == set()
    assert {name for _, name in leaks(sources)} == {each.name for each in SECRETS}
    reporters = {name for [names] in project.query("SELECT source FROM outcomes") for name in names.split()}
    assert reporters == {"editor", "hook", "junit", "run"}
    assert "[REDACTED:anthropic-key]" in project.ask("show", lesson)["content"]


def test_no_secret_reaches_the_spool(project, machine):
    (machine.home / "user.sqlite").write_text("damaged, so that no engine starts")
    # The hook keeps the last 64,000 characters, which start between this name and its value.
    cut = f"password: {PASSWORD}\n".ljust(64_009, ".")

    for output in (SPILL, HIGHLIGHTED, cut):
        project.hooked().ran(f"DATABASE={URL} pytest", output)

    assert len(list(machine.home.glob("stores/*/spool/*.json"))) == 3
    assert leaks(machine.home) == set()
