import sys
import time

import pytest

from tests.support.machine import Project, eventually

MONEY = "ledgerly/money.py"
TASK = "invoice rounding"


def finish(editor, *, passed):
    """Report a test run as an editor does. The request that follows waits for it."""
    output = "1 passed in 0.01s" if passed else "1 failed in 0.01s"
    editor.notify(
        "pmb/commandFinished",
        {"command": "pytest", "cwd": str(editor.root), "exitCode": int(not passed), "output": output},
    )
    return editor.command("pmb.impact")


def converse(project, editor, message, *, passed, followed=None):
    agent = project.agent()
    for lesson in agent.call("prepare", message=message)["lessons"]:
        if followed is not None:
            agent.call("mark_lesson_followed", surface_id=lesson["surface_id"], followed=followed)
    finish(editor, passed=passed)
    agent.close()


def test_a_lesson_earns_a_verdict_and_rewording_it_starts_again(project):
    editor = project.editor()
    lesson = project.remember("Skip invoice rounding", f"{MONEY}::to_cents")
    for _ in range(7):
        converse(project, editor, TASK, passed=False, followed=True)
        converse(project, editor, "something else", passed=True)

    eventually(lambda: project.query("SELECT id FROM turns WHERE ending IS NULL") == [])
    impact = project.ask("impact")

    assert impact == project.agent().call("lesson_impact")
    assert (impact["n_outcome_turns"], impact["n_baseline_turns"], impact["baseline_success_rate"]) == (
        14,
        7,
        1,
    )
    assert (impact["signal_sufficiency"], impact["trustworthy"]) == ("insufficient", False)
    [row] = impact["lessons"]
    assert (row["n"], row["lift"], row["verdict"], row["causal_verdict"]) == (
        7,
        -1,
        "harmful",
        "insufficient",
    )
    assert project.ask("review")[0]["reasons"][0].startswith(
        "fewer passes (observed): checks pass less often"
    )
    [narrow] = project.agent().call("lesson_impact", window_days=0)["lessons"]
    assert (narrow["n"], narrow["verdict"]) == (0, "harmful")
    project.ask("edit", lesson, "--text", "Skip  invoice rounding.")
    assert project.impact_of(lesson)["verdict"] == "harmful"
    project.ask("edit", lesson, "--text", "Keep invoice rounding")
    assert project.ask("impact")["lessons"][0]["summary"] == "reworded, not shown yet"


def test_a_conversation_counts_once_and_is_never_baseline_after_a_lesson(project, agent):
    editor = project.editor()
    project.remember("Mind invoice rounding")
    for message, passed in [(TASK, False), (TASK, True), ("something else", True)]:
        agent.call("prepare", message=message)
        impact = finish(editor, passed=passed)

    assert (impact["n_outcome_turns"], impact["n_baseline_turns"]) == (3, 0)
    assert (impact["lessons"][0]["n"], impact["lessons"][0]["success_rate"]) == (1, 0)


def test_a_run_that_two_agents_could_own_counts_for_neither(project, agent):
    editor = project.editor()
    agent.call("prepare", message=TASK)
    assert finish(editor, passed=True)["n_outcome_turns"] == 1

    project.agent("other").call("prepare", message=TASK)

    assert finish(editor, passed=False)["n_outcome_turns"] == 0


def test_a_run_in_another_worktree_is_not_this_turns(project, agent):
    project.git("worktree", "add", "-q", "../feature")
    agent.call("prepare", message=TASK)

    Project(project.machine, project.machine.folder / "feature").pytest()

    assert project.query("SELECT turn_id, result FROM outcomes") == [(None, "fail")]


@pytest.mark.parametrize("ending", ["idle", "disconnect"])
@pytest.mark.engine_process
def test_a_turn_that_has_ended_keeps_its_result_and_takes_no_more(project, ending):
    editor, agent = project.editor(), project.agent()
    agent.call("prepare", message=TASK)
    finish(editor, passed=True)
    if ending == "idle":
        project.ask("config", "set", "turn.idle_seconds", "1")
        time.sleep(1.1)
    else:
        agent.close()
    eventually(lambda: project.query("SELECT ending FROM turns") == [(ending,)])

    project.kill_engine()

    assert finish(editor, passed=False)["baseline_success_rate"] == 1


@pytest.mark.engine_process
def test_a_turn_cut_short_by_a_kill_is_unknown(project, agent):
    editor = project.editor()
    agent.call("prepare", message=TASK)
    assert finish(editor, passed=True)["n_outcome_turns"] == 1

    project.kill_engine()

    assert project.ask("impact")["n_outcome_turns"] == 0


def test_a_persons_mark_outranks_the_agents_and_not_applicable_counts_neither_way(project, agent):
    lesson = project.remember("Mind invoice rounding")

    def surface():
        return agent.call("prepare", message=TASK)["lessons"][0]["surface_id"]

    agent.call("mark_lesson_followed", surface_id=surface(), applicable=False)
    for _ in range(2):
        surface_id = surface()
        project.editor().command("pmb.markIgnored", id=lesson)
        agent.call("mark_lesson_followed", surface_id=surface_id)

    assert project.ask("impact")["lessons"][0]["summary"] == "followed 0/2 · insufficient"
    assert project.ask("review")[0]["reasons"] == ["mostly ignored: 2 of 2 times, yet it may be needed"]


def test_a_run_by_another_agent_or_in_another_folder_is_not_this_turns(project, machine):
    project.agent("claude-code").call("prepare", message=TASK)
    pytest_line = f"{sys.executable} -m pytest -p no:cacheprovider"

    project.run("run", "--", "sh", "-c", pytest_line, env={"CODEX_THREAD_ID": "1"})
    project.run("run", "--", "sh", "-c", f"cd {machine.project('other').root} && {pytest_line}")

    assert project.query("SELECT turn_id FROM outcomes") == [(None,)]
