"""Shared files as people write them, and changes that must reach both the store and the file."""

import pytest

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.exchange import shared_files
from pmb_lsp.exchange.shared_files import FOLDER

LESSON = "Mind invoice rounding"


def share(project, text=LESSON):
    lesson = project.remember(text)
    return lesson, project.root / project.ask("share", lesson)["file"]


def test_files_are_read_as_people_write_them(project):
    files = {
        "README.md": "# What this folder is for",
        "billing/deep/one.MD": "In a folder",
        "one.md": "---\nANCHOR: ledgerly/money.py\n---\nIn capitals",
        "glob.md": "---\nanchor: **/*.py  # all of it\nauthor: @handle\n---\nUnquoted",
    }
    for name, text in files.items():
        project.write(f"{FOLDER}/{name}", text)

    assert project.ask("share")["problems"] == []
    lessons = {each["content"]: each for each in project.ask("list")}
    assert {text: each["anchor"] for text, each in lessons.items()} == {
        "In a folder": None,
        "In capitals": "ledgerly/money.py",
        "Unquoted": "**/*.py",
    }
    project.ask("edit", lessons["In a folder"]["id"], "--text", "Still in a folder")
    assert shared_files.read(project.root / FOLDER / "billing/deep/one.MD").text == "Still in a folder"
    assert project.ask("import", project.ask("export", "--out", "../all.json")["path"])["problems"] == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [("---\nanchors: a.py\n---\nText", "`anchors`"), ("---\nanchor: a.py\n\nText", "no closing line")],
)
def test_a_file_whose_anchor_would_be_missed_is_refused(tmp_path, text, cause):
    (tmp_path / "a.md").write_text(text)

    with pytest.raises(InvalidInputError, match=cause):
        shared_files.read(tmp_path / "a.md")


def test_a_lesson_whose_file_is_pushed_past_the_limit_stays(project):
    project.write(f"{FOLDER}/z.md", LESSON)
    assert project.contents() == [LESSON]
    for number in range(shared_files.MAX_FILES):
        project.write(f"{FOLDER}/a{number}.md", "")

    assert "only the first 1,000" in project.ask("share")["problems"][0]
    assert project.contents() == [LESSON]


def test_nothing_overwrites_or_removes_a_file_in_conflict(project):
    lesson, file = share(project)
    conflict = f"<<<<<<< HEAD\n{LESSON}\n=======\nRound half up\n>>>>>>> other\n"
    file.write_text(conflict)

    for command in ("edit --text Mine", "forget", "share", "share --off", "delete --yes"):
        name, *options = command.split()
        assert "conflict markers at line 1" in project.refusal(name, lesson, *options)

    assert (file.read_text(), project.contents()) == (conflict, [LESSON])


def test_a_change_that_the_store_refuses_leaves_the_file(project):
    lesson, file = share(project)
    before = file.read_text()

    assert "too long" in project.refusal("edit", lesson, "--text", "word " * 1_000)
    assert "too long" in project.refusal("edit", lesson, "--text", "Mine", "--why", "word " * 14_000)

    assert ([*file.parent.iterdir()], file.read_text(), project.contents()) == ([file], before, [LESSON])


def test_a_shared_lesson_stays_in_its_project_until_it_is_unshared(project):
    lesson, file = share(project)
    before = file.read_text()

    assert "Stop sharing it first" in project.refusal("edit", lesson, "--scope", "user", "--text", "Private")
    assert (file.read_text(), project.contents()) == (before, [LESSON])

    project.git("add", "-A")
    project.git("commit", "-qm", "Share")
    project.git("worktree", "add", "-q", "../other")
    project.ask("share", lesson, "--off")
    project.ask("edit", lesson, "--text", "Private")
    project.ask("edit", lesson, "--scope", "user")
    other = project.at("../other")
    other.ask("edit", lesson, "--text", "More private")
    assert (file.exists(), other.git("status", "--short")) == (False, "")


def test_a_rewritten_file_names_who_corrected_it_and_keeps_the_rest(machine, project):
    project.git("config", "user.name", "Second Clone")
    written = "---\nauthor: First Clone\nanchor: coming.py::soon\nticket: A-1\n---\n\nRound down\n"
    project.write(f"{FOLDER}/round.md", written)
    [lesson] = project.ask("list")

    project.ask("edit", lesson["id"], "--text", "Round up")

    rewritten = (project.root / FOLDER / "round.md").read_text()
    wanted = written.replace("ticket", "corrected_by: Second Clone\nticket").replace("down", "up")
    assert rewritten == wanted.replace("author", f"id: {lesson['id']}\nauthor")
    third = machine.project("third")
    third.write(f"{FOLDER}/round.md", rewritten)
    assert [(each["author"], each["corrected_by"]) for each in third.ask("list")] == [
        ("person:team:First Clone", "person:team:Second Clone")
    ]
    project.ask("undo", lesson["id"])
    assert (project.root / FOLDER / "round.md").read_text() == written
