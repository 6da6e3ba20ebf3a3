"""Kiro, by its documentation."""

from __future__ import annotations

import os

from pmb_lsp.agents.hooks.dialects.base import Dialect
from pmb_lsp.agents.hooks.dialects.payloads import number_in, paths_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Kiro(Dialect):
    agent = "kiro"
    moments = {**Dialect.moments, "AgentSpawn": "start"}
    heard = ("SessionStart", "AgentSpawn", "UserPromptSubmit")
    tools = {
        "execute_bash": "command",
        "shell": "command",
        "fs_read": "read",
        "read": "read",
        "read_file": "read",
        "fs_write": "edit",
        "fs_append": "edit",
        "str_replace": "edit",
        "write": "edit",
        "web_fetch": "web",
        "web_search": "web",
    }
    memory_prefix = "@pmb/"

    def __init__(self, payload: dict[str, Any]) -> None:
        super().__init__(payload)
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
