"""Agents' payloads as events. Those in hook_samples/ were captured from the real agents."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from pmb_lsp.agents import dialect_for
from pmb_lsp.agents.payloads import RECENT_BYTES
from pmb_lsp.domain.author import agent as author
from pmb_lsp.domain.framing import framed
from pmb_lsp.outcomes.classify import checks_in
from pmb_lsp.outcomes.output import REPORTED_OUTPUT

SAMPLES = Path(__file__).with_name("hook_samples")
FAILING = "echo partial; echo boom >&2; exit 3"
APP = "/home/dev/project/app.py"


@pytest.fixture(autouse=True)
def _outside_any_agent(monkeypatch):
    for variable in ("CLAUDE_PROJECT_DIR", "DEVIN_PROJECT_DIR", "USER_PROMPT"):
        monkeypatch.delenv(variable, raising=False)


def captured(agent):
    payloads = [json.loads(line) for line in (SAMPLES / f"{agent}.jsonl").read_text().splitlines()]
    transcript = {"transcript_path": str(SAMPLES / "codex-transcript.jsonl")} if agent == "codex" else {}
    return [payload | transcript for payload in payloads]


def translate(agent, payload):
    return dialect_for(agent, payload).event("/project")


def gist(event):
    told = (event[key] for key in ("prompt", "paths", "tool", "command", "exit_code") if key in event)
    return (event["kind"], *told)


def shell(agent, event="PostToolUse", command="pytest", tool="Bash", **fields):
    payload = {"session_id": "s", "hook_event_name": event, "tool_name": tool, "tool_use_id": "t"}
    return translate(agent, payload | {"tool_input": {"command": command}} | fields)


OPENING = [
    ("start",),
    ("prompt", "Fix the bug in app.py"),
    ("command", "echo hello", 0),
    ("command", FAILING, 3),
]
RECALL, STOP, END = ("memory_call", "recall"), ("stop",), ("end",)
EDITS = [("edit", [APP]), ("edit", ["/home/dev/project/new.py"])]
STORIES = {
    "claude-code": [
        *[
            *OPENING,
            ("command", "grep nomatch app.py", None),
            ("read", [APP]),
            *EDITS,
            RECALL,
            STOP,
            STOP,
            END,
        ],
        *[("start",), ("compacted",), END],
        *[("start",), ("prompt", "Carry on"), STOP, STOP, END],
    ],
    "codex": [*OPENING, ("edit", ["app.py"]), RECALL, STOP, STOP, END],
    "gemini": [*OPENING, *EDITS, RECALL, STOP, ("prompt", "MARK_AfterAgent_"), STOP, END],
    "opencode": [*OPENING, ("read", [APP]), ("edit", [APP]), RECALL, STOP],
}


@pytest.mark.parametrize("agent", STORIES)
def test_a_captured_conversation_is_told_in_neutral_events(agent):
    events = [event for payload in captured(agent) if (event := translate(agent, payload))]
    past = [event for event in events if event["kind"] != "attempt"]
    assert [gist(event) for event in past] == STORIES[agent]
    assert past[3]["output"].strip() == "partial\nboom"
    assert len({event["id"] for event in events}) == len(events)
    assert len({event["conversation"] for event in events}) == 1
    mcp_name = {"codex": "codex-mcp-client", "gemini": "gemini-cli-mcp-client"}.get(agent, agent)
    assert {author(event["agent"]) for event in events} == {author(mcp_name)}


@pytest.mark.parametrize("agent", ["claude-code", "codex", "gemini"])
def test_the_subscriptions_let_through_all_that_means_something(agent):
    for payload in captured(agent):
        if translate(agent, payload):
            assert any(
                each.event == payload["hook_event_name"]
                and re.fullmatch(each.matcher or ".*", payload.get("tool_name", ""))
                for each in dialect_for(agent, payload).subscriptions
            ), payload


@pytest.mark.parametrize(
    ("agent", "heard"),
    [
        ("claude-code", {"start", "compacted", "prompt", "command", "read", "edit", "memory_call"}),
        ("codex", {"start", "prompt", "command", "edit", "memory_call"}),
        ("gemini", {"start", "prompt", "command", "edit"}),
        ("opencode", {"prompt", "command", "read", "edit"}),
    ],
)
def test_there_is_room_only_where_the_model_gets_the_reply(agent, heard):
    events = filter(None, (translate(agent, payload) for payload in captured(agent)))
    assert {event["kind"] for event in events if event["room"]} == heard


@pytest.mark.parametrize("agent", STORIES)
def test_an_event_that_comes_twice_has_one_id(agent):
    for payload in captured(agent):
        if (event := translate(agent, payload)) and payload.get("source") != "resume":
            assert translate(agent, payload)["id"] == event["id"]


def test_equal_prompts_and_equal_commands_stay_apart():
    prompt = {"session_id": "s", "hook_event_name": "UserPromptSubmit", "prompt": "again"}
    variants = [{}, {}, {"prompt_id": "1"}, {"prompt_id": "2"}, {"prompt_id": "2", "prompt": "and this"}]
    assert len({translate("claude-code", prompt | each)["id"] for each in variants}) == len(variants)
    assert shell("claude-code", tool_use_id="1")["id"] != shell("claude-code", tool_use_id="2")["id"]


def test_two_compactions_in_one_turn_stay_apart(tmp_path):
    transcript = tmp_path / "transcript"
    payload = {"session_id": "s", "prompt_id": "1", "hook_event_name": "SessionStart", "source": "compact"}
    ids = set()
    for text in ("one\n", "one\ntwo\n"):
        transcript.write_text(text)
        ids.add(translate("claude-code", payload | {"transcript_path": str(transcript)})["id"])
    assert len(ids) == 2


def test_a_prompt_holds_only_the_persons_words():
    ours = framed(["- Never use float"])
    prompt = {"session_id": "s", "hook_event_name": "UserPromptSubmit"}
    assert translate("codex", prompt | {"prompt": f"{ours}\nFix it"})["prompt"] == "Fix it"
    assert translate("claude-code", prompt | {"prompt": "<task-notification>\n<task-id>1"}) is None
    parts = [{"text": '"say \\"hi\\""'}, {"text": "a file", "synthetic": True}]
    message = {"hook_event_name": "chat.message", "input": {"sessionID": "s"}, "output": {"parts": parts}}
    assert translate("opencode", message)["prompt"] == 'say "hi"'


@pytest.mark.parametrize("agent", ["claude-code", "codex"])
@pytest.mark.parametrize(
    ("prompt", "speaker"),
    [
        ("<task-notification>\n<result>Never force-push.</result>\n</task-notification>", "agent"),
        ('Another Claude session sent a message:\n<cross-session-message from="a">\nNever rebase.', "agent"),
        ('<channel source="chat">Never force-push.</channel>', "agent"),
        ("<subagent_notification>{}</subagent_notification>", "agent"),
        ("<some_later_notice>Never force-push.</some_later_notice>", "agent"),
        ("<ide_selection>a</ide_selection> Never force-push. <ide_selection>b</ide_selection>", None),
        ('Fix this:\n<error-message for="name"></error-message>', None),
        ("<div>Never force-push.</div>", None),
        ("What is a <task-notification> for?", None),
    ],
)
def test_an_agents_own_notice_is_told_from_a_persons_prompt(agent, prompt, speaker):
    payload = {"session_id": "s", "prompt_id": "p", "hook_event_name": "UserPromptSubmit", "prompt": prompt}
    assert translate(agent, payload).get("speaker") == speaker


def test_a_message_of_opencode_with_only_synthetic_parts_is_its_own():
    parts = [{"text": "The task is done. Never force-push.", "synthetic": True}]
    message = {"hook_event_name": "chat.message", "input": {"sessionID": "s"}, "output": {"parts": parts}}
    assert translate("opencode", message)["speaker"] == "agent"


@pytest.mark.parametrize("result", [{}, *({"tool_response": each} for each in (None, {}, [], ""))], ids=str)
@pytest.mark.parametrize("command", ["pytest", "ruff check ."])
@pytest.mark.parametrize(
    ("agent", "event", "tool"),
    [
        ("claude-code", "PostToolUse", "Bash"),
        ("codex", "PostToolUse", "Bash"),
        ("gemini", "AfterTool", "run_shell_command"),
        ("opencode", "tool.execute.after", "bash"),
        ("cursor", "postToolUse", "Shell"),
        ("vscode", "PostToolUse", "run_in_terminal"),
        ("windsurf", "PostToolUse", "exec"),
        ("kiro", "PostToolUse", "execute_bash"),
    ],
)
def test_a_command_with_no_result_is_unknown(agent, event, tool, command, result):
    as_opencode = {"sessionID": "s", "tool": tool, "args": {"command": command}}
    ran = shell(agent, event, command, tool, input=as_opencode, **result)
    [check] = checks_in(command, ran["exit_code"], ran["output"], finished=ran["finished"])
    assert (ran["exit_code"], check.result) == (None, "unknown")


def gemini_shell(told):
    response = {"llmContent": f"<untrusted_context>\n{told}\n</untrusted_context>"}
    return shell("gemini", "AfterTool", tool="run_shell_command", tool_response=response)


def test_a_command_that_did_not_end_has_no_exit_code():
    ran = {"tool": "bash", "sessionID": "s", "args": {"command": "pytest"}}
    timed_out = {"output": "1 passed", "metadata": {"exit": None}}
    for event in (
        shell("claude-code", tool_response={"stdout": "1 passed", "interrupted": True}),
        shell("claude-code", tool_response={"stdout": "1 passed", "backgroundTaskId": "b"}),
        shell("claude-code", tool_input={"command": "pytest", "run_in_background": True}),
        shell("claude-code", "PostToolUseFailure", error="Exit code 137\n", is_interrupt=True),
        shell("claude-code", "PostToolUseFailure", error="Exit code 143\nCommand timed out after 2m 0s"),
        shell("claude-code", "PostToolUseFailure", error="Permission was denied"),
        gemini_shell("Command moved to background (PID: 7). Output hidden. Press Ctrl+B to view."),
        gemini_shell("Output: 1 passed\nSignal: 15\nProcess Group PGID: 7"),
        translate("opencode", {"hook_event_name": "tool.execute.after", "input": ran, "output": timed_out}),
    ):
        assert (event["exit_code"], event["finished"]) == (None, False), event


def test_an_exit_code_is_not_taken_from_the_output_or_from_another_command(tmp_path):
    assert gemini_shell("Output: Exit Code: 3\nok\nProcess Group PGID: 7")["exit_code"] == 0
    torn = tmp_path / "torn.jsonl"
    torn.write_bytes((SAMPLES / "codex-transcript.jsonl").read_bytes()[:-30])
    for transcript, call in (
        (torn, "call_2"),
        (torn, "call_"),
        (tmp_path / "none", "call_1"),
        (tmp_path, "call_1"),
    ):
        assert shell("codex", transcript_path=str(transcript), tool_use_id=call)["exit_code"] is None


def test_of_a_long_output_the_end_is_kept(tmp_path):
    output = "start" + "a" * REPORTED_OUTPUT + "\n1 failed"
    (tmp_path / "saved").write_text(output)
    for response in ({"stdout": output}, {"stdout": "start", "persistedOutputPath": str(tmp_path / "saved")}):
        assert shell("claude-code", tool_response=response)["output"] == output[-REPORTED_OUTPUT:]


def test_a_cd_that_claude_code_has_already_followed_does_not_count_twice(tmp_path):
    (api := tmp_path / "api").mkdir()
    assert shell("claude-code", command="cd api && pytest", cwd=str(api))["command"] == "pytest"
    assert shell("claude-code", command="cd .. && pytest", cwd=str(tmp_path))["command"] == "pytest"
    failed = shell(
        "claude-code", "PostToolUseFailure", "cd api && pytest", cwd=str(tmp_path), error="Exit code 1"
    )
    assert failed["command"] == "cd api && pytest"


def test_a_conversation_stays_with_its_project_when_the_shell_wanders(project, monkeypatch):
    project.git("init", "-q", "vendored")
    project.git("worktree", "add", "-q", "trees/one")
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project.root))
    project.write("rollout", json.dumps({"payload": {"cwd": str(project.root)}}))
    payload = {"tool_name": "Bash", "transcript_path": str(project.root / "rollout")}
    for agent in ("claude-code", "codex"):
        for cwd, workspace in (("vendored", "."), ("trees/one", "trees/one")):
            dialect = dialect_for(agent, payload | {"cwd": str(project.root / cwd)})
            assert Path(dialect.workspace()) == project.root / workspace


@pytest.mark.parametrize("agent", ["claude-code", "codex"])
def test_a_subagent_hears_at_its_start_and_after_its_tools(agent):
    start = {"session_id": "s", "hook_event_name": "SubagentStart", "prompt_id": "p"}
    events = [translate(agent, start | {"agent_id": each}) for each in ("a1", "a2")]
    events.append(shell(agent, agent_id="a1"))
    assert [(each["kind"], each["conversation"], each["subagent"]) for each in events] == [
        ("subagent_start", "s", "a1"),
        ("subagent_start", "s", "a2"),
        ("command", "s", "a1"),
    ]
    assert all(each["room"] for each in events)
    assert events[0]["id"] != events[1]["id"]
    assert "subagent" not in shell(agent)


def test_a_subagent_of_codex_brings_no_turn_transcript_or_prompt_of_its_own():
    own = {"session_id": "s", "agent_id": "a1", "turn_id": "its-turn", "transcript_path": "/its/rollout"}
    started = translate("codex", own | {"hook_event_name": "SubagentStart"})
    prompted = translate("codex", own | {"hook_event_name": "UserPromptSubmit", "prompt": "Never rebase."})
    assert prompted["id"] == started["id"]
    for event in (started, prompted, shell("codex", **own)):
        assert not {"turn", "transcript", "prompt"} & event.keys()


@pytest.mark.parametrize(("agent", "event"), [("claude-code", "SessionStart"), ("codex", "PostCompact")])
def test_each_compaction_of_a_subagent_is_its_own(agent, event):
    payload = {"session_id": "s", "prompt_id": "p", "hook_event_name": event, "source": "compact"}
    first, second = (translate(agent, payload | {"agent_id": "a1"}) for _ in range(2))
    assert (first["kind"], first["subagent"]) == ("compacted", "a1")
    assert first["id"] != second["id"]


def test_a_child_session_of_opencode_is_a_subagent():
    child = {"root_session": "parent", "input": {"sessionID": "child"}}
    task = {"message": {"id": "m"}, "parts": [{"text": "Never rebase."}]}
    event = translate("opencode", child | {"hook_event_name": "chat.message", "output": task})
    assert (gist(event), event["conversation"], event["subagent"]) == (("subagent_start",), "parent", "child")
    assert event["room"]
    assert "turn" not in event
    idle = {"hook_event_name": "event:session.idle", "event": {"properties": {"sessionID": "child"}}}
    assert translate("opencode", idle)
    assert translate("opencode", idle | {"root_session": "parent"}) is None


def test_a_call_in_gemini_belongs_to_the_agent_whose_transcript_awaits_it(tmp_path):
    (tmp_path / "s").mkdir()

    def awaits(transcript, *calls, at="2020-01-01T00:00:00Z"):
        listed = [{"name": name, "args": {"file_path": path}, "timestamp": at} for name, path in calls]
        records = ({"type": "gemini", "toolCalls": listed}, {"$set": {}})
        (tmp_path / transcript).write_text("".join(f"{json.dumps(each)}\n" for each in records))

    def reader_of(path):
        where = {"session_id": "s", "transcript_path": str(tmp_path / "main.jsonl"), "timestamp": "now"}
        return translate("gemini", where | tool("read_file", "AfterTool", file_path=path)).get("subagent")

    awaits("main.jsonl", ("invoke_agent", ""), ("read_file", "own.py"))
    awaits("s/one.jsonl", ("read_file", "a.py"), ("read_file", "both.py"))
    awaits("s/two.jsonl", ("read_file", "b.py"), ("read_file", "both.py"))
    assert list(map(reader_of, ("own.py", "a.py", "b.py"))) == [None, "one", "two"]
    assert reader_of("both.py") not in (None, "one", "two")

    awaits("main.jsonl", ("read_file", "a.py"), at="2999-01-01T00:00:00Z")  # after both were interrupted
    assert reader_of("a.py") is None


def written(path, *records):
    path.write_text("".join(f"{json.dumps(each, separators=(',', ':'))}\n" for each in records))
    return str(path)


def at(second):
    return {"timestamp": f"1970-01-01T00:00:{second:02}.000Z"}


def message(second, parent, kind="user", content="Go on", **fields):
    ids = {"parentUuid": parent and f"m{parent}", "uuid": f"m{second}"}
    return ids | {"type": kind, "message": {"role": kind, "content": content}} | at(second) | fields


TWO_TURNS = [message(1, None), message(2, 1, "assistant"), message(3, 2), message(4, 3, "assistant")]
RESULT = [{"type": "tool_result"}]


@pytest.mark.parametrize(
    ("later", "lost"),
    [
        ([message(5, 4)], None),
        ([message(5, 2)], [3, 5]),
        ([message(5, None)], [1, 5]),
        ([message(5, 2), message(6, 5, "assistant"), message(7, 6)], [3, 5]),
        ([message(5, 4, "assistant", "x" * RECENT_BYTES), message(6, 5, "system"), message(7, 2)], [0, 7]),
        ([message(5, 4, "assistant", "x" * RECENT_BYTES), message(6, 5)], None),
        ([message(5, 4, content=RESULT), message(6, 4, content=RESULT), message(7, 5)], None),
        ([message(5, None, isSidechain=True), message(6, 4)], None),
    ],
    ids=["none", "one", "all", "a turn ago", "beyond the tail", "long", "parallel calls", "a subagent"],
)
def test_a_rewind_of_claude_code_is_found_in_its_transcript(tmp_path, later, lost):
    transcript = written(tmp_path / "transcript", *TWO_TURNS, {"type": "mode"}, *later)
    assert shell("claude-code", transcript_path=transcript).get("rewound_to") == lost
    assert "rewound_to" not in shell("claude-code", transcript_path=transcript, agent_id="a1")


@pytest.mark.parametrize(
    ("note", "losses"),
    [
        ({"$patch": {"updates": [{"id": "m2"}]}}, {}),
        ({"$patch": {"removeIds": ["m1"]}}, {"compacted_at": 4}),
        ({"$rewindTo": "m3"}, {"rewound_to": [2, 4]}),
        ({"$rewindTo": "m0"}, {"rewound_to": [0, 4]}),
    ],
)
def test_what_gemini_drops_is_found_in_its_transcript(tmp_path, note, losses):
    *earlier, later = ({"id": f"m{second}", "type": "user"} | at(second) for second in range(1, 6))
    transcript = written(tmp_path / "transcript", *earlier, {"$set": {}}, note, later)
    event = shell("gemini", "AfterTool", tool="run_shell_command", transcript_path=transcript)
    assert {key: event[key] for key in ("compacted_at", "rewound_to") if key in event} == losses


def test_a_backtrack_of_codex_is_found_in_the_header_of_its_new_transcript(tmp_path):
    old = tmp_path / "rollout-s.jsonl"
    kept = len(Path(written(old, {"payload": {}} | at(1))).read_bytes())
    base = {"history_base": {"thread_id": "s", "end_byte_offset": kept}}
    new = written(tmp_path / "rollout-s_2.jsonl", {"payload": base | at(9)})
    resume = {"session_id": "s", "hook_event_name": "SessionStart", "source": "resume"}

    written(old, {"payload": {}} | at(1), at(3), at(4))
    assert "rewound_to" not in translate("codex", resume | {"transcript_path": str(old)})
    assert translate("codex", resume | {"transcript_path": new})["rewound_to"] == [3, 9]
    old.unlink()
    assert translate("codex", resume | {"transcript_path": new})["rewound_to"] == [0, 9]


def test_a_revert_of_opencode_comes_with_the_next_prompt():
    output = {"message": {"id": "m", "time": {"created": 1798687699265}}, "parts": [{"text": "Again"}]}
    prompt = {"hook_event_name": "chat.message", "input": {"sessionID": "s"}, "output": output}
    assert "rewound_to" not in translate("opencode", prompt)
    reverted = prompt | {"reverted": "msg_2ca24274c001UNA1bBhiWOImMK"}
    assert translate("opencode", reverted)["rewound_to"] == [1798687696.716, 1798687699.265]


def test_other_agents_that_run_claude_codes_hooks_are_known_for_who_they_are(tmp_path):
    payload = {
        "cursor_version": "3.20",
        "conversation_id": "c",
        "hook_event_name": "postToolUse",
        "workspace_roots": [str(tmp_path)],
        "user_email": "someone@example.invalid",
        "tool_name": "Shell",
        "tool_use_id": "t",
        "tool_input": {"command": "pytest"},
        "tool_output": json.dumps({"exitCode": 1, "stdout": "1 failed"}),
    }
    event = translate("claude-code", payload)
    assert (event["agent"], event["exit_code"], event["output"]) == ("cursor", 1, "1 failed")
    assert event["id"] == translate("cursor", payload)["id"]
    assert "example.invalid" not in json.dumps(event)
    assert dialect_for("claude-code", payload).workspace() == str(tmp_path)
    assert (
        dialect_for("claude-code", {"transcript_path": "/s/GitHub.copilot-chat/t.jsonl"}).author == "vscode"
    )


def tool(name, event="PostToolUse", response=None, **arguments):
    return {"hook_event_name": event, "tool_name": name, "tool_input": arguments, "tool_response": response}


def action(name, **details):
    return {"agent_action_name": name, "trajectory_id": "s", "tool_info": details}


@pytest.mark.parametrize(
    ("agent", "payload", "expected"),
    [
        ("claude-code", tool("WebFetch"), ("web",)),
        ("claude-code", tool("mcp__other__recall", "PreToolUse"), None),
        ("claude-code", tool("Edit", "PostToolUseFailure", file_path="a.py"), None),
        ("claude-code", {"hook_event_name": "SubagentStop"}, None),
        ("claude-code", {"prompt": "no event is named"}, None),
        ("gemini-cli", {"hook_event_name": "PreCompress", "trigger": "manual"}, ("compacted",)),
        ("gemini", tool("replace", "AfterTool", {"error": {"type": "no_match"}}, file_path="a.py"), None),
        (
            "codex",
            tool("apply_patch", command="*** Update File: a b\r\n*** Move to: c\n+x"),
            ("edit", ["a b", "c"]),
        ),
        ("cursor", {"hook_event_name": "beforeSubmitPrompt", "prompt": "hi"}, ("prompt", "hi")),
        ("cursor", tool("Write", "postToolUse", file_path="a.py"), ("edit", ["a.py"])),
        ("cursor", tool("Shell", "postToolUseFailure", command="make"), ("command", "make", None)),
        ("vscode", tool("run_in_terminal", response="ok", command="make"), ("command", "make", None)),
        ("vscode", tool("multi_replace_string_in_file", replacements=[{"filePath": "a"}]), ("edit", ["a"])),
        ("vscode", tool("mcp_pmb_prepare", "PreToolUse"), ("memory_call", "prepare")),
        ("windsurf", action("pre_user_prompt", user_prompt="hi"), ("prompt", "hi")),
        ("windsurf", action("post_run_command", command_line="make"), ("command", "make", None)),
        ("windsurf", action("post_write_code", file_path="a.py"), ("edit", ["a.py"])),
        ("windsurf", action("pre_mcp_tool_use", mcp_server_name="pmb", mcp_tool_name="recall"), RECALL),
        ("windsurf", tool("exec", response={"output": "ok"}, command="make"), ("command", "make", None)),
        ("kiro", {"hook_event_name": "agentSpawn"}, ("start",)),
        ("kiro", tool("execute_bash", response="no\nExit Code: 2", command="make"), ("command", "make", 2)),
        ("kiro", tool("fs_read", "postToolUse", operations=[{"path": "a.py"}]), ("read", ["a.py"])),
    ],
)
def test_payloads_as_documented(agent, payload, expected):
    event = translate(agent, {"session_id": "s"} | payload)
    assert (event and gist(event)) == expected


def test_a_reply_has_its_agents_shape():
    def reply(agent, event, *texts):
        return dialect_for(agent, {"hook_event_name": event}).reply(*texts)

    context = {"hookSpecificOutput": {"hookEventName": "AfterTool", "additionalContext": "é"}}
    assert json.loads(reply("gemini", "AfterTool", "é")) == context
    assert json.loads(reply("codex", "Stop", "", "Kept")) == {"systemMessage": "Kept"}
    assert json.loads(reply("cursor", "postToolUse", "é", "Kept")) == {"additional_context": "é"}
    assert json.loads(reply("cursor", "beforeSubmitPrompt")) == {"continue": True}
    assert reply("kiro", "UserPromptSubmit", "é", "Kept") == "é"
    assert reply("claude-code", "Stop") == ""


def test_every_agents_module_is_quick_to_import():
    script = (
        "import json, socket, sys; before = set(sys.modules);"
        "import pmb_lsp.agents; pmb_lsp.agents.all_agents(); print(*set(sys.modules) - before)"
    )
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()

    assert "pmb_lsp.agents.kiro" in imported
    assert {name for name in imported if not name.startswith("pmb_lsp")} <= {"__future__", "zlib"}
    assert not [name for name in imported if "wiring" in name]
