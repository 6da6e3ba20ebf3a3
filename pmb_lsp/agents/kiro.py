"""Kiro, by its documentation."""

from __future__ import annotations

import os

from pmb_lsp.agents.agent import Agent
from pmb_lsp.agents.dialect import SESSION, Attempts, Dialect, Subscription
from pmb_lsp.agents.payloads import given, number_in, paths_in
from pmb_lsp.domain.quick_imports import json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path
    from typing import Any

    from pmb_lsp.agents.events import TextEdit
    from pmb_lsp.agents.loading import Loading
    from pmb_lsp.agents.wiring.parts import ConfigFile, Invocation


class KiroDialect(Dialect):
    subscriptions = (*SESSION, Attempts("PreToolUse"), Subscription("PostToolUse"))
    moments = {**Dialect.moments, "AgentSpawn": "start"}
    heard = ("SessionStart", "AgentSpawn", "UserPromptSubmit")
    fails_closed = ("UserPromptSubmit", "PreToolUse")
    sends_back = False
    refuses_by_exit_code = True
    command_tools = ("execute_bash", "execute_pwsh", "execute_cmd", "shell")
    powershell_tools = ("execute_pwsh",)
    windows_shell = "powershell"
    read_tools = ("fs_read", "read", "read_file")
    edit_tools = ("fs_write", "fs_append", "str_replace", "write")
    web_tools = ("web_fetch", "web_search")
    unused = ("PreTaskExec", "PostTaskExec", "PostFileCreate", "PostFileSave", "PostFileDelete", "Manual")
    prompt_fields = {}  # its editor passes the prompt in a variable
    folder_argument = "cwd"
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

    def edits(self) -> list[TextEdit]:
        edits = super().edits()
        adds = self.tool() == "fs_append" or self.arguments().get("command") in ("append", "insert")
        return [{**each, "old": ""} for each in edits] if adds else edits

    def command(self) -> dict[str, Any]:
        output = self.text("tool_response", "tool_response.result")
        exit_code = number_in(r"Exit Code: (\d+)\s*\Z", output[-100:])
        return self.ran(exit_code, output or None)


class Kiro(Agent):
    title = "Kiro"
    shell_variables = ("AGENT_CONTEXT_OUT",)  # in its CLI
    rules_files = [("AGENTS.md",), (".kiro/steering/",)]
    dialect = KiroDialect
    windows_shells = [("pwsh", "powershell"), ("cmd",)]  # its CLI's and its editor's, by users' reports
    programs = ("kiro", "kiro-cli")
    folders = ("~/.kiro",)

    def loading(self, root: Path) -> Loading:
        from pmb_lsp.agents.loading import Loading

        return Loading(self.rules_files, loads_on=("read", "edit"))

    def config_files(self, user: bool) -> list[ConfigFile]:
        from pmb_lsp.agents.wiring.hook_lines import REFUSAL_GUARD
        from pmb_lsp.agents.wiring.parts import ConfigFile, OwnFile, Server

        folder = "~/.kiro" if user else ".kiro"
        return [
            ConfigFile(Server("mcpServers"), f"{folder}/settings/mcp.json"),
            ConfigFile(OwnFile("hooks", self._hooks, guard=REFUSAL_GUARD), f"{folder}/hooks/pmb-lsp.json"),
        ]

    def _hooks(self, how: Invocation) -> str:
        from pmb_lsp.agents.wiring.hook_lines import REFUSAL_GUARD

        def entry(each: Subscription) -> dict[str, Any]:
            guard = REFUSAL_GUARD if each.event in self.dialect.fails_closed else ""
            action = {"type": "command", "command": how.shell_line("hook", self.name) + guard}
            name = f"pmb-lsp {each.event}"
            return given(name=name, trigger=each.event, action=action, timeout=each.timeout_seconds)

        hooks = [entry(each) for each in self.dialect.subscriptions]
        return json.dumps({"version": "v1", "hooks": hooks}, indent=2) + "\n"
