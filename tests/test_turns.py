"""Which turn each run belongs to, from every source."""

import sys

import pytest

from tests.story.play import FILE, LINE
from tests.support.hooked import GREEN, RED
from tests.support.machine import Project, eventually

LESSON = "Mind invoice rounding"
TASK = "fix invoice rounding"
REPORT = '<testsuite tests="1" failures="1"><testcase name="a"><failure message="no"/></testcase></testsuite>'


def results(project):
    """Of the turns that count."""
    project.ask("impact")  # findings are brought up to date when they are read
    return [
        bool(row[0])
        for row in project.query("SELECT positive FROM findings WHERE measure = 'turn' ORDER BY at")
    ]


def finish(editor, output, command="pytest"):
    report = {"command": command, "cwd": str(editor.root), "exitCode": int(output == RED), "output": output}
    editor.notify("pmb/commandFinished", report)
    editor.command("pmb.status")


def test_a_hooked_turn_from_red_to_green_is_a_success_on_the_lens(project):
    lesson = project.remember(LESSON, f"{FILE}::to_cents")
    editor, claude = project.editor(), project.hooked()
    editor.open(FILE)

    assert LESSON in claude.prompt(TASK)
    claude.tests(passed=False)
    claude.ran("pytest 2>&1 | tail -3", GREEN)
    claude.stop()

    assert (project.impact_of(lesson)["n"], project.impact_of(lesson)["success_rate"]) == (1, 1)
    assert editor.titles(FILE) == [(LINE, f"💡 {LESSON} · shown 1× · insufficient")]


def test_parallel_conversations_and_worktrees_keep_their_own_outcomes(project):
    project.git("worktree", "add", "-q", "../feature")
    feature = Project(project.machine, project.machine.folder / "feature")
    conversations = [project.hooked(), project.hooked(), feature.hooked()]
    for each in conversations:
        each.prompt(TASK)

    conversations[1].tests(passed=False)
    conversations[0].tests(passed=True)
    for each in conversations:
        each.stop()

    assert results(project) == [True, False]


def test_a_contested_run_makes_both_turns_unknown_until_a_hook_claims_it(project):
    first, second = project.hooked(), project.hooked()
    first.prompt(TASK)
    second.prompt(TASK)
    second.ran("ruff check .", "All checks passed!")

    ran = project.pytest()
    assert results(project) == []
    first.ran(f"pmb-lsp run -- {sys.executable} -m pytest -q -p no:cacheprovider", ran.stdout, 1)

    assert results(project) == [False, True]
    assert project.query("SELECT source FROM outcomes WHERE kind = 'test'") == [("run hook",)]


def test_two_tool_calls_are_two_runs_and_a_repeated_event_is_one(project):
    project.remember(LESSON)
    claude = project.hooked()
    claude.prompt(TASK)
    claude.tests(passed=False)
    claude.tests(passed=False)
    claude.stop()

    assert [claude.send(payload) for payload in list(claude.sent)] == [""] * 4

    assert project.query("SELECT count(*) FROM outcomes") == [(2,)]
    assert project.query("SELECT count(*) FROM turns UNION ALL SELECT count(*) FROM surfacings") == [
        (1,),
        (1,),
    ]


def test_events_out_of_order_find_their_turn_and_invent_none(project):
    claude = project.hooked()
    claude.turn = "first"
    claude.tests(passed=False)
    assert results(project) == []
    claude.prompt(TASK, turn="first")
    assert results(project) == [False]

    claude.prompt("and now the docs", turn="second")
    assert results(project) == []
    claude.turn = "first"
    claude.stop()
    claude.tests(passed=True)

    assert results(project) == [True]
    assert project.query("SELECT result FROM turns") == [("pass",), ("unknown",)]


@pytest.mark.engine_process
def test_a_hooked_turn_outlives_the_engine(project):
    claude = project.hooked()
    claude.prompt(TASK)
    claude.tests(passed=False)

    project.kill_engine()
    claude.tests(passed=True)
    claude.stop()

    assert results(project) == [True]


def test_hooks_and_mcp_of_one_agent_are_one_turn(project):
    project.ask("config", "set", "inject.standing_tokens", "0")
    lesson = project.remember(LESSON)
    first, second, tools = project.hooked(), project.hooked(), project.agent("claude-code")
    first.prompt("hello there")
    second.prompt("hello there")

    second.tool("mcp__pmb__prepare", {}, "PreToolUse")
    tools.call("prepare", message=TASK)
    first.tests(passed=False)
    second.tests(passed=True)

    assert project.query("SELECT count(*) FROM turns") == [(2,)]
    assert (project.impact_of(lesson)["success_rate"], project.impact_of(lesson)["lift"]) == (1, 1)


def test_a_lesson_that_either_of_two_conversations_may_hold_makes_neither_baseline(project):
    project.remember(LESSON)
    conversations = [project.hooked(), project.hooked()]
    for each in conversations:
        each.prompt("hello there")

    project.agent("claude-code").call("recall", query=TASK)
    for each in conversations:
        each.tests(passed=True)

    assert results(project) == []


def test_a_report_file_joins_the_open_turn_and_counts_once_with_its_command(project):
    editor, claude = project.editor(), project.hooked()
    claude.prompt(TASK)

    project.write("junit.xml", REPORT)
    eventually(lambda: results(project) == [False])
    finish(editor, RED)
    finish(editor, GREEN)

    assert project.query("SELECT source, result FROM outcomes") == [
        ("junit editor", "fail"),
        ("editor", "pass"),
    ]
    assert results(project) == [True]


def test_edits_up_to_a_run_are_an_editor_turn_that_is_kept_apart(project):
    edited, other = (project.remember(name, f"{FILE}::{name}") for name in ("to_cents", "format_cents"))
    editor = project.editor()
    editor.open(FILE)
    finish(editor, RED)

    editor.type(FILE, "    amount = amount.strip()\n", (LINE + 1, 0))
    editor.lenses(FILE)
    lines = (project.root / FILE).read_text().splitlines(keepends=True)
    project.write(FILE, "".join([*lines[: LINE + 1], "    amount = amount.strip()\n", *lines[LINE + 1 :]]))
    finish(editor, "hello", command="echo hello")
    finish(editor, GREEN)

    impact = project.ask("impact")
    assert (impact["n_outcome_turns"], [row["lesson_ulid"] for row in impact["lessons"]]) == (
        0,
        [edited, other],
    )
    assert (impact["lessons"][0]["n"], impact["lessons"][0]["editor_success_rate"]) == (0, 1)
    assert "In the editor: checks passed after 1 of 1 edit" in editor.hover(FILE, LINE, 6)
    assert editor.command("pmb.show", id=other)["summary"] == "not shown yet"
    assert "hello" not in str(project.query("SELECT * FROM outcomes"))


def test_an_agents_edit_that_the_editor_reloads_is_no_editor_turn(project):
    project.remember(LESSON, f"{FILE}::to_cents")
    editor, claude = project.editor(), project.hooked()
    editor.open(FILE)
    claude.prompt("hello there")
    claude.edit(FILE, "    return int(", "    pass\n    return int(")
    claude.stop()

    editor.type(FILE, "    pass\n", (LINE + 1, 0))
    finish(editor, GREEN)

    assert project.query("SELECT actor FROM turns") == [("agent:claude-code",)]


def test_runs_that_only_look_alike_are_not_merged_into_a_false_result(project):
    editor, tools, first, second = project.editor(), project.agent(), project.hooked(), project.hooked()
    tools.call("prepare", message=TASK)
    finish(editor, GREEN)
    tools.close()
    eventually(lambda: project.query("SELECT id FROM turns WHERE ended_at IS NULL") == [])

    first.prompt(TASK)
    first.tests(passed=True)
    finish(editor, RED)
    finish(editor, GREEN)
    first.tests(passed=False)
    first.stop()
    second.prompt(TASK)
    second.ran("make build API_TOKEN=abc123||true")
    second.stop()

    assert results(project) == [True, False]
    assert "abc123" not in str(project.query("SELECT * FROM outcomes"))


def test_a_pass_after_a_failing_report_file_is_red_to_green(project):
    claude = project.hooked()
    claude.prompt(TASK)
    project.write("junit.xml", REPORT)
    eventually(lambda: results(project) == [False])

    project.write("junit.xml", '<testsuite tests="1"><testcase name="a"/></testsuite>')
    claude.tests(passed=True)

    assert eventually(lambda: results(project) == [True])
    assert project.query("SELECT result FROM outcomes ORDER BY at") == [("fail",), ("pass",)]
