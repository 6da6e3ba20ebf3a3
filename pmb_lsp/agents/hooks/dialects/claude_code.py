"""Claude Code."""

from __future__ import annotations

import os
import re

from pmb_lsp.agents.hooks.dialects.base import Dialect
from pmb_lsp.agents.hooks.dialects.notices import digest_of, lines_with
from pmb_lsp.agents.hooks.dialects.payloads import as_object, end_of_file, number_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from pmb_lsp.agents.hooks.dialects.base import Meaning
    from pmb_lsp.contract.events import Speaker

_TRANSCRIPT_TAIL_BYTES = 1024 * 1024
_ENDLESS_TASKS = ("shell", "monitor")  # such as a development server: no turn waits for these
_SIGNS_OF_NO_END = (
    "is_interrupt",
    "tool_response.interrupted",
    "tool_input.run_in_background",
    "tool_response.backgroundTaskId",  # also after a timeout
)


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

    def project(self, folder: str) -> str:
        project = os.path.realpath(os.environ.get("CLAUDE_PROJECT_DIR") or folder)
        return project if folder.startswith(project + os.sep) else folder

    def meaning(self) -> Meaning | None:
        if self.name == "SessionStart" and self.text("source") == "startup":
            return "start", {"scheduled": self._scheduled()}
        return super().meaning()

    def speaker(self, prompt: str) -> Speaker | None:
        """Finds what was scheduled since the last stop: by another session, or before an interruption."""
        transcript = end_of_file(self.text("transcript_path"), _TRANSCRIPT_TAIL_BYTES)
        authors = (as_object(line).get("type") for line in lines_with(transcript, "prompt", prompt))
        return "agent" if "assistant" in authors or digest_of(prompt) in self._scheduled() else None

    def stop(self) -> dict[str, Any]:
        kinds = (as_object(task).get("type") for task in self.get("background_tasks") or ())
        waiting = any(kind not in _ENDLESS_TASKS for kind in kinds)
        return super().stop() | {"waiting": waiting, "scheduled": self._scheduled()}

    def _scheduled(self) -> list[str]:
        """A stop lists the session's own. Those that outlast it are in a file, until they last fire."""
        project = os.environ.get("CLAUDE_PROJECT_DIR") or self.text("cwd")
        lasting = as_object(end_of_file(os.path.join(project, ".claude", "scheduled_tasks.json"))).get(
            "tasks"
        )
        lists = (each for each in (self.get("session_crons"), lasting) if isinstance(each, list))
        return [digest_of(str(as_object(task).get("prompt"))) for tasks in lists for task in tasks]

    def paths(self) -> list[str]:
        return [] if self.name == "PostToolUseFailure" else super().paths()

    def command_line(self) -> str:
        """After `cd api && pytest` has succeeded, `cwd` is already `api`: the `cd` must not count again."""
        line = super().command_line()
        moved = re.match(r"""\s*cd\s+(["']?)([\w.][\w./ -]*?)\1\s*(?:&&|;|\n)\s*""", line)
        stayed = self.name != "PostToolUse" or self.is_subagent() or self._is_cut_short()
        if not moved or stayed or "cwd was reset" in self.text("tool_response.stderr"):
            return line
        folder = os.path.normpath(moved[2])
        is_there = folder.startswith("..") or self.text("cwd").endswith(os.sep + folder)
        return line[moved.end() :] if is_there else line

    def command(self) -> dict[str, Any]:
        if self.name == "PostToolUseFailure":
            error = self.text("error")
            exit_code = number_in(r"\AExit code (\d+)", error)  # none if it was refused, or never started
            output = error if exit_code is None else error.partition("\n")[2]
            finished = exit_code is not None and not output.startswith("Command timed out")
        else:
            # Only this form of result means a success: other agents send the same event for a failure.
            is_success = isinstance(self.get("tool_response.stdout"), str)
            # Some failing codes count as a success here, such as grep's for no match.
            exit_code = 0 if is_success and not self.get("tool_response.returnCodeInterpretation") else None
            finished = True
            # Of a long output the payload has only the start, and a runner's summary is at the end.
            stdout = end_of_file(self.text("tool_response.persistedOutputPath"))
            stdout = stdout or self.text("tool_response.stdout", "tool_response")
            output = "\n".join(filter(None, [stdout, self.text("tool_response.stderr")]))
        details = self.ran(exit_code, output, finished=finished and not self._is_cut_short())
        if isinstance(milliseconds := self.get("duration_ms"), int | float):
            details["seconds"] = milliseconds / 1000
        return details

    def _is_cut_short(self) -> bool:
        return any(map(self.get, _SIGNS_OF_NO_END))
