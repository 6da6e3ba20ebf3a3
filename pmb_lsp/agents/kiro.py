"""Kiro, by its documentation."""

from __future__ import annotations

import os

from pmb_lsp.agents.agent import Agent
from pmb_lsp.agents.dialect import SESSION, Dialect, Subscription
from pmb_lsp.agents.payloads import given, number_in, paths_in
from pmb_lsp.domain.quick_imports import json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from pmb_lsp.agents.wiring.parts import ConfigFile, Invocation


class KiroDialect(Dialect):
    subscriptions = (*SESSION, Subscription("PreToolUse"), Subscription("PostToolUse"))
    moments = {**Dialect.moments, "AgentSpawn": "start"}
    heard = ("SessionStart", "AgentSpawn", "UserPromptSubmit")
    command_tools = ("execute_bash", "shell")
    read_tools = ("fs_read", "read", "read_file")
    edit_tools = ("fs_write", "fs_append", "str_replace", "write")
    web_tools = ("web_fetch", "web_search")
    memory_prefix = "@pmb/"

    def __init__(self, author: str, payload: dict[str, Any]) -> None:
        super().__init__(author, payload)
        self.name = self.name[:1].upper() + self.name[1:]  # older versions write `userPromptSubmit`

    def reply(self, text: str = "", notice: str = "") -> str:
        return text

    def prompt(self) -> str:
        return super().prompt() or os.environ.get("USER_PROMPT", "")

    def paths(self) -> list[str]:
        operations = self.arguments().get("operations", ())
        return [path for each in operations for path in paths_in(each)] or super().paths()

    def command(self) -> dict[str, Any]:
        output = self.text("tool_response", "tool_response.result")
        exit_code = number_in(r"Exit Code: (\d+)\s*\Z", output[-100:])
        return self.ran(exit_code, output or None, folder=self.arguments().get("cwd"))


class Kiro(Agent):
    title = "Kiro"
    rules_files = [("AGENTS.md",), (".kiro/steering/",)]
    dialect = KiroDialect
    programs = ("kiro", "kiro-cli")
    folders = ("~/.kiro",)

    def config_files(self, user: bool) -> list[ConfigFile]:
        from pmb_lsp.agents.wiring.parts import ConfigFile, OwnFile, Server

        folder = "~/.kiro" if user else ".kiro"
        return [
            ConfigFile(Server("mcpServers"), f"{folder}/settings/mcp.json"),
            ConfigFile(OwnFile("hooks", self._hooks), f"{folder}/hooks/pmb-lsp.json"),
        ]

    def _hooks(self, how: Invocation) -> str:
        action = {"type": "command", "command": how.shell_line("hook", self.name)}
        hooks = [
            given(
                name=f"pmb-lsp {each.event}", trigger=each.event, action=action, timeout=each.timeout_seconds
            )
            for each in self.dialect.subscriptions
        ]
        return json.dumps({"version": "v1", "hooks": hooks}, indent=2) + "\n"
