"""Codex."""

from __future__ import annotations

import os

from pmb_lsp.agents.hooks.dialects.base import Dialect, as_object, number_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# A command's record is among the last, but holds up to a megabyte of output.
_TRANSCRIPT_TAIL_BYTES = 8 * 1024 * 1024


class Codex(Dialect):
    agent = "codex"
    room = 3_200  # it cuts at 10,000 bytes, and a character of Chinese takes three
    tools = {"Bash": "command", "apply_patch": "edit"}

    def paths(self) -> list[str]:
        failed = number_in(r"\AExit code: (\d+)", self.text("tool_response"))
        return [] if failed else super().paths()

    def command(self) -> dict[str, Any]:
        """The payload has neither the exit code nor the folder. The transcript has both."""
        record = self._record()
        folder = _from_uri(str(record.get("cwd") or ""))
        return self.ran(record.get("exit_code"), self.text("tool_response"), folder=folder)

    def _record(self) -> dict[str, Any]:
        call = self.text("tool_use_id")
        try:
            with open(self.text("transcript_path"), "rb") as transcript:
                transcript.seek(max(0, os.fstat(transcript.fileno()).st_size - _TRANSCRIPT_TAIL_BYTES))
                lines = [
                    line for line in transcript if b'"CommandExecution"' in line and call.encode() in line
                ]
        except OSError:  # a conversation may keep no transcript
            return {}
        for line in reversed(lines):
            item = as_object(as_object(as_object(line.decode(errors="replace")).get("payload")).get("item"))
            if item.get("type") == "CommandExecution" and item.get("id") == call:
                return item
        return {}


def _from_uri(uri: str) -> str:
    path = uri.removeprefix("file:///" if os.name == "nt" else "file://")
    if "%" in path:
        from urllib.parse import unquote

        path = unquote(path)
    return path if os.path.isdir(path) else ""
