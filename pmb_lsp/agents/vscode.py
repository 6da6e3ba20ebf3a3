"""VS Code's own agent, by its documentation."""

from __future__ import annotations

import sys

from pmb_lsp.agents.agent import XDG_OR_APPDATA, Agent
from pmb_lsp.agents.dialect import SESSION, Dialect, Subscription, number_in, paths_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from pmb_lsp.agents.wiring.parts import ConfigFile

_HOME = f"{'~/Library/Application Support' if sys.platform == 'darwin' else XDG_OR_APPDATA}/Code/User"


class VsCodeDialect(Dialect):
    subscriptions = (*SESSION, *map(Subscription, ("PreToolUse", "PostToolUse", "PreCompact")))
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


class VsCode(Agent):
    title = "VS Code"
    aliases = ("visual-studio-code", "copilot")
    commit_address = r"(?:\d+\+)?copilot@(?:users\.noreply\.)?github\.com"
    rules_files = [
        ("AGENTS.md",),
        ("CLAUDE.md",),
        (".github/copilot-instructions.md",),
        (".github/instructions/",),
    ]
    dialect = VsCodeDialect
    programs = ("code",)
    folders = (_HOME,)
    project_step = 'In VS Code, trust this workspace, and the MCP server "pmb" if it asks.'
    has_extension = True

    def config_files(self, user: bool) -> list[ConfigFile]:
        from pmb_lsp.agents.wiring.parts import ConfigFile, Hooks, Server, command_hook, editor_server

        hooks = Hooks(self.name, self.dialect.subscriptions, command_hook)
        return [
            ConfigFile(Server("servers", editor_server), f"{_HOME if user else '.vscode'}/mcp.json"),
            ConfigFile(hooks, f"{'~/.copilot' if user else '.github'}/hooks/pmb-lsp.json"),
        ]
