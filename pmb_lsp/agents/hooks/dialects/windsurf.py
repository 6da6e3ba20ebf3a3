"""Windsurf's two agents, Cascade and Devin Local, by their documentation."""

from __future__ import annotations

import os

from pmb_lsp.agents.hooks.dialects.base import Dialect
from pmb_lsp.agents.hooks.dialects.payloads import as_object

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from pmb_lsp.agents.hooks.dialects.base import Meaning


class Windsurf(Dialect):
    """Cascade names an action where Devin names an event and a tool, and never hears a reply."""

    agent = "windsurf"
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
    tools = {
        "exec": "command",
        "read": "read",
        "edit": "edit",
        "write": "edit",
        "apply_patch": "edit",
        "webfetch": "web",
    }

    def __init__(self, payload: dict[str, Any]) -> None:
        super().__init__(payload)
        self.name = self.text("agent_action_name") or self.name

    def workspace(self) -> str:
        return os.environ.get("DEVIN_PROJECT_DIR") or super().workspace()

    def conversation(self) -> str:
        return self.text("trajectory_id", "session_id")

    def turn(self) -> str:
        return self.text("execution_id", "prompt_id")

    def meaning(self) -> Meaning | None:
        if self.name == "pre_mcp_tool_use" and self.text("tool_info.mcp_server_name") == "pmb":
            return "memory_call", {"tool": self.text("tool_info.mcp_tool_name")}
        return super().meaning()

    def prompt(self) -> str:
        return self.text("tool_info.user_prompt", "prompt")

    def arguments(self) -> dict[str, Any]:
        return as_object(self.get("tool_info")) or super().arguments()

    def command_line(self) -> str:
        return self.text("tool_info.command_line", "tool_input.command")

    def command(self) -> dict[str, Any]:
        """Neither tells the exit code, and Cascade not the output either."""
        return self.ran(None, self.get("tool_response.output"), folder=self.get("tool_info.cwd"))
