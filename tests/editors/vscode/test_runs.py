"""Tasks and terminal commands as outcomes."""

import json

import pytest
from playwright.sync_api import expect

from tests.story.play import FILE
from tests.support.machine import eventually

pytestmark = pytest.mark.editors

TASKS = {
    "in a shell": {"type": "shell", "command": "pytest -q ${config:sample.tests}"},
    "as a process": {
        "type": "process",
        "command": "pytest",
        "args": ["-q", "-k", "two and places"],
        "options": {"cwd": "${workspaceFolder}/tests"},
    },
}
NOISY_TEST = "def test_noise():\n    for _ in range(20_000):\n        print('x' * 99)\n"
# Holds bash between naming a command to VS Code and starting it, as a busy machine may.
HOLD_THE_SHELL = """
hold() { echo > held; until [ -e released ]; do sleep 0.1; done; }
eval "$(declare -f __vsc_command_output_start | sed '/633;C/i hold')"
echo > sourced
"""


def test_each_task_and_terminal_command_counts_once(project, window):
    tasks = [{"label": label, "problemMatcher": [], **task} for label, task in TASKS.items()]
    project.write(".vscode/tasks.json", json.dumps({"version": "2.0.0", "tasks": tasks}))
    project.write(
        ".vscode/settings.json", json.dumps({"sample.tests": "tests", "pmb.display.statusBar": False})
    )
    expect(window.status).to_have_count(0)  # so the folder's settings and tasks have been read
    project.write("noise.py", NOISY_TEST)
    database = project.store / "memory.sqlite"

    def outcomes(at_least):
        found = project.query("SELECT command, result, excerpt FROM outcomes ORDER BY id", database)
        return len(found) >= at_least and found

    for number, label in enumerate([*TASKS, "in a shell"], 1):
        window.run_task(label)
        eventually(lambda number=number: outcomes(number))
    window.open_terminal()
    window.type_line("echo > no-check")
    eventually((project.root / "no-check").exists)
    window.type_line("pytest -qs noise.py")

    found = eventually(lambda: (found := outcomes(4)) and "noise" in found[-1][0] and found)
    assert [(command, result) for command, result, _ in found] == [
        ("pytest -q tests", "fail"),
        ("pytest -q -k 'two and places'", "pass"),
        ("pytest -q tests", "fail"),
        ("pytest -qs noise.py", "pass"),
    ]
    assert all("1 passed" in excerpt for _, _, excerpt in found), found


def test_a_check_typed_ahead_does_not_take_the_exit_code_of_the_command_before(project, window):
    project.write("hold.sh", HOLD_THE_SHELL)
    window.open_terminal()
    window.type_line("source hold.sh")
    eventually((project.root / "sourced").exists)
    window.type_line("echo no check")
    eventually((project.root / "held").exists)
    window.page.keyboard.type("pytest -q")
    expect(window.page.locator(".xterm-rows")).to_contain_text("pytest -q")
    project.write("released", "")

    database = project.store / "memory.sqlite"

    def results():
        found = project.query("SELECT result FROM outcomes ORDER BY id", database)
        return [result for (result,) in found]

    assert eventually(results) == ["unknown"]
    window.page.keyboard.press("Enter")
    assert eventually(lambda: results()[1:]) == ["fail"]


def test_an_edit_is_judged_by_the_runs_that_saw_it_saved(project, window):
    project.remember("Mind invoice rounding", f"{FILE}::to_cents")
    database = project.store / "memory.sqlite"
    expect(window.lenses).to_contain_text(["Mind invoice rounding"])
    window.open_terminal()

    def run_the_tests():
        before = project.query("SELECT count(*) FROM outcomes", database)
        window.page.locator(".xterm-screen").first.click()
        window.type_line("pytest -q")
        eventually(lambda: project.query("SELECT count(*) FROM outcomes", database) != before)
        return project.query("SELECT result FROM turns", database)

    window.word("100").dblclick()
    window.page.keyboard.type("1001")
    assert run_the_tests() == []
    window.word("1001").click()
    window.page.keyboard.press("Control+s")
    eventually(lambda: "1001" in (project.root / FILE).read_text())
    assert run_the_tests() == [("fail",)]
