"""A payload of an unknown shape, and a reply that the agent's form has no place for."""

import json
import os
import time

import pytest

from pmb_lsp.agents import agent_named, dialect_for, hooked_agents
from pmb_lsp.agents.claude_code import ClaudeCodeDialect
from tests.test_hooks import LESSON, event, hook, outcomes, prompt, ran
from tests.test_hooks_dialects import STORIES, action, captured, tool

PRIVATE = "Zanzibar"
RUN = ran("pytest", "1 passed in 0.1s")
COPILOTS = {"session_id": "s", "timestamp": "2026-12-27T13:00:00Z", **tool("Bash", command="pytest")}
del COPILOTS["tool_response"]


def warnings_of_doctor(project):
    checks = project.ask("doctor")["checks"]
    return {each["check"]: each["detail"] for each in checks if "unknown shape" in each["detail"]}


@pytest.mark.parametrize(
    ("payload", "sender", "fault"),
    [
        (PRIVATE.encode(), "claude-code", "not JSON"),
        (event(PRIVATE), "claude-code", "no known event"),
        (RUN | {"session_id": [PRIVATE]}, "claude-code", "no conversation"),
        (event("UserPromptSubmit", prompt={"text": PRIVATE}), "claude-code", "no prompt"),
        (RUN | {"tool_name": None}, "claude-code", "no tool"),
        (RUN | {"tool_input": {"command": ["pytest", PRIVATE]}}, "claude-code", "no command"),
        (RUN | {"tool_response": {"text": f"1 passed in 0.1s {PRIVATE}"}}, "claude-code", "no result"),
        (event("PostToolUse", tool_name="Edit", tool_input={"to": PRIVATE}), "claude-code", "no path"),
        (event("Stop", background_tasks=7), "claude-code", "unexpected type"),
        (COPILOTS | {"tool_result": {"parts": ["1 passed in 0.1s", PRIVATE]}}, "copilot", "no result"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_it_gets_no_reply_and_gives_no_outcome_and_doctor_says_so(project, machine, payload, sender, fault):
    project.remember(LESSON)

    assert hook(project, payload).stdout == b""

    assert outcomes(project) == project.ask("told") == []
    [(check, detail)] = warnings_of_doctor(project).items()
    assert (check, fault in detail) == (sender, True)
    files = (each for each in machine.home.rglob("*") if each.is_file())
    assert not [each for each in files if PRIVATE.encode() in each.read_bytes()]


def test_doctor_names_each_agent_for_a_week(project, machine):
    for name in hooked_agents():
        assert hook(project, {"event": "new"}, name).stdout == b""
    assert [*warnings_of_doctor(project)] == hooked_agents()

    for note in machine.home.glob("unknown-payloads/*"):
        os.utime(note, (time.time() - 8 * 86_400,) * 2)
    assert warnings_of_doctor(project) == {}


@pytest.mark.parametrize("agent", STORIES)
def test_nothing_that_a_real_agent_has_sent_is_unknown(agent):
    assert {dialect_for(agent, each).fault() for each in captured(agent)} == {None}


@pytest.mark.parametrize(
    ("agent", "payload"),
    [
        ("claude-code", {"hook_event_name": "Notification"}),
        ("claude-code", tool("Grep", pattern="a")),
        ("claude-code", tool("Edit", "PostToolUseFailure", file_path="a.py")),
        ("gemini", tool("replace", "AfterTool", {"error": {"type": "no_match"}}, file_path="a.py")),
        ("cursor", {"hook_event_name": "afterAgentThought"}),
        ("vscode", {"hook_event_name": "SubagentStop"}),
        ("opencode", {"hook_event_name": "experimental.session.compacting"}),
        ("windsurf", action("pre_mcp_tool_use", mcp_server_name="other")),
        ("windsurf", action("post_run_command", command_line="make")),
        ("windsurf", action("pre_write_code", file_path="a.py")),
        ("kiro", {"hook_event_name": "userPromptSubmit"}),
        ("copilot", {"sessionId": "s", "timestamp": 1, "error": {}, "errorContext": "system"}),
    ],
)
def test_nor_is_an_event_that_tells_us_little_or_nothing(agent, payload):
    assert dialect_for(agent, {"session_id": "s"} | payload).fault() is None


@pytest.mark.parametrize("agent", hooked_agents())
def test_wherever_an_agent_is_said_to_hear_its_reply_has_the_text(agent):
    for name in agent_named(agent).dialect.heard:
        assert "a lesson" in dialect_for(agent, {"hook_event_name": name}).reply("a lesson"), name


def test_a_lesson_waits_while_the_form_of_reply_has_no_place_for_it(project, monkeypatch):
    project.remember(LESSON)
    with monkeypatch.context() as patch:
        patch.setattr(ClaudeCodeDialect, "reply", lambda *_, **__: json.dumps({"continue": True}))
        hook(project, prompt())
    assert project.ask("told") == []

    assert LESSON.encode() in hook(project, RUN).stdout
    assert len(project.ask("told")) == 1


def test_a_tool_or_a_result_shows_the_sender_where_nothing_else_does():
    attempt = COPILOTS | {"hook_event_name": "PreToolUse", "tool_name": "run_in_terminal"}
    undated = {"session_id": "s", "tool_result": {"text_result_for_llm": "1 passed in 0.1s"}}

    assert dialect_for("vscode", attempt).author == "vscode"
    assert dialect_for("claude-code", undated).author == "copilot-cli"
