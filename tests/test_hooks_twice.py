"""An event that two hooks deliver, such as a plugin's and the one that `connect` wrote."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.test_hooks import LESSON, event, hook, outcomes, prompt, ran

HOOKS = ({}, {"CLAUDE_PLUGIN_ROOT": "/plugins/pmb-lsp"})
RED, GREEN = "1 failed in 0.1s", "1 passed in 0.1s"


def in_turn(project, payload):
    return [hook(project, payload, **env).stdout.decode() for env in HOOKS]


def at_once(project, payload):
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda env: hook(project, payload, **env).stdout.decode(), HOOKS))


def without_ids(payload):
    return {key: value for key, value in payload.items() if key not in ("tool_use_id", "prompt_id")}


def attempt(command, call):
    return event("PreToolUse", tool_name="Bash", tool_input={"command": command}, tool_use_id=call)


DELIVERIES = pytest.mark.parametrize("deliver", [in_turn, pytest.param(at_once, marks=pytest.mark.processes)])
SHAPES = pytest.mark.parametrize("shaped", [dict, without_ids], ids=["with ids", "without ids"])


@DELIVERIES
@SHAPES
def test_each_event_counts_once_and_two_equal_commands_twice(project, deliver, shaped):
    project.remember(LESSON)
    story = [prompt(), ran("pytest", RED, 1), ran("pytest", RED, 1), ran("pytest", GREEN), event("Stop")]

    replies = [reply for each in story for reply in deliver(project, shaped(each))]

    assert "".join(replies).count(LESSON) == 1
    assert outcomes(project) == [("fail",), ("fail",), ("pass",)]
    assert project.query("SELECT ending, result FROM turns") == [("stop", "pass")]


@DELIVERIES
@SHAPES
def test_both_hooks_refuse_a_call_which_counts_as_one_refusal(project, deliver, shaped):
    project.ask(
        "remember", "Lint before you commit", "--run", "make lint", "--before", "git commit", "--enforce"
    )
    edit = event("PostToolUse", tool_name="Edit", tool_input={"file_path": "ledgerly/money.py"})
    for each in (prompt(), edit):
        deliver(project, shaped(each))

    replies = [deliver(project, shaped(attempt("git commit -m x", call))) for call in "abc"]

    assert [["deny" in reply for reply in each] for each in replies] == [[True] * 2, [True] * 2, [False] * 2]
    assert project.query("SELECT outcome FROM chances") == [("refused",)] * 2


def test_a_stop_counts_once_though_the_transcript_grows_between_its_hooks(project, tmp_path):
    project.ask("remember", "Keep the change log", "--also-change", "CHANGES.md", "--enforce")
    transcript = tmp_path / "transcript.jsonl"
    hook(project, prompt())
    project.write("ledgerly/money.py", "total = 1\n")
    hook(project, event("PostToolUse", tool_name="Edit", tool_input={"file_path": "ledgerly/money.py"}))

    replies = []
    for lines, env in enumerate(HOOKS, 1):
        transcript.write_text("{}\n" * lines)
        replies.append(hook(project, event("Stop", transcript_path=str(transcript)), **env).stdout)

    assert (json.loads(replies[0])["decision"], replies[1]) == ("block", b"")
    assert project.query("SELECT ended_at FROM turns") == [(None,)]
