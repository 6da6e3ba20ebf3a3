"""A store of format 7, which had one history for all checkouts, meets the files that it shared."""

import json
import time
from contextlib import closing

import pytest
from ulid import ULID

from pmb_lsp.domain.memory import text_identity
from pmb_lsp.exchange.shared_files import FOLDER
from tests.support.formats import FORMATS, create_released_store
from tests.support.team import clone_of, commit, reasons, rewrite, worktree_of, write_lesson

DOWN, UP, REFUNDS = "Round invoice totals down", "Round invoice totals up", "Refunds need a reason"
TEAMMATE = "person:team:Teammate"
FILE = f"{FOLDER}/round.md"


def mine(text, *later):
    """Revisions as the release wrote them: an action, who made it, and the text."""
    return [("record", "person", text), ("share", "person", text), *later]


def theirs(text):
    return [("record", TEAMMATE, text)]


def released_store(project, files):
    """Gives the project a store with these pinned lessons, by their files' names. Returns their ids."""
    path, ids = project.store / "memory.sqlite", []
    project.ask("stop")
    for file in path.parent.glob("memory.sqlite*"):
        file.unlink()
    with closing(create_released_store(path)) as store, store:
        for name, revisions in files.items():
            ids.append(lesson := str(ULID()))
            row = (lesson, revisions[0][1], time.time(), len(revisions))
            store.execute("INSERT INTO memories VALUES (?, 'lesson', ?, NULL, NULL, ?, ?)", row)
            store.execute("INSERT INTO shares VALUES (?, ?, '[]')", (name, lesson))
            for number, (action, by, text) in enumerate(revisions, 1):
                wording = [each[2] for each in revisions].index(text) + 1
                details = json.dumps({"from_shared_file": True} if by == TEAMMATE else {})
                store.execute(
                    "INSERT INTO revisions VALUES (NULL, ?, ?, ?, ?, NULL, ?, ?, 'live', 'project', ?, ?,"
                    " NULL, 1, 0.5, ?)",
                    (lesson, number, wording, action, by, time.time(), text, details, text_identity(text)),
                )
    return ids


def texts(project):
    assert project.git("status", "-s") == ""
    return {each["id"]: each["content"] for each in project.ask("list") if each["pinned"]}


@pytest.mark.parametrize("first", ["main", "branch"])
def test_each_checkout_gets_its_own_text_back_and_none_is_news(machine, project, first):
    early = worktree_of(project, "early")
    write_lesson(project, "round.md", DOWN)
    commit(project)
    branch = worktree_of(project, "branch")
    rewrite(branch, FILE, DOWN, UP)
    write_lesson(branch, "refunds.md", REFUNDS)
    commit(branch)
    files = {"round.md": mine(DOWN, ("pull", TEAMMATE, UP)), "refunds.md": theirs(REFUNDS)}
    lesson, other = released_store(project, files)

    (project if first == "main" else branch).contents()

    assert texts(project) == texts(early) == {lesson: DOWN}
    assert texts(branch) == {lesson: UP, other: REFUNDS}
    assert reasons(project) == reasons(branch) == reasons(early) == {}


def test_a_rewording_that_the_release_never_read_is_news_with_its_difference(project):
    write_lesson(project, "round.md", UP)
    commit(project)
    [lesson] = released_store(project, {"round.md": theirs(DOWN)})

    assert texts(project) == {lesson: UP}
    assert f"it read “{DOWN}”, and now reads “{UP}”" in reasons(project)[UP]


def test_an_anchor_that_was_widened_waits_and_takes_hold(project):
    write_lesson(project, "round.md", DOWN, anchor="soon.py::total")
    commit(project)
    [lesson] = released_store(project, {"round.md": theirs(DOWN)})

    assert DOWN not in project.hooked().prompt("how do I round invoice totals?")
    project.write("soon.py", "def total():\n    return 1\n")
    assert [(each["id"], each["anchor"]) for each in project.ask("list")] == [(lesson, "soon.py::total")]
    assert reasons(project) == {}


def test_what_i_stopped_sharing_stays_mine_and_what_a_teammate_removed_is_in_review(project):
    write_lesson(project, "round.md", DOWN)
    write_lesson(project, "refunds.md", REFUNDS)
    commit(project)
    project.git("config", "user.name", "Test")
    project.git("rm", "-q", FILE)
    commit(project)
    project.git("rm", "-q", f"{FOLDER}/refunds.md")
    project.git("commit", "-qm", "Remove", "--author", "Teammate <teammate@example.invalid>")
    kept, _ = released_store(project, {"round.md": mine(DOWN), "refunds.md": mine(REFUNDS)})

    assert texts(project) == texts(worktree_of(project, "other")) == {kept: DOWN}
    assert [(text, "removed by Teammate" in why) for text, why in reasons(project).items()] == [
        (REFUNDS, True)
    ]


def test_two_who_edit_a_file_without_an_id_each_keep_their_lesson(project):
    write_lesson(project, "round.md", DOWN)
    commit(project)
    teammate = clone_of(project)
    [own], [other] = (
        released_store(each, {"round.md": revisions})
        for each, revisions in ((project, mine(DOWN)), (teammate, theirs(DOWN)))
    )
    for each, lesson, text in ((project, own, REFUNDS), (teammate, other, UP)):
        each.ask("edit", lesson, "--text", text)
        commit(each)

    project.git("pull", "-q", "--no-rebase", "--no-edit", "-X", "theirs", str(teammate.root))
    teammate.git("pull", "-q")
    assert (texts(project), texts(teammate)) == ({own: UP}, {other: UP})

    write_lesson(project, "round.md", DOWN)  # the release drops the id when it rewrites a file
    commit(project)
    teammate.git("pull", "-q")
    assert (texts(project), texts(teammate)) == ({own: DOWN}, {other: DOWN})
    assert project.contents() == teammate.contents() == [DOWN]


@pytest.mark.parametrize("kept", sorted(FORMATS.iterdir()), ids=lambda folder: folder.name)
def test_an_export_of_each_format_finds_its_file_though_that_was_reworded(project, kept):
    [link] = json.loads((kept / "export.json").read_bytes())["shares"]
    write_lesson(project, link["name"], "Run tests in parallel")
    commit(project)

    assert project.ask("import", kept / "export.json")["left_out"] == []

    lessons = {each["content"]: each["id"] for each in project.ask("list")}
    assert lessons["Run tests in parallel"] == link["memory_id"]
    assert "it read “Run tests serially”" in reasons(project)["Run tests in parallel"]
