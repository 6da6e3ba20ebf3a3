"""`pmb-lsp pick`, answered as a person would."""

import os
import pty
import re
import subprocess
import sys

from tests.support.hooked import Hooked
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
    assert actions == ["record", "edit", "pin", "forget", "undo", "forget", "restore"]
    jumped = pick(project, "jump", "", at=inside).stdout
    assert "Count the pennies" in jumped.splitlines()[0]
    assert jumped.endswith(f"{project.root / MONEY}:6\n")


def test_search_review_and_told_lead_to_a_menu(project, agent):
    lesson = agent.record("Never use float for money", anchor=f"{MONEY}::to_cents")
    agent.call("prepare", message="Is float fine for money?")

    assert "Nothing needs a look" in pick(project, "review", "1", "still", "1", "").stdout
    assert "Pinned: " in pick(project, "search", "float", "1", "pin", "1").stdout
    assert "pin by person" in pick(project, "search", "float", "1", "history", "1").stdout
    pick(project, "search", "float", "1", "undo", "1")
    assert not project.ask("show", lesson)["pinned"]
    assert "Nothing matches" in pick(project, "search", "zebra").stdout
    assert "│" in pick(project, "told", "2", "forget", "1", "").stdout
    assert project.ask("show", lesson)["state"] == "forgotten"


def test_several_are_chosen_by_numbers_or_by_words_and_a_star(project, agent):
    for text in ("Round cents down", "Count cents", "Ship daily", "Use tabs"):
        agent.record(text)

    assert "Wrote 2 files" in pick(project, "search", "", "cents", "*", "share", "1").stdout
    assert "Undone (forget): 3 memories" in pick(project, "forget", "1, 3-4", "1", "u").stdout
    assert "Forget (4)" in pick(project, "forget", "*", "").stdout
    assert len(project.contents()) == 4
    for text in ("Log in UTC", "Name things well"):
        agent.record(text)
    reviewed = pick(project, "review", "*", "still", "1", "").stdout
    assert "Log in UTC\n  ! new from agent:test-agent\n" in reviewed
    assert "Nothing needs a look" in reviewed


def test_a_change_says_all_that_it_did_and_offers_its_own_undo(project):
    lesson = project.remember("Round down", f"{MONEY}::to_cents")

    def menu(*answers, at=None):
        return pick(project, "search", "round", "1", *answers, at=at).stdout

    assert "Forget, Erase for good: type words" in menu("")
    assert "commit that" in menu("share", "1")
    assert "Use in all" not in menu("all my", "")
    project.git("add", ".")
    project.git("commit", "-qm", "Share")
    said = pick(project, "forget", "", "u").stdout
    assert all(each in said for each in ("Removed .pmb-lsp/lessons/", "Wrote .pmb-lsp/lessons/"))
    assert project.git("status", "-s") == ""

    again = pick(project, "add", "Round down", "1", at=f"{MONEY}:6").stdout
    assert ("Already remembered" in again, "undo" in again) == (True, False)
    assert "has the rule float($X)" in menu("rule", "1", "shape", "1", "float($X)", "")
    assert "Unchanged" in menu("its rule", "1", "", "", "")
    assert f"is on {MONEY}::format_cents" in menu("anchor", "1", "", at=f"{MONEY}:10")
    assert "for good? It removes .pmb-lsp/lessons/" in menu("erase", "1", "n")
    assert project.ask("show", lesson)["state"] == "live"
    assert "Erased" in menu("erase", "1", "y")
    assert project.contents() == []


def test_a_rule_is_chosen_in_plain_words_corrected_enforced_and_removed(project):
    def lesson():
        [only] = project.ask("list")
        return only["details"].get("rule"), only["enforced"]

    # The refused command is asked for again, and Enter keeps the other field as it was typed.
    fields = ["pip && ls", "uv", "pip", ""]
    added = pick(
        project,
        "add",
        "Mind the installer",
        "",
        "r",
        "1",
        "never run",
        "1",
        *fields,
        "",
        "enforce",
        "1",
        "",
        "",
    )

    assert "the start of one command" in added.stderr
    assert "It is enforced: an agent's call" in added.stdout
    assert lesson() == ({"never_run": "pip", "instead": "uv"}, True)
    pick(project, "rule", "", "1", "certain text", "1", "TODO ", "", "stop", "1", "", "")
    assert lesson() == ({"never_write": "TODO "}, False)
    pick(project, "rule", "", "1", "remove", "1", "", "")
    assert lesson() == (None, False)


def test_the_rule_that_a_new_lessons_words_suggest_is_the_first_offer(project):
    pick(project, "add", "Use `uv`, never `pip`", "", "r", "1", "", "")

    assert project.ask("list")[0]["rule_text"] == "never run `pip`; run `uv` instead"


def test_a_new_lesson_is_given_triggers_which_can_be_corrected_removed_and_undone(project):
    def triggers():
        [lesson] = project.ask("list")
        return lesson["always"], lesson["commands"], lesson["when"]

    always, commands, phrases = ["1", ""], ["2", "make; a && b", "make; git push", ""], ["3", "a;; b; c", ""]
    added = pick(project, "add", "Run `cargo fmt` first", "", "t", *always, *commands, *phrases, "")

    assert "commands[1] must be the start of one command" in added.stderr
    assert "Commands inferred from its text: cargo fmt" in added.stdout
    assert triggers() == (True, ["make", "git push"], ["a; b", "c"])
    assert "Unchanged" in pick(project, "triggers", "", "3", "", "").stdout
    pick(project, "triggers", "", "1", "", "2", ";", "", "3", ";", "u", "")
    assert triggers() == (False, [], ["a; b", "c"])


def test_told_leads_to_why_another_lesson_was_not_told(project):
    project.ask("config", "set", "inject.standing_tokens", "0")
    project.ask("remember", "Sign the tag", "--command", "git tag")
    assert "No agent's turn" in pick(project, "why", "").stdout
    for command in ("git tag v1", "ls"):
        hooked = Hooked(project)
        hooked.prompt("Go on")
        hooked.ran(command)

    said = pick(project, "told", "another", "1", "").stdout

    assert re.findall(r"(Told|Not told) · turn", said) == ["Not told", "Told"]
    assert "why: the agent ran `git tag`" in said
    assert "did not run `git tag`" in said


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
        for question, keys in [(b"Edit", b"\r"), (b"Text", b" line\r"), (b"undo", b"\r")]:
            seen = b""
            while question not in seen:
                seen += os.read(ours, 4096)
            os.write(ours, keys)
    os.close(ours)
    os.close(theirs)

    assert project.contents() == ["First line\nSecond line"]
