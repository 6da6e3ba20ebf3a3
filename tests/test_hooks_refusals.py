"""Attempts and stops in each agent's own words, and refusals in its own form."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from pmb_lsp.agents import agent_named, all_agents, dialect_for
from pmb_lsp.agents.wiring.parts import SHARED
from tests.support.machine import PMB_LSP
from tests.test_hooks import hook, spooled
from tests.test_hooks_dialects import APP, action, captured, tool, translate

UV = "Install packages with uv, as the lock file is uv's"
PATCH = """*** Begin Patch
*** Add File: new.py
+a = 1
*** Update File: old.py
*** Move to: moved.py
@@ def f():
 kept
-gone

+come
@@
+last
*** End of File
*** Delete File: dead.py
*** End Patch
"""
REPLACED, WRITTEN = {"path": "a", "old": "x", "new": "y"}, {"path": "a", "new": "y"}
PIP = {"command": "pip install rich"}
ATTEMPTS = {
    "claude-code": tool("Bash", "PreToolUse", **PIP),
    "codex": tool("Bash", "PreToolUse", **PIP),
    "gemini": tool("run_shell_command", "BeforeTool", **PIP),
    "opencode": {
        "hook_event_name": "tool.execute.before",
        "input": {"tool": "bash", "sessionID": "s", "args": PIP},
    },
    "cursor": tool("Shell", "preToolUse", **PIP),
    "vscode": tool("run_in_terminal", "PreToolUse", **PIP),
    "windsurf": tool("exec", "PreToolUse", **PIP),
    "windsurf cascade": action("pre_run_command", command_line=PIP["command"]),
    "kiro": tool("execute_bash", "preToolUse", **PIP),
}
_DENIAL = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": "WHY"}
_BLOCK = {"decision": "block", "reason": "WHY"}
# None stands for exit code 2, with the reason on stderr.
DENIALS = {name: {"hookSpecificOutput": _DENIAL} for name in ("claude-code", "codex", "vscode")} | {
    "opencode": {"hookSpecificOutput": _DENIAL | {"hookEventName": "tool.execute.before"}},
    "gemini": {"decision": "deny", "reason": "WHY"},
    "cursor": {"permission": "deny", "agent_message": "WHY", "user_message": "WHY"},
    "windsurf": _BLOCK,
    "windsurf cascade": None,
    "kiro": None,
}


def attempt(agent, payload):
    return translate(agent, {"session_id": "s"} | payload)


def send(project, agent, payload, **env):
    given = json.dumps({"session_id": "s", "cwd": str(project.root)} | payload)
    return project.run("hook", agent.split()[0], input=given, env={"PMB_LSP_HOOK_SECONDS": "60"} | env)


def enforce(project, *flags):
    return project.ask("remember", UV, *(flags or ["--never-run", "pip"]), "--enforce")["id"]


@pytest.mark.parametrize(("agent", "path"), [("claude-code", APP), ("codex", "app.py"), ("gemini", APP)])
def test_captured_calls_are_attempts_before_they_run(agent, path):
    events = [event for payload in captured(agent) if (event := translate(agent, payload))]
    attempts = [each for each in events if each["kind"] == "attempt"]

    assert attempts[0]["command"] == "echo hello"
    edit = next(each for each in attempts if "edits" in each)
    assert edit["paths"] == [path]
    [replacement] = edit["edits"]
    assert [replacement[key].strip() for key in ("path", "old", "new")] == [path, "x = 1", "x = 2"]


@pytest.mark.parametrize(
    ("agent", "payload", "edits"),
    [
        ("claude-code", tool("Write", "PreToolUse", file_path="a", content="y"), [WRITTEN]),
        (
            "claude-code",
            tool(
                "MultiEdit", "PreToolUse", file_path="a", edits=[{"old_string": "x", "new_string": "y"}] * 2
            ),
            [REPLACED] * 2,
        ),
        ("claude-code", tool("NotebookEdit", "PreToolUse", notebook_path="a", new_source="y"), None),
        ("claude-code", tool("Write", "PreToolUse", file_path="a", content="y" * 1_000_001), None),
        ("cursor", tool("Delete", "preToolUse", path="a"), None),
        (
            "vscode",
            tool(
                "multi_replace_string_in_file",
                "PreToolUse",
                replacements=[{"filePath": "a", "oldString": "x", "newString": "y"}],
            ),
            [REPLACED],
        ),
        (
            "windsurf",
            action("pre_write_code", file_path="a", edits=[{"old_string": "x", "new_string": "y"}]),
            [REPLACED],
        ),
        ("kiro", tool("fs_write", "PreToolUse", path="a", command="create", file_text="y"), [WRITTEN]),
        ("kiro", tool("fs_append", "PreToolUse", path="a", text="y"), [REPLACED | {"old": ""}]),
    ],
)
def test_an_edit_tells_what_it_would_write(agent, payload, edits):
    event = attempt(agent, payload)
    assert (event["kind"], event["paths"], event.get("edits")) == ("attempt", ["a"], edits)


@pytest.mark.parametrize(
    ("name", "text", "folder"),
    [
        ("apply_patch", PATCH, ""),
        ("apply_patch", PATCH.replace("\n", "\r\n"), ""),
        ("Bash", f"apply_patch <<'EOF'\n{PATCH}EOF", ""),
        ("Bash", f"cd 'my app' && apply_patch \"{PATCH}\"", "my app/"),
    ],
)
def test_a_patch_gives_each_hunk_and_names_what_it_deletes_or_renames(name, text, folder):
    event = attempt("codex", tool(name, "PreToolUse", command=text))

    assert event["paths"] == [f"{folder}{each}.py" for each in ("new", "old", "moved", "dead")]
    assert event["edits"] == [
        {"path": f"{folder}dead.py", "new": ""},
        {"path": f"{folder}new.py", "new": "a = 1\n"},
        {"path": f"{folder}old.py", "old": "kept\ngone\n\n", "new": "kept\n\ncome\n", "below": "def f():"},
        {"path": f"{folder}old.py", "old": "", "new": "last\n"},
    ]


def test_a_patch_that_is_only_quoted_edits_nothing():
    line = f"cat > guide.md <<'END'\napply_patch <<'EOF'\n{PATCH}EOF\nEND"
    assert "paths" not in attempt("codex", tool("Bash", "PreToolUse", command=line))


def test_an_attempt_has_its_commands_folder_and_its_subagent():
    assert attempt("gemini", tool("run_shell_command", "BeforeTool", dir_path="api", **PIP))["cwd"] == (
        "/project/api"
    )
    assert attempt("claude-code", ATTEMPTS["claude-code"] | {"agent_id": "a1"})["subagent"] == "a1"
    assert attempt("claude-code", tool("Read", "PreToolUse", file_path="a")) is None


@pytest.mark.parametrize(
    ("agent", "payload", "expected"),
    [
        (
            "claude-code",
            {"hook_event_name": "Stop", "stop_hook_active": True},
            {"can_send_back", "sent_back"},
        ),
        ("gemini", {"hook_event_name": "AfterAgent", "stop_hook_active": False}, {"can_send_back"}),
        ("cursor", {"hook_event_name": "stop", "status": "completed", "loop_count": 0}, {"can_send_back"}),
        ("cursor", {"hook_event_name": "stop", "status": "aborted", "loop_count": 1}, {"sent_back"}),
        ("windsurf", action("post_cascade_response"), set()),
        ("kiro", {"hook_event_name": "Stop"}, set()),
        ("opencode", {"hook_event_name": "event:session.idle", "input": {"sessionID": "s"}}, set()),
    ],
)
def test_a_stop_says_whether_the_agent_can_be_sent_back_and_was(agent, payload, expected):
    assert attempt(agent, payload).keys() & {"can_send_back", "sent_back"} == expected


@pytest.mark.parametrize(
    ("agent", "event", "reply"),
    [
        ("codex", "Stop", _BLOCK),
        ("gemini", "AfterAgent", _BLOCK),
        ("windsurf", "Stop", _BLOCK),
        ("cursor", "stop", {"followup_message": "WHY"}),
        ("vscode", "Stop", {"hookSpecificOutput": {"hookEventName": "Stop", **_BLOCK}}),
    ],
)
def test_a_turn_is_sent_back_in_its_agents_form(agent, event, reply):
    assert json.loads(dialect_for(agent, {"hook_event_name": event}).refusal("WHY")) == reply


def test_each_agent_is_refused_in_its_own_form_and_otherwise_hears_nothing(project):
    enforce(project, "--never-run", "npm")
    for agent, payload in ATTEMPTS.items():
        finished = send(project, agent, payload)
        assert (finished.returncode, finished.stdout, finished.stderr) == (0, "", ""), agent

    project.ask("remember", "Lock files come from uv", "--never-run", "pip", "--enforce")
    for agent, payload in ATTEMPTS.items():
        finished = send(project, agent, payload)
        assert "Lock files come from uv" in finished.stdout + finished.stderr, agent
        if DENIALS[agent] is None:
            assert (finished.returncode, finished.stdout) == (2, "")
        else:
            assert (finished.returncode, json.loads(finished.stdout, object_hook=_why)) == (0, DENIALS[agent])


def _why(fields):
    return {key: "WHY" if isinstance(each, str) and "uv" in each else each for key, each in fields.items()}


def test_gemini_is_not_sent_back_after_another_hook_has_done_so(project):
    enforce(project, "--also-change", "CHANGES.md")

    def turn(prompt, path, second):
        send(project, "gemini", {"hook_event_name": "BeforeAgent", "prompt": prompt, "timestamp": second})
        project.write(path, "x = 1\n")
        send(project, "gemini", tool("write_file", "AfterTool", file_path=path) | {"timestamp": second})
        stop = {"hook_event_name": "AfterAgent", "prompt": "Add a module", "stop_hook_active": False}
        return "block" in send(project, "gemini", stop | {"timestamp": second}).stdout

    assert [turn("Add a module", "a.py", "1"), turn("Another hook's reason", "b.py", "2")] == [True, False]


def test_only_an_enforced_rule_has_an_attempt_or_a_stop_start_an_engine(project, machine):
    lesson = project.ask("remember", UV, "--never-run", "pip")["id"]
    project.ask("remember", "Keep the change log", "--also-change", "CHANGES.md")
    project.ask("stop")
    assert send(project, "codex", ATTEMPTS["codex"]).stdout == ""
    assert (list(machine.home.glob("stores/*/engine.json")), spooled(machine)) == ([], [])

    project.ask("edit", lesson, "--enforce")
    project.ask("stop")
    assert UV in send(project, "codex", ATTEMPTS["codex"]).stdout

    project.ask("edit", lesson, "--run", "make lint")
    claude = project.hooked()
    claude.prompt("Get on with it")
    claude.edit("a.py", "", "x = 1\n")
    project.ask("stop")
    claude.stop()
    assert UV in claude.reply["reason"]


@pytest.mark.processes
def test_a_call_goes_past_a_frozen_engine_and_is_not_spooled(project, machine):
    enforce(project)
    os.kill(pid := project.ask("status")["pid"], signal.SIGSTOP)
    try:
        finished = hook(project, {"session_id": "s"} | ATTEMPTS["kiro"], "kiro", seconds=1)
    finally:
        os.kill(pid, signal.SIGCONT)
    assert (finished.stdout, spooled(machine)) == (b"", [])


def test_an_agent_that_was_started_above_the_repository_is_refused_and_sent_back(machine):
    (machine.folder / "work").mkdir()
    app, other = machine.project("work/app"), machine.project("work/other")
    enforce(app, "--never-edit", "gen/**")
    app.ask("remember", "Keep the change log", "--also-change", "CHANGES.md", "--enforce")
    other.ask("status")
    claude = app.at("..").hooked()
    claude.prompt("Get on with it")

    claude.tool("Write", {"file_path": "app/gen/new/a.py", "content": ""}, "PreToolUse")
    assert UV in claude.reply["hookSpecificOutput"]["permissionDecisionReason"]
    claude.edit("app/a.py", "", "x = 1\n")
    claude.stop()

    assert "Keep the change log" in claude.reply["reason"]
    assert other.query("SELECT * FROM turns") == []


def test_a_user_wide_rule_holds_in_a_repository_below_that_has_no_store(machine, project):
    enforce(project, "--never-run", "pip", "--scope", "user")
    (machine.folder / "work").mkdir()
    outer = machine.project("work/app").at("..")

    assert UV in send(outer, "codex", tool("Bash", "PreToolUse", command="cd app && pip install rich")).stdout


def commands_of(agent):
    """Those that `connect` writes, each with its event."""
    for config in agent.config_files(user=False):
        if config.part.role == "hooks":
            text = config.part.add("", SHARED)
            if agent.name == "kiro":
                yield from (
                    (each["trigger"], each["action"]["command"]) for each in json.loads(text)["hooks"]
                )
            else:
                yield from ((event, line) for event, _, line in config.part.commands(text))


@pytest.mark.parametrize(
    "name", [name for name, each in all_agents().items() if each.dialect and each.dialect.fails_closed]
)
def test_a_missing_program_fails_no_hook_that_would_then_refuse(name, tmp_path):
    agent = agent_named(name)
    lines = {line for event, line in commands_of(agent) if event in agent.dialect.fails_closed}
    runs = [
        subprocess.run(line, shell=True, env={"PATH": str(tmp_path)}, capture_output=True) for line in lines
    ]
    assert [(each.returncode, b"not found" in each.stderr) for each in runs] == [(0, True)]


@pytest.mark.processes
def test_kiros_guard_lets_a_refusal_through_and_cmd_may_pass_a_guard_as_arguments(project, machine):
    enforce(project)
    env = machine.env | {"PATH": str(Path(PMB_LSP).parent), "PMB_LSP_HOOK_SECONDS": "60"}
    line, payload = (
        dict(commands_of(agent_named("kiro")))["PreToolUse"],
        {"session_id": "s"} | ATTEMPTS["kiro"],
    )

    finished = subprocess.run(
        line, shell=True, cwd=project.root, env=env, input=json.dumps(payload), text=True, capture_output=True
    )

    assert (finished.returncode, UV in finished.stderr) == (2, True)
    assert UV in hook(project, payload | ATTEMPTS["codex"], "claude-code;", "exit", "0").stdout.decode()


@pytest.mark.parametrize("variable", ["COPILOT_CLI", "WINDSURF_CASCADE_TERMINAL", "AGENT_CONTEXT_OUT"])
def test_enforcement_cannot_be_ended_from_these_agents_shells(project, variable):
    finished = project.run("edit", enforce(project), "--no-enforce", env={variable: "1"})
    assert "only a person" in finished.stderr
