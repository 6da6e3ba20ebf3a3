"""Copilot's payloads, at each hook that it runs. Those in hook_samples/ were captured from Copilot CLI."""

import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest

from pmb_lsp.agents import copilot, dialect_for
from pmb_lsp.agents.shells import author_of_shell
from tests.support.jsonrpc import RpcProcess
from tests.test_hooks import LESSON, PROMPT, hook, outcomes
from tests.test_hooks_dialects import SAMPLES, captured, gist, translate

HOOKS = ("copilot", "vscode", "claude-code")
SLOW = "sleep 2; echo late; exit 4"
GOAL = "Move the ledger to whole cents"
SESSION = captured("copilot")[0]["sessionId"]


@pytest.fixture
def transcript(tmp_path, monkeypatch):
    monkeypatch.setenv("COPILOT_HOME", str(tmp_path))
    path = tmp_path / "session-state" / SESSION / "events.jsonl"
    path.parent.mkdir(parents=True)
    return shutil.copy(SAMPLES / "copilot-transcript.jsonl", path)


def append(transcript, kind, **fields):
    with transcript.open("a") as file:
        print(json.dumps({"type": kind, **fields}, separators=(",", ":")), file=file)


def payload(name, second=0, **fields):
    stamp = f"2026-12-27T13:00:{second:02}.000Z"
    return {"hook_event_name": name, "session_id": SESSION, "timestamp": stamp, **fields}


def used(tool, told, second=0, **arguments):
    result = {"result_type": "success", "text_result_for_llm": told}
    return payload("PostToolUse", second, tool_name=tool, tool_input=arguments, tool_result=result)


@pytest.mark.parametrize("name", HOOKS)
def test_both_forms_of_a_captured_conversation_are_the_same_events(name, transcript):
    dialects = [dialect_for(name, each) for each in captured("copilot")]
    events = {event["id"]: event for each in dialects if (event := each.event("/project"))}

    assert {(each.author, each.fault()) for each in dialects} == {("copilot-cli", None)}
    assert [gist(event) for event in events.values()] == [
        *[("start",), ("prompt", "Look around"), ("edit", ["money.py"]), ("command", SLOW, None), ("stop",)],
        *[("prompt", "GO ON"), ("command", SLOW, 4), ("stop",)],
    ]
    assert [each.get("speaker") for each in events.values() if each["kind"] == "prompt"] == [None, "agent"]


@pytest.mark.parametrize(
    ("told", "expected"),
    [
        ("1 failed\n<shellId: 0 completed with exit code 1>", (1, "1 failed", True)),
        ("\n<shellId: a b completed with exit code 0>\n", (0, "", True)),
        ("no\n<detached command with shellId: 4 completed with exit code -1>", (-1, "no", True)),
        ("<shellId: 0 completed with exit code 0>\n<shellId: 1 stopped>", (None, None, False)),
        ("1 passed\n<command with shellId: 0 is still running after 30 seconds.>", (None, "1 passed", False)),
        ("the job completed with exit code 0>", (None, "the job completed with exit code 0>", True)),
    ],
)
def test_only_the_last_line_says_how_a_command_ended(told, expected):
    event = translate("claude-code", used("Bash", told, command="pytest"))
    exit_code, output, finished = expected
    assert (event["exit_code"], event["finished"]) == (exit_code, finished)
    assert output in (None, event["output"])


def test_a_shells_result_is_not_taken_for_that_of_later_code_or_of_an_earlier_command(transcript):
    read = used("read_bash", "\n<shellId: 0 completed with exit code 0>", shellId="0")
    assert gist(translate("copilot", read)) == ("command", SLOW, 0)
    captured_lines = transcript.read_text()

    append(transcript, "tool.execution_start", data={"toolCallId": "e", "toolName": "edit"})
    assert translate("copilot", read) is None

    transcript.write_text(captured_lines)
    again = {"toolCallId": "b", "toolName": "bash", "arguments": {"command": "ls"}}
    append(transcript, "tool.execution_start", data=again)
    result = {"content": "<shellId: 0 completed with exit code 0>"}
    append(transcript, "tool.execution_complete", data={"toolCallId": "b", "result": result})
    assert translate("copilot", read) is None


def test_its_tools_are_known_by_either_name():
    pwsh = {"sessionId": "s", "timestamp": 1, "toolName": "powershell", "toolArgs": '{"command": "dir"}'}
    assert translate("vscode", pwsh)["shell"] == "powershell"
    assert gist(translate("vscode", used("Edit", "", command="view", path="a.py"))) == ("read", ["a.py"])
    recall = payload("PreToolUse", tool_name="pmb-recall", tool_input={})
    assert gist(translate("vscode", recall)) == ("memory_call", "recall")
    denied = payload("PostToolUseFailure", tool_name="Bash", tool_input={"command": "make"}, error="Denied")
    assert translate("claude-code", denied) is None


@pytest.mark.parametrize(
    ("reason", "speaker"), [("Never push", "agent"), ("Go on", None), ("no stop", None), ("no news", "agent")]
)
def test_a_prompt_is_a_persons_only_once_the_transcript_shows_it(transcript, monkeypatch, reason, speaker):
    def prompted(text):
        append(transcript, "hook.start", data={"hookType": "userPromptSubmitted", "input": {"prompt": text}})

    def catch_up(_seconds):
        if reason not in ("no stop", "no news"):
            append(transcript, "hook.end", data={"hookType": "agentStop", "output": {"reason": reason}})
        if reason != "no news":
            prompted("Never push")

    prompted(PROMPT)
    monkeypatch.setattr(copilot, "time", SimpleNamespace(monotonic=time.monotonic, sleep=catch_up))

    dialect = dialect_for("copilot", payload("UserPromptSubmit", prompt="Never push"))
    assert dialect.speaker("Never push") == speaker


def test_a_compaction_is_noticed_without_its_hook(transcript):
    read = used("Read", "", path="a.py")
    append(transcript, "session.compaction_start", timestamp="1970-01-01T00:00:05Z")
    append(transcript, "session.compaction_start", timestamp="1970-01-01T00:00:09Z", agentId="subagent")

    assert translate("claude-code", read)["compacted_at"] == 5


def test_a_subagent_at_any_depth_belongs_to_the_main_conversation(transcript):
    append(transcript, "assistant.turn_start", agentId="child")
    for own, parent in (("child", SESSION), ("grandchild", "child")):
        ids = {"session_id": own, "agent_id": own, "parent_agent_id": parent}
        event = translate("copilot", payload("UserPromptSubmit", prompt="Go") | ids)
        assert (event["kind"], event["conversation"], event["subagent"]) == ("subagent_start", SESSION, own)


@pytest.mark.parametrize("name", HOOKS)
def test_vs_codes_local_agent_is_answered_in_its_own_form_at_any_hook(name):
    own = payload(
        "UserPromptSubmit", prompt="Go", transcript_path="/s/GitHub.copilot-chat/transcripts/t.jsonl"
    )
    dialect = dialect_for(name, own)
    assert (dialect.author, [*json.loads(dialect.reply("text"))]) == ("vscode", ["hookSpecificOutput"])


def test_claude_code_stays_itself_when_copilots_shell_has_started_it(monkeypatch):
    monkeypatch.setenv("COPILOT_CLI", "1")
    assert {dialect_for("claude-code", each).author for each in captured("claude-code")} == {"claude-code"}
    assert author_of_shell({"COPILOT_CLI": "1"}) == "agent:copilot-cli"


def test_three_hooks_give_one_lesson_and_one_outcome_for_each_run(project):
    project.remember(LESSON)
    failed = "make: *** [test] Error 1\n<shellId: 0 completed with exit code 2>"
    story = [payload("UserPromptSubmit", prompt=PROMPT)]
    story += [used("Bash", failed, second, command="make test") for second in (1, 2)]

    replies = [hook(project, each, name).stdout for each in story for name in HOOKS[::-1]]

    assert [*json.loads(replies[0])] == ["additionalContext"]
    assert b"".join(replies).count(LESSON.encode()) == 1
    assert outcomes(project) == [("fail",)] * 2
    assert [each["agent"] for each in project.ask("told")] == ["copilot-cli"]


@pytest.mark.parametrize(
    "order", ["start first", "prompt first", pytest.param("at once", marks=pytest.mark.processes)]
)
def test_a_start_and_its_first_prompt_tell_what_is_owed_once(project, order):
    items = [{"type": "lesson", "content": LESSON, "always": True}, {"type": "goal", "title": GOAL}]
    project.agent().call("record_batch", items=items)
    both = [payload("SessionStart", source="new"), payload("UserPromptSubmit", prompt="Look at the icons")]

    with ThreadPoolExecutor() as pool:
        each_of = pool.map if order == "at once" else map
        ordered = both[::-1] if order == "prompt first" else both
        told = b"".join(each_of(lambda each: hook(project, each, "copilot").stdout, ordered)).decode()

    assert (told.count(LESSON), told.count(GOAL)) == (1, 1)


def test_a_client_that_gives_up_on_the_newer_protocol_still_gets_the_tools(project, machine):
    client = {"name": "copilot-cli", "version": "1"}
    envelope = {"protocolVersion": "2026-07-28", "clientInfo": client, "clientCapabilities": {}}
    discovery = {"_meta": {f"io.modelcontextprotocol/{key}": value for key, value in envelope.items()}}
    handshake = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
    server = RpcProcess(machine.server("mcp", project.root), env=machine.env, cwd=project.root, framed=False)

    with closing(server):
        server.request("server/discover", discovery)
        server.request("initialize", handshake)
        server.notify("notifications/initialized")
        assert "recall" in [each["name"] for each in server.request("tools/list")["tools"]]
