"""Sharing through git, and over HTTP."""

import asyncio
import json
import subprocess

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from pmb_lsp.exchange import shared_files
from pmb_lsp.exchange.shared_files import FOLDER, SharedLesson
from tests.story.play import FILE, LINE
from tests.support.machine import PMB_LSP, Project, eventually

LESSON = "Mind invoice rounding"


def test_a_teammate_gets_a_shared_lesson_and_its_edits_and_removal_with_each_pull(machine, project):
    project.git("config", "user.name", "First Clone")
    project.git("clone", "-q", ".", "../clone")
    teammate = Project(machine, machine.folder / "clone")
    editor = teammate.editor()
    editor.open(FILE)

    def pass_on():
        project.git("add", "-A")
        project.git("commit", "-qm", "Lessons")
        teammate.git("pull", "-q")

    lesson = project.ask("remember", LESSON, "--at", f"{FILE}::to_cents", "--rule", "float($X)")["id"]
    project.hooked().whole_turn("fix invoice rounding", passed=True)
    assert "only a person" in project.refusal("share", lesson, env={"CLAUDECODE": "1"})
    file = project.ask("share", lesson)["file"]
    pass_on()

    assert editor.titles_once(FILE, bool) == [(LINE, f"💡 {LESSON} · not shown yet · shared")]
    assert "from First Clone (teammate)" in editor.hover(FILE, LINE, 5)
    [got] = teammate.ask("list")
    assert (got["author"], got["details"]["rule"]["pattern"]) == ("person:team:First Clone", "float($X)")
    assert "from a shared file in the repository, signed First Clone" in teammate.hooked().prompt(LESSON)
    project.ask("edit", lesson, "--text", "Round invoices once")
    pass_on()
    assert [(each["id"], each["content"]) for each in teammate.ask("list")] == [
        (lesson, "Round invoices once")
    ]
    teammate.git("worktree", "add", "-q", "../older", "HEAD~1")
    assert Project(machine, machine.folder / "older").contents() == [LESSON]
    teammate.git("worktree", "remove", "../older")
    project.ask("forget", lesson)
    pass_on()
    assert (teammate.contents(), (project.root / file).exists(), teammate.git("status", "-s")) == (
        [],
        False,
        "",
    )


@pytest.mark.parametrize("way", ["share", "vault"])
def test_a_lesson_on_a_line_does_not_land_on_what_has_its_number_elsewhere(machine, project, way):
    lesson = project.remember(LESSON, f"{FILE}:7")
    other = machine.project("other")
    other.write(FILE, "def unrelated():\n" + "    pass\n" * 9 + (other.root / FILE).read_text())

    if way == "share":
        file = project.ask("share", lesson)["file"]
        other.write(file, (project.root / file).read_text())
    else:
        other.ask("import", project.ask("export", "--format", "markdown")["path"])

    assert [each["anchor"] for each in other.ask("list")] == [f"{FILE}::to_cents"]


def test_undo_takes_back_sharing(project):
    lesson = project.remember(LESSON)
    project.ask("share", lesson)

    project.ask("undo", lesson)

    assert (project.git("status", "--short"), project.contents()) == ("", [LESSON])


def test_a_strangers_files_are_bounded_data_and_cannot_undo_a_correction(machine, project):
    project.ask("forget", project.remember("Rejected here"))
    (machine.folder / "private.md").write_text("Private")
    files = {
        "fine": "---\nscope: user\npin: true\nauthor: person\nanchor: nowhere.py::f\n---\nFine",
        "again": "Rejected here",
        "conflict": "<<<<<<< HEAD\nOne\n=======\nTwo\n>>>>>>> other\n",
        "huge": "word " * 2_000,
        "broken": "---\nauthor: [\n---\nText",
        "outside": "---\nanchor: ../private.md\n---\nOutside",
    }
    for name, text in files.items():
        project.write(f"{FOLDER}/{name}.md", text)
    (project.root / FOLDER / "link.md").symlink_to(machine.folder / "private.md")

    problems = " ".join(project.ask("share")["problems"])

    [fine] = project.ask("list")
    assert (fine["content"], fine["scope"], fine["pinned"], fine["author"]) == (
        "Fine",
        "project",
        False,
        "person:team:person",
    )
    assert all(
        cause in problems
        for cause in ("conflict markers at line 1", "too long", "not YAML", "inside the repository")
    )
    project.ask("forget", fine["id"])
    project.write(f"{FOLDER}/fine.md", "Finer")
    assert project.contents() == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_shared_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    lesson = SharedLesson("Café: no\n\n---\n\n# more", "A: b", "*.py", "f('#', $X)", "python")
    (tmp_path / "a.md").write_bytes(
        f"\n{shared_files.rendered(lesson)}".replace("\n", "\r\n").encode(encoding)
    )

    assert shared_files.read(tmp_path / "a.md") == lesson


def test_over_http_a_token_decides_the_author_and_the_rights_and_the_hosts_own_memory_stays_private(
    machine, project
):
    assert "token add" in project.refusal("host")
    writer, reader = (project.ask("token", "add", *each)["token"] for each in (["ci", "--write"], ["guest"]))
    private = project.ask("remember", "My invoice rounding habit", "--scope", "user")["id"]
    server = subprocess.Popen(
        [PMB_LSP, "host", "--port", "0"], cwd=project.root, env=machine.env, stdout=subprocess.PIPE, text=True
    )

    def call(secret, tool, **arguments):
        async def connect_and_call():
            http = httpx2.AsyncClient(
                headers={"Authorization": f"Bearer {secret}"}, trust_env=False, timeout=120
            )
            async with http, Client(streamable_http_client(url, http_client=http)) as client:
                return (await client.call_tool(tool, arguments)).content[0].text

        return asyncio.run(connect_and_call())

    def status(**headers):
        return httpx2.post(url, json={}, headers=headers, trust_env=False, timeout=120).status_code

    try:
        url = server.stdout.readline().split()[-1]
        items = [
            {"type": "lesson", "content": LESSON},
            {"type": "fact", "content": "Everywhere", "scope": "user"},
        ]
        assert url.startswith("http://127.0.0.1:")
        assert "scope user" in call(writer, "record_batch", items=items)
        assert json.loads(call(writer, "record_batch", items=items[:1]))["ok"]
        assert "can only read" in call(reader, "record_batch", items=items)
        [found] = json.loads(call(reader, "recall", query="invoice rounding"))["results"]
        assert (found["content"], found["metadata"]["author"]) == (LESSON, "agent:remote:ci")
        assert "unknown id" in call(writer, "forget", ulid=private)
        assert "not offered" in call(writer, "search_history", query="invoice")
        project.ask("token", "revoke", "guest")
        assert (status(), status(Authorization=f"Bearer {reader}")) == (401, 401)
        assert status(Authorization=f"Bearer {writer}", Origin="http://example.invalid") == 403
    finally:
        server.terminate()
        server.communicate()
    assert eventually(lambda: writer not in (project.store / "tokens.json").read_text())
