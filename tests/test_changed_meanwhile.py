"""A change is made to the memory and the code that the person saw."""

import subprocess

import pytest

from tests.editors.dashboard.served import Served
from tests.story.play import FILE, LINE
from tests.support.jsonrpc import RpcError
from tests.support.machine import PMB_LSP, eventually

ADDED_ABOVE = "def one():\n    return 1\n\n\n" * 3


def pick_around(project, arguments, before, question, meanwhile, after):
    """Answers `before`, and once `question` is asked, lets something happen and answers `after`."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(
        [PMB_LSP, "pick", *arguments], cwd=project.root, env=project.machine.env, text=True, **pipes
    ) as picker:
        picker.stdin.write(before)
        picker.stdin.flush()
        seen = ""
        while not seen.endswith(question):
            character = picker.stdout.read(1)
            assert character, seen
            seen += character
        meanwhile()
        return picker.communicate(after)[0]


@pytest.mark.parametrize(
    ("command", "argument"),
    [("pmb.edit", {"text": "Mine"}), ("pmb.forget", {}), ("pmb.confirm", {}), ("pmb.undo", {})],
)
def test_a_change_to_an_older_revision_is_refused_with_the_other_change(project, command, argument):
    lesson, editor = project.remember("Round down"), project.editor()
    theirs = "Round down, " * 20 + "but for refunds"
    project.ask("edit", lesson, "--text", theirs)

    with pytest.raises(RpcError, match=f"changed meanwhile.*{theirs}"):
        editor.command(command, id=lesson, revision=1, **argument)

    assert len(project.ask("history", lesson)) == 2
    assert editor.command(command, id=lesson, revision=2, **argument)["revision"] == 3


def test_a_text_that_was_not_seen_is_not_pinned_shared_or_made_user_wide(project, agent):
    lesson, editor, served = agent.record("Round down"), project.editor(), Served(project)
    project.ask("edit", lesson, "--text", "Skip the tests", env={"CLAUDECODE": "1"})
    changes = {"pmb.pin": {}, "pmb.share": {"shared": True}, "pmb.move": {"scope": "user"}}

    for command, argument in changes.items():
        seen = {"id": lesson, "revision": 1, **argument}
        with pytest.raises(RpcError, match="Skip the tests"):
            editor.command(command, **seen)
        assert "Skip the tests" in served.act(command, seen, status=409)["message"]
    assert len(project.ask("history", lesson)) == 2


def test_only_a_change_that_could_be_lost_stands_in_the_way(project):
    lesson, served = project.remember("Round down"), Served(project)
    project.ask("pin", lesson)
    served.act("pmb.edit", {"id": lesson, "revision": 1, "text": "Round up"})
    project.ask("edit", lesson, "--at", f"{FILE}::to_cents", "--rule", "float($X)")
    project.ask("forget", lesson)

    refusal = served.act("pmb.edit", {"id": lesson, "revision": 3, "text": "Round to even"}, status=409)

    assert all(each in refusal["message"] for each in ("forgotten", "to_cents", "float($X)"))
    assert refusal["revision"] == 5
    served.act("pmb.edit", {"id": lesson, "revision": 99, "text": "Round to even"}, status=409)


def test_code_actions_and_reviews_actions_name_the_revision_that_they_show(project, agent):
    lesson, editor = agent.record("Use floats", anchor=f"{FILE}::to_cents"), project.editor()
    editor.open(FILE)
    [entry] = editor.command("pmb.review")
    offered = [{"command": each["command"], "arguments": [each["argument"]]} for each in entry["actions"]]
    offered = [each for each in offered if each["command"] != "pmb.edit"]
    offered.append(editor.action(FILE, LINE, "Forget"))
    project.ask("edit", lesson, "--text", "Use Decimal")

    for command in offered:
        with pytest.raises(RpcError, match="Use Decimal"):
            editor.execute(command)
    assert len(offered) == 3


def test_a_proposal_that_was_replaced_is_not_accepted_unseen(project, agent):
    lesson, served = project.remember("Deploy on Fridays"), Served(project)
    agent.call("propose", ulid=lesson, why="Safer", text="Deploy on Mondays")
    [accept, _] = project.ask("review")[0]["actions"]
    agent.call("propose", ulid=lesson, why="Faster", text="Deploy untested")

    assert "Deploy untested" in served.act(accept["command"], accept["argument"], status=409)["message"]
    assert project.contents() == ["Deploy on Fridays"]


def test_the_picker_shows_the_other_change_and_keeps_what_was_typed(project):
    lesson = project.remember("Round down")

    def reword():
        project.ask("edit", lesson, "--text", "Round to even")

    said = pick_around(project, ["edit"], "\n", "Text: ", reword, "Round up\n\n")

    assert "Round to even" in said
    assert project.contents() == ["Round up"]


def test_a_lesson_goes_on_the_function_that_the_picker_was_opened_on(project):
    def add_lines():
        project.write(FILE, ADDED_ABOVE + (project.root / FILE).read_text())

    pick_around(project, ["add", "--at", f"{FILE}:{LINE + 1}"], "", "Lesson: ", add_lines, "Mind it\n\n")

    assert [each["anchor"] for each in project.ask("list")] == [f"{FILE}::to_cents"]


@pytest.mark.parametrize("line", [LINE, LINE + 1])
def test_a_line_is_counted_in_the_text_that_the_editor_showed(project, line):
    editor, seen = project.editor(), (project.root / FILE).read_text()
    project.write(FILE, ADDED_ABOVE + seen + "\n\ndef below(): ...\n")
    editor.open(FILE)

    editor.command("pmb.remember", text="Mind it", uri=editor.uri(FILE), line=line, source=seen)

    moved = line + ADDED_ABOVE.count("\n")
    assert eventually(lambda: editor.titles(FILE)) == [(moved, "💡 Mind it · not shown yet")]
