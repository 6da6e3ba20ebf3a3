"""VS Code's own agent, by its documentation."""

from __future__ import annotations

from pmb_lsp.agents.hooks.dialects.base import Dialect
from pmb_lsp.agents.hooks.dialects.payloads import number_in, paths_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class VsCode(Dialect):
    agent = "vscode"
    moments = {**Dialect.moments, "PreCompact": "compacted"}
    tools = {
        "run_in_terminal": "command",
        "read_file": "read",
        "create_file": "edit",
        "replace_string_in_file": "edit",
        "multi_replace_string_in_file": "edit",
        "insert_edit_into_file": "edit",
        "edit_notebook_file": "edit",
        "apply_patch": "edit",
        "editFiles": "edit",
        "fetch_webpage": "web",
    }
    memory_prefix = "mcp_pmb_"

    def paths(self) -> list[str]:
        arguments = self.arguments()
        several = [path for each in arguments.get("replacements", ()) for path in paths_in(each)]
        return list(dict.fromkeys(several or map(str, arguments.get("files", ())))) or super().paths()

    def command(self) -> dict[str, Any]:
        """No field has the exit code, and a text that names none does not prove a success."""
        output, arguments = self.text("tool_response"), self.arguments()
        exit_code = number_in(r"Command exited with code ([1-9]\d*)\s*\Z", output[-100:])
        in_background = arguments.get("isBackground") or arguments.get("mode") == "async"
        return self.ran(exit_code, output, finished=not in_background)
