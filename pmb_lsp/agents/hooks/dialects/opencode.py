"""opencode, whose plugin (opencode.js) sends its handlers' arguments."""

from __future__ import annotations

from pmb_lsp.agents.hooks.dialects.base import Dialect
from pmb_lsp.agents.hooks.dialects.payloads import as_object, end_of_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from pmb_lsp.contract.events import EventKind, Speaker


class Opencode(Dialect):
    agent = "opencode"
    moments = {
        "event:session.created": "start",
        "event:session.compacted": "compacted",
        "chat.message": "prompt",
        "event:session.idle": "stop",
        "event:session.deleted": "end",
    }
    before_tool = ("tool.execute.before",)
    after_tool = ("tool.execute.after",)
    heard = ("chat.message", "tool.execute.after")
    tools = {
        "bash": "command",
        "read": "read",
        "edit": "edit",
        "multiedit": "edit",
        "write": "edit",
        "apply_patch": "edit",
        "webfetch": "web",
        "websearch": "web",
    }
    memory_prefix = "pmb_"
    probed = "chat.message"

    def conversation(self) -> str:
        return self.text("root_session", "input.sessionID", "event.properties.sessionID")

    def turn(self) -> str:
        return self.text("output.message.id")

    def is_subagent(self) -> bool:
        return bool(self.text("root_session"))

    def occasion(self, kind: EventKind) -> str:
        # Some providers number their tool calls anew in each reply, so the plugin gives each an id.
        return self.text("event.id", "output.message.id", "call", "input.callID") or super().occasion(kind)

    def prompt(self) -> str:
        parts = map(as_object, self.get("output.parts") or ())
        prompt = "\n".join(part["text"] for part in parts if part.get("text") and not part.get("synthetic"))
        # `opencode run` puts quotes around a prompt, and escapes those inside it.
        inside = prompt[1:-1]
        if prompt == f'"{inside}"' and '"' not in inside.replace('\\"', ""):
            return inside.replace('\\"', '"')
        return prompt

    def speaker(self, prompt: str) -> Speaker | None:
        """Its own messages, such as a background task's result, have only synthetic parts."""
        return None if prompt else "agent"

    def tool(self) -> str:
        return self.text("input.tool")

    def arguments(self) -> dict[str, Any]:
        return as_object(self.get("input.args"))

    def command(self) -> dict[str, Any]:
        exit_code = self.get("output.metadata.exit")  # null after a timeout or an abort
        folder = self.get("input.args.workdir")
        output = end_of_file(self.text("output.metadata.outputPath")) or self.text("output.output")
        return self.ran(exit_code, output, finished=exit_code is not None, folder=folder)
