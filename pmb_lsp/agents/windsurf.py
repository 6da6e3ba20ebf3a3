"""Windsurf's two agents, Cascade and Devin Local, by their documentation."""

from __future__ import annotations

import os

from pmb_lsp.agents.agent import XDG_OR_APPDATA, Agent
from pmb_lsp.agents.dialect import SESSION, Attempts, Dialect, Subscription
from pmb_lsp.agents.payloads import as_object

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path
    from typing import Any

    from pmb_lsp.agents.dialect import Meaning
    from pmb_lsp.agents.events import EventKind
    from pmb_lsp.agents.loading import Loading
    from pmb_lsp.agents.wiring.parts import ConfigFile

_CASCADE_HOME, _DEVIN_HOME = "~/.codeium/windsurf", f"{XDG_OR_APPDATA}/devin"
_CASCADE_ACTIONS = (
    *("pre_user_prompt", "post_cascade_response", "pre_mcp_tool_use"),
    *("post_read_code", "post_write_code", "post_run_command"),
)
_CASCADE_ATTEMPTS: dict[str, EventKind] = {"pre_run_command": "command", "pre_write_code": "edit"}


class WindsurfDialect(Dialect):
    """Cascade names an action where Devin names an event and a tool, and never hears a reply."""

    command_tools = ("exec",)
    read_tools = ("read",)
    edit_tools = ("edit", "write", "apply_patch")
    web_tools = ("webfetch",)
    subscriptions = (
        *SESSION,
        Subscription("PreToolUse", "mcp__pmb__.*"),
        Attempts("PreToolUse", *command_tools, *edit_tools),
        Subscription("PostToolUse"),
        Subscription("PostCompaction"),
    )
    moments = {
        **Dialect.moments,
        "PostCompaction": "compacted",
        "pre_user_prompt": "prompt",
        "post_cascade_response": "stop",
        "post_read_code": "read",
        "post_write_code": "edit",
        "post_run_command": "command",
    }
    heard = ("UserPromptSubmit",)
    fails_closed = ("PreToolUse",)
    unused = (
        *Dialect.unused,
        *("pre_read_code", "post_mcp_tool_use", "post_setup_worktree"),
        "post_cascade_response_with_transcript",
    )
    prompt_fields = {"tool_info.user_prompt": str, "prompt": str}
    result_fields = {"tool_info": dict, "tool_response": (str, dict)}  # Cascade tells no result
    folder_argument = "cwd"

    def __init__(self, author: str, payload: dict[str, Any]) -> None:
        super().__init__(author, payload)
        self.name = self.text("agent_action_name") or self.name
        self.refuses_by_exit_code = self.name in _CASCADE_ATTEMPTS
        self.sends_back = self.name not in _CASCADE_ACTIONS
        if self.text("agent_action_name"):  # Devin's shell is not documented
            self.windows_shell = "powershell"

    def workspace(self) -> str:
        return os.environ.get("DEVIN_PROJECT_DIR") or super().workspace()

    def conversation(self) -> str:
        return self.text("trajectory_id", "session_id")

    def turn(self) -> str:
        return self.text("execution_id", "prompt_id")

    def known_events(self) -> tuple[str, ...]:
        return (*super().known_events(), *_CASCADE_ACTIONS, *_CASCADE_ATTEMPTS)

    def meaning(self) -> Meaning | None:
        if self.name == "pre_mcp_tool_use" and self.text("tool_info.mcp_server_name") == "pmb":
            return "memory_call", {"tool": self.text("tool_info.mcp_tool_name")}
        if self.name in _CASCADE_ATTEMPTS:
            return self.attempt(_CASCADE_ATTEMPTS[self.name])
        return super().meaning()

    def refusing(self, reason: str) -> dict[str, Any]:
        return {"decision": "block", "reason": reason}

    def prompt(self) -> str:
        return self.text("tool_info.user_prompt", "prompt")

    def arguments(self) -> dict[str, Any]:
        return as_object(self.get("tool_info")) or super().arguments()

    def command_line(self) -> str:
        return self.text("tool_info.command_line", "tool_input.command")

    def command(self) -> dict[str, Any]:
        """Neither tells the exit code, and Cascade not the output either."""
        return self.ran(None, self.get("tool_response.output"))


class Windsurf(Agent):
    title = "Windsurf"
    aliases = ("devin",)
    shell_variables = ("WINDSURF_CASCADE_TERMINAL",)
    rules_files = [("AGENTS.md",), (".windsurfrules",), (".windsurf/rules/",), (".devin/rules/",)]
    dialect = WindsurfDialect
    unix_shell = "bash"
    windows_shells = [("powershell", "pwsh")]
    not_sent_back = "Windsurf's Cascade"
    programs = ("windsurf", "devin")
    folders = (_CASCADE_HOME, _DEVIN_HOME)
    project_step = "Cascade reads no project's MCP servers: for it, run `pmb-lsp connect windsurf --user`."

    def loading(self, root: Path) -> Loading:
        from pmb_lsp.agents.loading import Loading

        return Loading(
            self.rules_files,
            needs_front_matter=True,
            walks_down=True,
            loads_on=("read", "edit"),
            max_rule_bytes=12_000,
        )

    def config_files(self, user: bool) -> list[ConfigFile]:
        from pmb_lsp.agents.wiring.hook_lines import REFUSAL_GUARD
        from pmb_lsp.agents.wiring.parts import ConfigFile, Hooks, Server, own_rules_file

        server = Server("mcpServers")
        actions = (*map(Subscription, _CASCADE_ACTIONS), *map(Attempts, _CASCADE_ATTEMPTS))
        cascade = Hooks(
            self.name,
            actions,
            lambda _, line: {"command": line, "show_output": False},
            guarded=tuple(_CASCADE_ATTEMPTS),
            guard=REFUSAL_GUARD,
        )
        devin = Hooks.of(self, under=("hooks",) if user else ())
        if user:
            return [
                ConfigFile(server, f"{_DEVIN_HOME}/mcp_config.json"),
                ConfigFile(server, f"{_CASCADE_HOME}/mcp_config.json"),
                ConfigFile(devin, f"{_DEVIN_HOME}/config.json"),
                ConfigFile(cascade, f"{_CASCADE_HOME}/hooks.json"),
            ]
        return [
            ConfigFile(server, ".devin/mcp_config.json"),
            ConfigFile(devin, ".devin/hooks.v1.json"),
            ConfigFile(cascade, ".windsurf/hooks.json"),
            # Cascade's hooks can tell it nothing but a refusal.
            ConfigFile(own_rules_file("trigger: always_on"), ".windsurf/rules/pmb-lsp.md"),
        ]
