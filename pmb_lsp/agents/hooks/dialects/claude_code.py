"""Claude Code."""

from __future__ import annotations

import os
import re

from pmb_lsp.agents.hooks.dialects.base import Dialect, number_in
from pmb_lsp.workspace.places import git_roots

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class ClaudeCode(Dialect):
    agent = "claude-code"
    after_tool = ("PostToolUse", "PostToolUseFailure")
    heard = (*Dialect.heard, "PostToolUseFailure")
    tools = {
        "Bash": "command",
        "PowerShell": "command",
        "Read": "read",
        "Edit": "edit",
        "MultiEdit": "edit",
        "Write": "edit",
        "NotebookEdit": "edit",
        "WebFetch": "web",
        "WebSearch": "web",
    }

    def workspace(self) -> str:
        """`cwd` follows the agent's shell, perhaps into a submodule, and the conversation stays behind."""
        folder = os.path.realpath(super().workspace())
        project = os.path.realpath(os.environ.get("CLAUDE_PROJECT_DIR") or folder)
        if not folder.startswith(project + os.sep):
            return folder
        inner, outer = git_roots(folder), git_roots(project)
        return folder if inner and outer and inner[1] == outer[1] else project

    def prompt(self) -> str:
        """The end of a background task begins a turn too, in words that are not the person's."""
        return "" if (prompt := super().prompt()).lstrip().startswith("<task-notification>") else prompt

    def paths(self) -> list[str]:
        return [] if self.name == "PostToolUseFailure" else super().paths()

    def command(self) -> dict[str, Any]:
        if self.name == "PostToolUseFailure":
            error = self.text("error")
            exit_code = number_in(r"\AExit code (\d+)", error)
            output = error if exit_code is None else error.partition("\n")[2]
            # Without a code it was refused, or never started.
            cut_short = (
                exit_code is None or self.get("is_interrupt") or output.startswith("Command timed out")
            )
        else:
            # Some failing codes count as a success here, such as grep's for no match.
            exit_code = None if self.get("tool_response.returnCodeInterpretation") else 0
            streams = (self.text("tool_response.stdout", "tool_response"), self.text("tool_response.stderr"))
            output = "\n".join(filter(None, streams))
            signs = (
                "tool_input.run_in_background",
                "tool_response.backgroundTaskId",
                "tool_response.interrupted",
            )
            cut_short = any(map(self.get, signs))
        details = self.ran(exit_code, output, finished=not cut_short, folder=self._starting_folder())
        if isinstance(milliseconds := self.get("duration_ms"), int | float):
            details["seconds"] = milliseconds / 1000
        return details

    def _starting_folder(self) -> str:
        """After `cd api && pytest`, `cwd` is already `api`."""
        moved = re.match(r"""\s*cd\s+["']?([\w.][\w./ -]*?)["']?\s*(?:&&|;|\n)""", self.command_line())
        cwd = self.text("cwd")
        if moved and not os.path.isdir(os.path.join(cwd, moved[1])):
            return cwd.removesuffix(os.sep + os.path.normpath(moved[1]))
        return ""
