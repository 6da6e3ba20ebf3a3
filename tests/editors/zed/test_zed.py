import json
import os
from pathlib import Path

import psutil
import pytest

from tests.editors.zed.driver import RESTART_SERVER, SYSTEM, Zed
from tests.install.installers import PYTHON, UV_ALONE
from tests.story.play import FILE, LINE
from tests.support.machine import REPOSITORY

pytestmark = [pytest.mark.editors, pytest.mark.timeout(2400)]

TO_CENTS = f"{FILE}::to_cents"


@pytest.fixture
def zed(machine):
    zed = Zed(machine)
    yield zed
    zed.close()


def record(zed, content):
    return zed.ask_agent("record_batch", items=[{"type": "lesson", "content": content, "anchor": TO_CENTS}])


def test_the_story_in_zed(project, zed):
    screen = zed.screen
    zed.start(project.root, f"{project.root / FILE}:{LINE + 1}", cwd=project.root)
    zed.answer("Add tasks", until=(zed.config / "tasks.json").exists)

    # Zed's own agent records a lesson, which appears with no reload.
    assert json.loads(record(zed, "Never use float for money"))["ok"]
    screen.point_at("cents(amount")
    screen.wait_for("Lesson from zed (agent)")
    screen.wait_for("money not shown yet")

    # Another agent follows it, and the tests are run from a task.
    agent = project.agent()
    [given] = agent.call("prepare", message="Is float fine for money?")["lessons"]
    agent.call("mark_lesson_followed", surface_id=given["surface_id"])
    project.write(FILE, (project.root / FILE).read_text().replace("float(amount)", "Decimal(amount)"))
    zed.task("run tests")
    screen.wait_for("Command: pytest")
    screen.enter()
    screen.wait_for("finished successfully")
    assert project.query("SELECT command, result FROM outcomes") == [("pytest", "pass")]
    agent.close()
    screen.press("ctrl+shift+w")

    # Inline text is one setting away, and the hover has the evidence.
    zed.configure(inlay_hints={"enabled": True})
    screen.wait_for("insufficient")  # OCR may read the parts of a line in any order
    screen.wait_until_gone("finished successfully")
    screen.point_at("cents(amount")
    screen.wait_for("1 of 1 conversation")
    screen.photograph("hover")
    screen.point_at("Amounts of money")  # or the hover comes back, over the code that is read next

    zed.task("edit a lesson")
    screen.wait_for("Edit [Enter")
    screen.enter()
    screen.wait_for("Text: Never use")
    screen.press("ctrl+u")
    screen.enter("Count cents")
    screen.wait_for("to undo")
    screen.enter()
    screen.wait_for("def format_cents")  # the terminal has closed by itself
    screen.wait_for("Count cents")
    assert project.contents() == ["Count cents"]

    screen.click("cents(amount")
    screen.press("ctrl+period")
    screen.wait_for("Mark followed")
    screen.press("Up")  # to the end of a menu that is longer than its box
    screen.wait_for("Erase for good")
    screen.click("Forget: Count cents")
    screen.wait_for("Forgotten")
    screen.wait_until_gone("reworded")
    assert project.contents() == []
    screen.click("Undo")
    screen.wait_for("reworded")
    assert project.contents() == ["Count cents"]


def test_never_write_underlines_plain_text_in_zed(project, zed):
    screen, lesson = zed.screen, project.ask("remember", "No placeholders", "--never-write", "Lorem")["id"]
    project.write("NOTICE", "é 🙂 first\n")
    zed.configure(file_types={"Plain Text": ["NOTICE"]})  # Zed gives a file of unknown type to no server
    zed.start(project.root, project.root / "NOTICE", cwd=project.root)
    zed.answer("Never ask again", until=(project.machine.home / "zed" / "no-tasks").exists)

    screen.click("first")
    screen.press("End")
    screen.type(" Lorem")
    screen.press("Left", "ctrl+k", "ctrl+i")
    screen.wait_for("Breaks the lesson")
    screen.press("Escape", "ctrl+period")
    screen.click("Allow this case")
    screen.wait_for("Case allowed")
    assert project.ask("history", lesson)[-1]["action"] == "allow"


def test_each_windows_agent_in_zed_reaches_its_own_project(machine, zed):
    launched_from, first, second = (machine.project(name) for name in ("elsewhere", "first", "second"))
    second.write("only_here.py", "def unmistakable(): ...\n")

    # A lone file gives Zed no folder for the server, and Zed's own is another repository.
    zed.start(first.root / FILE, cwd=launched_from.root)
    zed.answer("Never ask again", until=(machine.home / "zed" / "no-tasks").exists)
    assert json.loads(record(zed, "For the first"))["ok"]
    zed.open_window(second.root, second.root / "only_here.py")
    zed.screen.wait_for("unmistakable")
    assert json.loads(record(zed, "For the second"))["ok"]

    assert [each.contents() for each in (launched_from, first, second)] == [
        [],
        ["For the first"],
        ["For the second"],
    ]
    assert not (zed.config / "tasks.json").exists()


@pytest.mark.slow
@pytest.mark.parametrize("runner", ["python3", "uv"])
def test_zed_says_what_to_run_without_python_and_installs_the_server_with_it(project, zed, tmp_path, runner):
    project.remember("Mind the cents", TO_CENTS)
    programs = tmp_path / "programs"
    programs.mkdir()
    for folder in SYSTEM:
        for program in Path(folder).iterdir():
            if not (program.name.startswith(("py", "uv", "pmb")) or (programs / program.name).is_symlink()):
                (programs / program.name).symlink_to(program)
    zed.set_path(programs)
    zed.env |= UV_ALONE
    zed.configure(inlay_hints={"enabled": True})
    zed.start(project.root, project.root / FILE, cwd=project.root)

    zed.screen.wait_for("Click to show error")
    assert "it needs Python 3.11 to 3.14, or uv" in zed.log.read_text()
    assert f'uv tool install "{REPOSITORY}"' in zed.log.read_text()
    (programs / runner).symlink_to(os.environ["UV_BINARY"] if runner == "uv" else PYTHON)
    zed.screen.press(RESTART_SERVER)

    zed.screen.wait_for("Mind the cents")
    started = [each.cmdline() for each in psutil.Process(zed.process.pid).children()]
    assert any(f"{project.machine.home}/zed/server-" in line[0] for line in started if "serve" in line)
