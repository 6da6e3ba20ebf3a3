"""A suggested rule on its way through review."""

from pathlib import Path

import pytest

from tests.story.play import FILE
from tests.support.jsonrpc import RpcError
from tests.support.transcripts import Worked

LINT = "Run `make lint` before committing"
RULE = {"run": "make lint", "before": "git commit"}


def offers(project):
    return [each for each in project.ask("review") if "its words suggest" in each["reasons"][-1]]


def click(editor, actions, label):
    [action] = (each for each in actions if each["label"].startswith(label))
    return editor.command(action["command"], **action["argument"])


def work(project, *commands):
    past = Worked(Path(project.machine.env["HOME"]), project.root, "one")
    past.prompt("round the totals")
    for command in commands:
        past.edit(FILE)
        past.ran(command)
    project.printed("import")


def test_review_shows_what_it_would_have_caught_and_takes_one_click(project):
    remembered, editor = project.ask("remember", LINT), project.editor()
    assert "Its words suggest the rule “after an edit, run `make lint`" in remembered["done"]
    work(project, "make lint && git commit -m one", "git commit -m two")

    [row] = offers(project)
    assert "broken 1 of 2 times, last on " in row["reasons"][0]
    assert (row["reasons"][0].endswith("`git commit -m two`"), row["details"]) == (True, {})

    accepted = click(editor, row["actions"], "Accept and enforce")
    shown = project.ask("show", row["id"])
    assert (shown["details"]["rule"], shown["enforced"], offers(project)) == (RULE, True, [])

    click(editor, [accepted["undo"]], "Undo")
    [row] = offers(project)
    assert (row["details"], row["enforced"]) == ({}, False)


def test_an_agents_rule_has_the_same_preview_and_stands_in_for_the_suggestion(project, agent):
    lesson = project.remember(LINT)
    work(project, "pip install six")
    agent.call("annotate_lesson", ulid=lesson, rule={"never_run": "pip"})

    [[reason]] = (each["reasons"] for each in project.ask("review"))
    assert "proposes the rule “never run `pip`”. In past conversations it was broken 1 time," in reason
    project.ask("confirm", lesson)
    assert project.ask("review") == []


def test_a_no_is_remembered_for_those_words_and_the_menu_still_offers_it(project):
    lesson, editor = project.remember(LINT), project.editor()
    assert "no longer suggests" in project.ask("confirm", lesson)["done"]
    assert offers(project) == []
    project.ask("undo", lesson)
    assert len(offers(project)) == 1

    project.ask("confirm", lesson)
    click(editor, editor.command("pmb.show", id=lesson)["actions"], "Accept the rule “after an edit")
    project.ask("edit", lesson, "--rule", "")
    assert offers(project) == []

    project.ask("edit", lesson, "--text", "Run `make test` before committing")
    assert len(offers(project)) == 1


def test_only_a_person_accepts_and_only_what_was_shown(project):
    lesson, editor = project.remember(LINT), project.editor()
    [row] = offers(project)
    assert "only a person" in project.refusal("accept", lesson, "--enforce", env={"CLAUDECODE": "1"})

    project.ask("edit", lesson, "--at", "*.py")
    with pytest.raises(RpcError, match="changed meanwhile"):
        click(editor, row["actions"], "Accept and enforce")
    assert project.ask("accept", lesson, "--enforce")["details"]["rule"] == RULE
    assert project.ask("show", lesson)["enforced"]


def test_accepting_anchors_the_lesson_where_the_rule_needs_it(project):
    lesson = project.remember("Run `ruff format` after editing Python code")
    project.remember("Run `gofmt` after editing Go code")  # there is none

    [row] = offers(project)
    assert row["reasons"][0].endswith("on *.py, which becomes its anchor")
    assert project.ask("accept", lesson)["anchor"] == "*.py"
    assert project.ask("undo", lesson)["anchor"] is None


def test_after_a_long_rules_file_the_most_broken_come_first_and_the_rest_are_few(project):
    project.write("AGENTS.md", "".join(f"- Never run `make job{number}`\n" for number in range(12)))
    work(project, "make job3", "make job9", "make job9")

    listed = [each["content"] for each in offers(project)]

    assert (listed[:2], len(listed)) == (["Never run `make job9`", "Never run `make job3`"], 7)


def test_a_suggestion_infers_follow_through_but_refuses_nothing(project):
    project.ask("remember", "Use `uv`, never `pip`", "--always")
    claude = project.hooked()
    claude.start()
    claude.prompt("add a package")

    assert not claude.tool("Bash", {"command": "pip install six"}, event="PreToolUse")
    assert "your command breaks it" in claude.ran("pip install six")
    claude.stop()

    marks = {
        (each["follow"], each["follow_source"]) for told in project.ask("told") for each in told["lessons"]
    }
    assert ("ignored", "inference") in marks


def test_confirming_a_stale_lesson_does_not_decline_its_suggestion(project):
    lesson = project.remember(LINT, FILE)
    (project.root / FILE).unlink()

    project.ask("confirm", lesson)

    assert [each["id"] for each in offers(project)] == [lesson]
