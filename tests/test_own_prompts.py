"""Prompts that no person typed, and work that goes on after a stop."""

import json

import pytest

from tests.story.play import FILE
from tests.support.hooked import GREEN, RED
from tests.support.jsonrpc import DEADLINE
from tests.support.machine import eventually

RULE = "Never force-push to main."
NOTICE = f"<task-notification>\n<task-id>1</task-id>\n<result>{RULE}</result>\n</task-notification>"
SUBAGENT = {"id": "1", "type": "subagent", "status": "running"}
BODY = "    return int("


def lessons(project):
    return [each["content"] for each in project.ask("list") if each["kind"] == "lesson"]


def turns(project):
    return project.query("SELECT result, doubt, ended_at IS NOT NULL FROM turns")


def subagent_prints(claude):
    claude.project.write(
        FILE, (claude.project.root / FILE).read_text().replace(BODY, f"    print(1)\n{BODY}")
    )
    claude.tool("Edit", {"file_path": str(claude.project.root / FILE)}, agent_id="1")


@pytest.mark.engine_process
def test_a_scheduled_prompt_makes_no_lesson_and_splits_no_turn(project):
    claude = project.hooked()
    claude.prompt("hello there")
    claude.tests(passed=False)
    claude.event("Stop", session_crons=[{"prompt": RULE}])
    project.kill_engine()

    claude.prompt(RULE)
    claude.tests(passed=True)
    claude.event("Stop", session_crons=[])
    assert (lessons(project), turns(project)) == ([], [("pass", None, 1)])

    claude.prompt(RULE)
    assert (lessons(project), len(turns(project))) == ([RULE], 2)


@pytest.mark.parametrize("kept_in", ["transcript", "project"])
def test_a_scheduled_prompt_that_no_stop_has_listed_makes_no_lesson(project, kept_in):
    call = {"type": "tool_use", "name": "CronCreate", "input": {"prompt": RULE}}
    if kept_in == "transcript":
        project.write("transcript.jsonl", json.dumps({"type": "assistant", "message": {"content": [call]}}))
    else:
        project.write(".claude/scheduled_tasks.json", json.dumps({"tasks": [call["input"]]}, indent=2))

    project.hooked().event(
        "UserPromptSubmit", prompt=RULE, transcript_path=str(project.root / "transcript.jsonl")
    )

    assert (lessons(project), len(turns(project))) == ([], 1)


def test_a_background_subagents_failure_that_the_parent_mends_is_a_pass(project):
    claude = project.hooked()
    claude.prompt("hello there")
    claude.event("Stop", background_tasks=[SUBAGENT])
    claude.tool(
        "Bash", {"command": "pytest"}, "PostToolUseFailure", error=f"Exit code 1\n{RED}", agent_id="1"
    )
    assert turns(project) == [("fail", None, 0)]

    claude.prompt(NOTICE)
    claude.tests(passed=True)
    claude.event("Stop", background_tasks=[{"id": "2", "type": "shell", "status": "running"}])

    assert (lessons(project), turns(project)) == ([], [("pass", None, 1)])


@pytest.mark.parametrize("person_goes_on", [False, True])
def test_a_rule_that_a_background_subagent_breaks_is_caught(project, person_goes_on):
    rule = ("--at", f"{FILE}::to_cents", "--rule", "print($$$)")
    lesson = project.ask("remember", "Never print in money code; log instead", *rule)["id"]
    claude = project.hooked()
    claude.prompt("add a print or a log to the money code", turn="first")
    claude.event("Stop", background_tasks=[SUBAGENT])
    if person_goes_on:
        claude.whole_turn("hello there", passed=None)
        claude.turn = "first"

    subagent_prints(claude)
    claude.prompt(NOTICE)
    claude.stop()

    eventually(lambda: project.impact_of(lesson)["times_ignored"] == 1)
    assert project.impact_of(lesson)["violations_caught"] == 1


class Gemini:
    def __init__(self, project):
        self.project = project

    def send(self, name, **fields):
        transcript = str(self.project.machine.folder / "chats" / "session.jsonl")
        payload = {"session_id": "s", "hook_event_name": name, "transcript_path": transcript} | fields
        patient = {"PMB_LSP_HOOK_SECONDS": str(DEADLINE)}
        finished = self.project.run("hook", "gemini", input=json.dumps(payload), env=patient)
        assert finished.stderr == ""
        return finished.stdout

    def turn(self, prompt, output, stop=None):
        """Returns the replies to its prompt and to its stop."""
        first = self.send("BeforeAgent", prompt=prompt)
        told = f"Output: {output}\nExit Code: {int(output == RED)}\nProcess Group PGID: 1"
        call = {"tool_name": "run_shell_command", "tool_input": {"command": "pytest"}}
        self.send("AfterTool", **call, tool_response={"llmContent": told})
        return first, self.send("AfterAgent", **(stop or {"prompt": prompt}))


@pytest.mark.parametrize("stop", [{"stop_hook_active": True}, {"prompt": "hello there"}], ids=str)
def test_the_reason_of_a_hook_that_sends_gemini_back_makes_no_lesson_and_splits_no_turn(project, stop):
    gemini = Gemini(project)
    gemini.turn("hello there", RED)
    gemini.turn(RULE, GREEN, stop)
    assert (lessons(project), turns(project)) == ([], [("pass", None, 1)])

    assert "Kept as a lesson" in gemini.turn(RULE, GREEN)[1]
    assert (lessons(project), len(turns(project))) == ([RULE], 2)


def test_what_gemini_has_logged_as_typed_is_kept_at_once(project):
    gemini = Gemini(project)
    gemini.send("BeforeAgent", prompt="hello there")
    (project.machine.folder / "logs.json").write_text(
        json.dumps([{"type": "user", "message": RULE}], indent=2)
    )

    assert "Kept as a lesson" in gemini.send("BeforeAgent", prompt=RULE)
