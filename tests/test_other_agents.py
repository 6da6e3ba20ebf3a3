"""Cursor's versions, Continue's settings, opencode's plugin, and the agents' shells on Windows."""

import json
import os
import shutil
import subprocess
from types import SimpleNamespace

import pytest
import yaml

from pmb_lsp.agents import dialect, dialect_for
from pmb_lsp.workspace.launcher import launcher_path
from tests.support.wiring import equip

STANDING = "Answer in British English"
ON_A_FILE = "Round half to even"
MONEY = "ledgerly/money.py"
NODE = shutil.which("node")


def cursor_hears(project, version, event, **fields):
    payload = {"conversation_id": "c", "generation_id": "g", "workspace_roots": [str(project.root)]}
    payload |= {"cursor_version": version, "hook_event_name": event, **fields}
    reply = json.loads(project.run("hook", "cursor", input=json.dumps(payload)).stdout)
    assert reply.pop("continue", False) == (event == "beforeSubmitPrompt")
    return reply.get("additional_context", "")


@pytest.mark.parametrize("version", ["3.20.17", "4.0.0", "2026.08.31-4057e58"])
def test_a_recent_cursor_hears_at_a_start_and_at_a_prompt(project, version):
    project.remember(STANDING)
    project.remember(ON_A_FILE, MONEY)

    assert STANDING in cursor_hears(project, version, "sessionStart")
    told = cursor_hears(project, version, "beforeSubmitPrompt", prompt=f"Fix {MONEY}")
    assert (ON_A_FILE in told, STANDING in told) == (True, False)


@pytest.mark.parametrize("version", ["3.12.17", "3.9.0", "2026.01.28-fd13201", "", "nightly"])
def test_another_cursor_is_told_nothing_until_its_first_tool(project, version):
    project.remember(STANDING)

    assert cursor_hears(project, version, "sessionStart") == ""
    assert cursor_hears(project, version, "beforeSubmitPrompt", prompt="Use British English") == ""
    assert STANDING not in project.run("told").stdout
    read = {"tool_name": "Read", "tool_input": {"file_path": MONEY}, "tool_use_id": "t"}
    assert STANDING in cursor_hears(project, version, "postToolUse", **read)
    assert STANDING in project.printed("told")


def test_cursor_gets_a_rule_that_always_applies_and_is_no_lesson(project):
    equip(project.machine, "pmb-lsp")
    project.printed("connect", "cursor")
    project.run("import")

    rule = (project.root / ".cursor/rules/pmb-lsp.mdc").read_text()
    assert rule.startswith("---\nalwaysApply: true\n---\n")
    assert "`prepare`" in rule
    assert project.contents() == []


@pytest.fixture
def settings(project):
    (folder := equip(project.machine, "pmb-lsp", "cn") / ".continue").mkdir()
    return folder / "config.yaml"


@pytest.mark.parametrize(
    "text",
    [
        "name: Mine # é\nmodels:\n  - apiKey: ${{ secrets.KEY }}\n",
        "name: Mine",
        "name: Mine\r\nmcpServers:\r\n- name: a\r\n  command: a\r\n",
        "mcpServers: # mine\n    # about a\n    - name: a\n    - uses: b/c\n# about rules\nrules: []\n",
        "mcpServers:\nname: Mine\n",
        "mcpServers: []\n",
        '{"name": "Mine", "mcpServers": [{"name": "a"}]}',
    ],
)
def test_the_server_joins_the_settings_of_continues_cli_and_leaves_no_trace(project, settings, text):
    settings.write_bytes(text.encode())

    project.printed("connect", "continue", "--user")

    found, original = yaml.safe_load(settings.read_text()), yaml.safe_load(text)
    ours = found["mcpServers"].pop(0)
    assert (ours["name"], ours["command"]) == ("pmb", str(launcher_path(project.machine.home)))
    assert found == original | {"mcpServers": original.get("mcpServers") or []}
    assert not project.ask("connect", "continue", "--user")["files"]
    project.printed("disconnect", "continue", "--user")
    assert settings.read_bytes() == text.encode()


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("name: [Mine\nmodels: 1\n", "line 2"),
        ("mcpServers: {a: 1}\n", "mcpServers is a list"),
        ("mine: &mine [{name: a}]\nmcpServers: *mine\n", "cannot be edited"),
        ("mcpServers:\n  - name: pmb\n    command: pmb-mcp\n", "another MCP server"),
    ],
)
def test_settings_that_cannot_take_the_server_are_left_alone(project, settings, text, reason):
    settings.write_text(text)

    assert reason in project.refusal("connect", "continue", "--user")
    assert ([*settings.parent.iterdir()], settings.read_text()) == ([settings], text)


def test_a_user_of_continues_cli_is_told_what_gives_it_the_tools(project, settings):
    assert "once you have that file" in str(project.ask("connect", "continue", "--user")["warnings"])
    assert not settings.exists()
    settings.write_text("name: Mine\n")

    assert "connect continue --user" in str(project.ask("connect", "continue")["warnings"])
    assert settings.read_text() == "name: Mine\n"
    assert "no memory tools" in project.run("doctor").stdout
    assert project.ask("connect", "continue", "--user")["warnings"] == []
    assert f"{settings}: the MCP server answers" in project.run("doctor").stdout


def attempt(event, tool, **fields):
    return {"hook_event_name": event, "tool_name": tool, "tool_input": {"command": "pytest"}, **fields}


@pytest.mark.parametrize(
    ("agent", "payload", "shell"),
    [
        ("claude-code", attempt("PreToolUse", "PowerShell"), "powershell"),
        ("claude-code", attempt("PreToolUse", "Bash"), None),
        ("codex", attempt("PreToolUse", "Bash"), "powershell"),
        ("gemini", attempt("BeforeTool", "run_shell_command"), "powershell"),
        ("cursor", attempt("preToolUse", "Shell"), "powershell"),
        ("kiro", attempt("PreToolUse", "execute_pwsh"), "powershell"),
        ("kiro", attempt("PreToolUse", "shell"), "powershell"),
        ("windsurf", attempt("PreToolUse", "exec"), None),
        (
            "windsurf",
            {"agent_action_name": "pre_run_command", "tool_info": {"command_line": "pytest"}},
            "powershell",
        ),
        (
            "opencode",
            {
                "hook_event_name": "tool.execute.before",
                "input": {"sessionID": "s", "tool": "bash", "args": {"command": "pytest"}},
            },
            "powershell",
        ),
    ],
)
def test_on_windows_a_command_names_its_agents_shell(monkeypatch, agent, payload, shell):
    monkeypatch.delenv("SHELL", raising=False)
    monkeypatch.setattr(dialect, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))

    event = dialect_for(agent, {"session_id": "s"} | payload).event("/project")

    assert (event["kind"], event["command"], event.get("shell")) == ("attempt", "pytest", shell)


@pytest.mark.parametrize(
    ("move", "is_dropped"),
    [("Set-Location api\\v1", True), ("cd -Path '.\\api\\v1\\'", True), ("Set-Location web", False)],
)
def test_a_move_that_claude_codes_powershell_has_made_does_not_count_again(tmp_path, move, is_dropped):
    payload = attempt("PostToolUse", "PowerShell", session_id="s", cwd=str(tmp_path / "api/v1"))
    payload |= {"tool_input": {"command": (line := f"{move}; pytest a\\b")}, "tool_response": {"stdout": ""}}

    event = dialect_for("claude-code", payload).event("/project")

    assert event["command"] == ("pytest a\\b" if is_dropped else line)


DRIVER = """
import { PmbMemory } from "./plugin.mjs";
const note = (kind) => async ({ body }) => console.log(kind, body.message);
const client = { tui: { showToast: note("toast") }, app: { log: note("log") } };
const plugin = await PmbMemory({ client, directory: "." });
for (const output of [{ output: "one" }, { output: "two" }]) {
  await plugin["tool.execute.after"]({ tool: "bash", sessionID: "s" }, output);
  console.log(JSON.stringify(output.output));
}
"""


@pytest.mark.skipif(not NODE, reason="this needs Node")
def test_opencodes_plugin_starts_a_batch_file_in_a_shell_and_reports_its_failure(project, tmp_path):
    equip(project.machine)
    project.printed("connect", "opencode")
    launcher = tmp_path / "Zoë O'Neil.cmd"
    plugin = (project.root / ".opencode/plugins/pmb-lsp.js").read_text()
    project.write("plugin.mjs", plugin.replace('["pmb-lsp"', f"[{json.dumps(str(launcher))}"))
    project.write("driver.mjs", DRIVER)

    def drive(script):
        launcher.write_text(script)
        launcher.chmod(0o700)
        return subprocess.check_output([NODE, "driver.mjs"], cwd=project.root, text=True).splitlines()

    reply = '{\\"hookSpecificOutput\\": {\\"additionalContext\\": \\"$1 $2\\"}}'
    assert drive(f'echo "{reply}"') == ['"one\\n\\nhook opencode"', '"two\\n\\nhook opencode"']
    failure = "pmb-lsp's hook failed: no Python. Run `pmb-lsp doctor`."
    lines = drive("read -r payload; echo no Python >&2; exit 1")
    assert lines == [f"toast {failure}", f"log {failure}", '"one"', f"log {failure}", '"two"']
