"""Gemini CLI."""

from __future__ import annotations

import os
import re

from pmb_lsp.agents.hooks.dialects.base import Dialect, own_words
from pmb_lsp.agents.hooks.dialects.notices import digest_of, lines_with
from pmb_lsp.agents.hooks.dialects.payloads import end_of_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from pmb_lsp.agents.hooks.dialects.base import Meaning
    from pmb_lsp.contract.events import Speaker

# What follows a command's output. Only the very end counts: the output may hold such lines too.
_ENDING = (
    r"(?:\nExit Code: (?P<code>-?\d+))?(?P<cut_short>\nSignal: .*)?(?:\nBackground PIDs: .*)?"
    r"\nProcess Group PGID: \d+\Z"
)
_ENDING_LENGTH = 1_000


class Gemini(Dialect):
    agent = "gemini-cli"
    moments = {
        "SessionStart": "start",
        "BeforeAgent": "prompt",
        "AfterAgent": "stop",
        "SessionEnd": "end",
    }
    before_tool = ("BeforeTool",)
    after_tool = ("AfterTool",)
    heard = ("SessionStart", "BeforeAgent", "AfterTool")
    tools = {
        "run_shell_command": "command",
        "read_file": "read",
        "replace": "edit",
        "write_file": "edit",
        "web_fetch": "web",
        "google_web_search": "web",
    }
    memory_prefix = "mcp_pmb_"
    probed = "BeforeAgent"

    def meaning(self) -> Meaning | None:
        # With `auto` it fires before every request, whether or not anything is compressed.
        if self.name == "PreCompress" and self.text("trigger") == "manual":
            return "compacted", {}
        return super().meaning()

    def prompt(self) -> str:
        return re.sub(r"(?s)<hook_context>.*?(?:</hook_context>|\Z)", "", super().prompt())

    def speaker(self, prompt: str) -> Speaker | None:
        """The reason of a hook that refuses a stop comes as a prompt. Only what is typed is also logged."""
        chats = os.path.dirname(self.text("transcript_path"))
        typed = end_of_file(os.path.join(os.path.dirname(chats), "logs.json"))
        return None if lines_with(typed, "message", prompt) else "unsure"

    def stop(self) -> dict[str, Any]:
        """`stop_hook_active` is lost at the first tool call, but `prompt` stays the person's."""
        prompt = own_words(self.prompt())
        return super().stop() | ({"answers": digest_of(prompt)} if prompt else {})

    def paths(self) -> list[str]:
        return [] if self.get("tool_response.error") else super().paths()

    def command(self) -> dict[str, Any]:
        told = self.text("tool_response.llmContent")
        told = told.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
        folder = self.get("tool_input.dir_path")
        ending = re.compile(_ENDING).search(told, max(0, len(told) - _ENDING_LENGTH))
        if not ending or not told.startswith("Output: "):  # cancelled, timed out, or in the background
            return self.ran(None, told, finished=False, folder=folder)
        output = told[len("Output: ") : ending.start()]
        finished = not (ending["cut_short"] or self.get("tool_response.error"))
        exit_code = int(ending["code"] or 0)
        return self.ran(exit_code, "" if output == "(empty)" else output, finished=finished, folder=folder)
