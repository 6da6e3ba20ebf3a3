"""VS Code's Local agent, by its documentation. Its newer agent sends what Copilot CLI does."""

from __future__ import annotations

import sys

from pmb_lsp.agents.agent import XDG_OR_APPDATA, Agent
from pmb_lsp.agents.dialect import SESSION, Attempts, Dialect, Subscription
from pmb_lsp.agents.payloads import is_from_copilot, number_in, paths_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path
    from typing import Any

    from pmb_lsp.agents.loading import Loading
    from pmb_lsp.agents.wiring.parts import ConfigFile

_HOME = f"{'~/Library/Application Support' if sys.platform == 'darwin' else XDG_OR_APPDATA}/Code/User"


class VsCodeDialect(Dialect):
    subscriptions = (*SESSION, Attempts("PreToolUse"), *map(Subscription, ("PostToolUse", "PreCompact")))
    moments = {**Dialect.moments, "PreCompact": "compacted"}
    fails_closed = ("PreToolUse",)  # in GitHub Copilot, which reads the same file
    command_tools = ("run_in_terminal",)
    read_tools = ("read_file",)
    edit_tools = (
        "create_file",
        "replace_string_in_file",
        "multi_replace_string_in_file",
        "insert_edit_into_file",
        "edit_notebook_file",
        "apply_patch",
        "editFiles",
    )
    web_tools = ("fetch_webpage",)
    memory_prefix = "mcp_pmb_"

    def refusing(self, reason: str) -> dict[str, Any]:
        fields = super().refusing(reason)
        is_stop = self.name not in self.before_tool
        return {"hookSpecificOutput": {"hookEventName": self.name, **fields}} if is_stop else fields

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


_OWN_TOOLS = (
    *VsCodeDialect.command_tools,
    *(tool for tool in VsCodeDialect.edit_tools if tool != "apply_patch"),  # Copilot has that one too
)


class VsCode(Agent):
    title = "VS Code"
    aliases = ("visual-studio-code",)
    shell_variables = ("COPILOT_AGENT",)
    rules_files = [
        ("AGENTS.md",),
        ("CLAUDE.md",),
        (".github/copilot-instructions.md",),
        (".github/instructions/",),
    ]
    addressed_as = ("Copilot", "GitHub Copilot")
    dialect = VsCodeDialect
    programs = ("code",)
    folders = (_HOME,)
    project_step = 'In VS Code, trust this workspace, and the MCP server "pmb" if it asks.'
    has_extension = True

    def sender(self, payload: dict[str, Any]) -> str:
        is_own_tool = payload.get("tool_name") in _OWN_TOOLS  # it does not always name its transcript
        return "copilot" if is_from_copilot(payload) and not is_own_tool else self.name

    def loading(self, root: Path) -> Loading:
        from pmb_lsp.agents.loading import Loading

        suffixes = {".github/instructions/": ".instructions.md"}
        return Loading(self.rules_files, suffixes=suffixes, needs_front_matter=True)

    def config_files(self, user: bool) -> list[ConfigFile]:
        from pmb_lsp.agents.wiring.parts import ConfigFile, Hooks, Server, command_hook, editor_server

        hooks = Hooks.of(self, command_hook)
        return [
            ConfigFile(Server("servers", editor_server), f"{_HOME if user else '.vscode'}/mcp.json"),
            ConfigFile(hooks, f"{'~/.copilot' if user else '.github'}/hooks/pmb-lsp.json"),
        ]
