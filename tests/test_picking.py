"""`pmb-lsp pick`, answered as a person would."""

import os
import pty
import subprocess
import sys

from tests.support.machine import PMB_LSP

MONEY = "ledgerly/money.py"


def pick(project, action, *answers, at=None, env=None):
    arguments = ["pick", action, *(["--at", at] if at else [])]
    return project.run(*arguments, input="".join(f"{answer}\n" for answer in answers), env=env)


def test_a_lesson_is_added_at_zeds_cursor_whatever_the_file_is_called(project):
    name = "it's $(touch x) `ü`.py"
    project.write(name, "\ndef f(): ...\n")

    pick(project, "add", 'Say "$HOME"', "", env={"ZED_FILE": str(project.root / name), "ZED_ROW": "2"})
    refused = pick(project, "add", "Past the end", "", "whole", "", at=f"{MONEY}:99")

    assert [(each["content"], each["anchor"]) for each in project.ask("list")] == [
        ("Past the end", None),
        ('Say "$HOME"', f"{name}::f"),
    ]
    assert "99" in refused.stderr


def test_the_lesson_at_the_cursor_comes_first_and_each_action_reaches_it(project):
    lesson = project.remember("Mind the cents", f"{MONEY}::to_cents")
    project.remember("Two places \x1b[2J", f"{MONEY}::format_cents")
    project.remember("Keep it small")
    inside = f"{MONEY}:7"

    edited = pick(project, "edit", "", "Count the pennies", at=inside)
    pick(project, "pin", "7", "pennies", "1")
    pick(project, "mark", "", "2", at=inside)
    pick(project, "forget", "", "u", at=inside)
    pick(project, "forget", "", "", at=inside)
    pick(project, "restore", "")

    assert "\x1b" not in edited.stdout
    actions = [each["action"] for each in project.ask("history", lesson)]
    assert actions == ["record", "edit", "pin", "forget", "restore", "forget", "restore"]
    jumped = pick(project, "jump", "", at=inside).stdout
    assert "Count the pennies" in jumped.splitlines()[0]
    assert jumped.endswith(f"{project.root / MONEY}:6\n")


def test_search_review_and_told_lead_to_a_menu(project, agent):
    lesson = agent.record("Never use float for money", anchor=f"{MONEY}::to_cents")
    agent.call("prepare", message="Is float fine for money?")

    assert "Nothing needs a look" in pick(project, "review", "1", "still", "1").stdout
    assert "Pinned." in pick(project, "search", "float", "1", "pin", "1").stdout
    assert "pin by person" in pick(project, "search", "float", "1", "history", "1").stdout
    pick(project, "search", "float", "1", "undo", "1")
    assert not project.ask("show", lesson)["pinned"]
    assert "Nothing matches" in pick(project, "search", "zebra").stdout
    assert "│" in pick(project, "told", "1", "forget", "1", "").stdout
    assert project.ask("show", lesson)["state"] == "forgotten"


def test_tests_run_as_a_check_and_bad_answers_change_nothing(project):
    assert pick(project, "test", f"'{sys.executable}' -m pytest -p no:cacheprovider").returncode == 1
    assert project.query("SELECT result FROM outcomes") == [("fail",)]

    assert "no closing quotation" in pick(project, "test", "pytest 'a").stderr
    assert "nothing to edit" in pick(project, "edit").stderr
    assert "the lesson is empty" in pick(project, "add", " ").stderr
    assert "Aborted" in pick(project, "add", "Cut short").stderr
    assert "FILE:ROW" in pick(project, "add", at=MONEY).stderr
    assert project.contents() == []


def test_at_a_terminal_the_text_is_edited_in_place_and_keeps_its_lines(project):
    project.remember("First line\nSecond")
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen([PMB_LSP, "pick", "edit"], cwd=project.root, env=project.machine.env, **streams):
        for question, keys in [(b"Edit", b"\r"), (b"Text", b" line\r"), (b"Edited", b"")]:
            seen = b""
            while question not in seen:
                seen += os.read(ours, 4096)
            os.write(ours, keys)
    os.close(ours)
    os.close(theirs)

    assert project.contents() == ["First line\nSecond line"]
