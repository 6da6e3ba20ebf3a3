"""Codex."""

from __future__ import annotations

import os

from pmb_lsp.agents.hooks.dialects.base import Dialect
from pmb_lsp.agents.hooks.dialects.payloads import as_object, end_of_file, number_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# A command's record is among the last, but holds up to a megabyte of output.
_TRANSCRIPT_TAIL_BYTES = 4 * 1024 * 1024


class Codex(Dialect):
    agent = "codex"
    room = 3_200  # it cuts at 10,000 bytes, and a character of Chinese takes three
    tools = {"Bash": "command", "apply_patch": "edit"}

    def project(self, folder: str) -> str:
        """A command's `cwd` is wherever the agent chose to run it."""
        if self.tool() != "Bash" or not os.path.isfile(path := self.text("transcript_path")):
            return folder
        with open(path, encoding="utf-8", errors="replace") as transcript:
            return str(_payload_of(transcript.readline()).get("cwd") or folder)

    def paths(self) -> list[str]:
        failed = number_in(r"\AExit code: (\d+)", self.text("tool_response"))
        return [] if failed else super().paths()

    def command(self) -> dict[str, Any]:
        """The payload has no exit code, and of a command that was polled only the last output."""
        record = self._record()
        output = record.get("aggregated_output") or self.text("tool_response")
        return self.ran(record.get("exit_code"), output)

    def _record(self) -> dict[str, Any]:
        call = self.text("tool_use_id")
        for line in reversed(end_of_file(self.text("transcript_path"), _TRANSCRIPT_TAIL_BYTES).split("\n")):
            if '"CommandExecution"' in line and call in line:
                item = as_object(_payload_of(line).get("item"))
                if item.get("type") == "CommandExecution" and item.get("id") == call:
                    return item
        return {}


def _payload_of(line: str) -> dict[str, Any]:
    return as_object(as_object(line).get("payload"))
