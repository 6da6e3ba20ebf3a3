"""Every agent that can be connected: its files, and what goes into each. To add one, add a row."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from pmb_lsp.agents.wiring import shapes
from pmb_lsp.agents.wiring.parts import Block, Hooks, OwnFile, Part, Server


@dataclass(frozen=True, slots=True)
class Place:
    part: Part
    path: str  # from the checkout's root; or, for the user, from a folder that `_FOLDERS` names
    before: tuple[str, ...] = ()  # of `before`, `path` and `after`, the first that exists is used
    after: tuple[str, ...] = ()
    private: bool = False  # by the agent's custom, it is never committed
    plain: bool = False  # the agent ignores the file if it has a comment
    unmarked: bool = False  # ...or a byte order mark

    @property
    def candidates(self) -> tuple[str, ...]:
        return (*self.before, self.path, *self.after)


@dataclass(frozen=True, slots=True)
class Agent:
    name: str
    title: str
    programs: tuple[str, ...]
    folders: tuple[str, ...]  # any of these, or of the programs, shows that it is installed
    project: tuple[Place, ...]
    user: tuple[Place, ...]
    project_step: str = ""  # what only the user can do
    user_step: str = ""
    only_at_root: bool = False  # started in a subfolder, it does not read the project's files
    has_extension: bool = False  # of ours, which can offer the MCP server with no entry in a file

    @property
    def is_installed(self) -> bool:
        return any(map(shutil.which, self.programs)) or any(user_path(each).is_dir() for each in self.folders)


def _moved(variable: str, default: str = "") -> Path:
    return Path(os.environ.get(variable) or Path.home() / default).expanduser().absolute()


_FOLDERS: dict[str, Callable[[], Path]] = {
    "~": Path.home,
    "claude": lambda: _moved("CLAUDE_CONFIG_DIR", ".claude"),
    "claude-state": lambda: _moved("CLAUDE_CONFIG_DIR"),
    "codex": lambda: _moved("CODEX_HOME", ".codex"),
    "gemini": lambda: _moved("GEMINI_CLI_HOME") / ".gemini",
    "continue": lambda: _moved("CONTINUE_GLOBAL_DIR", ".continue"),
    "xdg": lambda: _moved("XDG_CONFIG_HOME", ".config"),
    "xdg-or-appdata": lambda: _moved("APPDATA") if os.name == "nt" else _FOLDERS["xdg"](),
    "native": lambda: platformdirs.user_config_path(roaming=True),
}


def user_path(path: str) -> Path:
    """Its first segment is a key of `_FOLDERS`."""
    folder, _, rest = path.partition("/")
    return _FOLDERS[folder]() / rest


_SERVER = Server("mcpServers", shapes.server)
_STDIO_SERVER = Server("mcpServers", shapes.stdio_server)
_CLAUDE_HOOKS = Hooks("claude-code", shapes.grouped_hook)
_CODEX_SERVER = Server("mcp_servers", shapes.codex_server, toml=True)
_CODEX_HOOKS = Hooks("codex", shapes.grouped_hook)
_GEMINI_HOOKS = Hooks("gemini", shapes.gemini_hook)
_OPENCODE_SERVER = Server("mcp", shapes.opencode_server, schema="https://opencode.ai/config.json")
_OPENCODE_PLUGIN = OwnFile("hooks", shapes.opencode_file)
_CURSOR_SERVER = Server("mcpServers", shapes.editor_server)
_CURSOR_HOOKS = Hooks("cursor", shapes.cursor_hook, version=1)
_VSCODE_SERVER = Server("servers", shapes.editor_server)
_VSCODE_HOOKS = Hooks("vscode", shapes.command_hook)
_ZED_SERVER = Server("context_servers", shapes.server)
_CASCADE_HOOKS = Hooks("windsurf", shapes.cascade_hook)
_CONTINUE_RULES = OwnFile("rules", shapes.rules_file("alwaysApply: true"))
_KIRO_HOOKS = OwnFile("hooks", shapes.kiro_file)
_RULES = Block(shapes.RULES)

_BEFORE_AGENTS_MD = (
    *(".rules", ".cursorrules", ".windsurfrules", ".clinerules"),
    *(".github/copilot-instructions.md", "AGENT.md"),
)
_ZED_STEP = (
    "Zed may start an MCP server in the folder that it was launched from, so launch it in the project. "
    "Its pmb-lsp extension has no such limit."
)

_ROWS = (
    Agent(
        "claude-code",
        "Claude Code",
        programs=("claude",),
        folders=("claude",),
        project=(
            Place(_STDIO_SERVER, ".mcp.json", plain=True),
            Place(_CLAUDE_HOOKS, ".claude/settings.local.json", private=True, plain=True),
        ),
        user=(
            Place(_STDIO_SERVER, "claude-state/.claude.json", plain=True),
            Place(_CLAUDE_HOOKS, "claude/settings.json", plain=True),
        ),
        project_step='When Claude Code next starts here, approve the MCP server "pmb".',
    ),
    Agent(
        "codex",
        "Codex",
        programs=("codex",),
        folders=("codex",),
        project=(
            Place(_CODEX_SERVER, ".codex/config.toml"),
            Place(_CODEX_HOOKS, ".codex/hooks.json", plain=True, unmarked=True),
        ),
        user=(
            Place(_CODEX_SERVER, "codex/config.toml"),
            Place(_CODEX_HOOKS, "codex/hooks.json", plain=True, unmarked=True),
        ),
        project_step="In Codex, trust this project, then the hooks in /hooks. Until then it skips them.",
        user_step="In Codex, trust the hooks in /hooks. Until then it skips them.",
    ),
    Agent(
        "gemini",
        "Gemini CLI",
        programs=("gemini",),
        folders=("gemini",),
        project=(Place(_SERVER, ".gemini/settings.json"), Place(_GEMINI_HOOKS, ".gemini/settings.json")),
        user=(Place(_SERVER, "gemini/settings.json"), Place(_GEMINI_HOOKS, "gemini/settings.json")),
        project_step=(
            "In Gemini CLI, trust this folder. It warns once about the new hooks. It reads them only when "
            "started in the project's root; for subfolders too, run `pmb-lsp connect gemini --user`."
        ),
        only_at_root=True,
    ),
    Agent(
        "opencode",
        "opencode",
        programs=("opencode",),
        folders=("xdg/opencode",),
        project=(
            Place(_OPENCODE_SERVER, "opencode.json", before=("opencode.jsonc",)),
            Place(_OPENCODE_PLUGIN, ".opencode/plugins/pmb-lsp.js"),
        ),
        user=(
            Place(_OPENCODE_SERVER, "xdg/opencode/opencode.json", before=("xdg/opencode/opencode.jsonc",)),
            Place(_OPENCODE_PLUGIN, "xdg/opencode/plugins/pmb-lsp.js"),
        ),
    ),
    Agent(
        "cursor",
        "Cursor",
        programs=("cursor", "cursor-agent"),
        folders=("~/.cursor",),
        project=(Place(_CURSOR_SERVER, ".cursor/mcp.json"), Place(_CURSOR_HOOKS, ".cursor/hooks.json")),
        user=(Place(_CURSOR_SERVER, "~/.cursor/mcp.json"), Place(_CURSOR_HOOKS, "~/.cursor/hooks.json")),
        project_step='In Cursor, trust this workspace, and turn on the MCP server "pmb" in its settings.',
    ),
    Agent(
        "vscode",
        "VS Code",
        programs=("code",),
        folders=("native/Code/User",),
        project=(
            Place(_VSCODE_SERVER, ".vscode/mcp.json"),
            Place(_VSCODE_HOOKS, ".github/hooks/pmb-lsp.json"),
        ),
        user=(
            Place(_VSCODE_SERVER, "native/Code/User/mcp.json"),
            Place(_VSCODE_HOOKS, "~/.copilot/hooks/pmb-lsp.json"),
        ),
        project_step='In VS Code, trust this workspace, and the MCP server "pmb" if it asks.',
        has_extension=True,
    ),
    Agent(
        "zed",
        "Zed",
        programs=("zed", "zeditor"),
        folders=("xdg-or-appdata/zed",),
        project=(
            Place(_ZED_SERVER, ".zed/settings.json"),
            # A new file anywhere earlier in Zed's order would hide the others, now or once they are written.
            Place(_RULES, "AGENTS.md", before=_BEFORE_AGENTS_MD, after=("CLAUDE.md", "GEMINI.md")),
        ),
        user=(
            Place(_ZED_SERVER, "xdg-or-appdata/zed/settings.json"),
            Place(_RULES, "xdg-or-appdata/zed/AGENTS.md"),
        ),
        project_step=f"Trust this worktree in Zed. {_ZED_STEP}",
        user_step=_ZED_STEP,
        has_extension=True,
    ),
    Agent(
        "windsurf",
        "Windsurf",
        programs=("windsurf", "devin"),
        folders=("~/.codeium/windsurf", "xdg-or-appdata/devin"),
        project=(
            Place(_SERVER, ".devin/mcp_config.json"),
            Place(Hooks("windsurf", shapes.grouped_hook, "devin", under=()), ".devin/hooks.v1.json"),
            Place(_CASCADE_HOOKS, ".windsurf/hooks.json"),
            # Cascade's hooks can only watch.
            Place(OwnFile("rules", shapes.rules_file("trigger: always_on")), ".windsurf/rules/pmb-lsp.md"),
        ),
        user=(
            Place(_SERVER, "xdg-or-appdata/devin/mcp_config.json"),
            Place(_SERVER, "~/.codeium/windsurf/mcp_config.json"),
            Place(Hooks("windsurf", shapes.grouped_hook, "devin"), "xdg-or-appdata/devin/config.json"),
            Place(_CASCADE_HOOKS, "~/.codeium/windsurf/hooks.json"),
        ),
        project_step="Cascade reads no project's MCP servers: for it, run `pmb-lsp connect windsurf --user`.",
    ),
    Agent(
        "continue",
        "Continue",
        programs=("cn",),
        folders=("continue",),
        project=(
            Place(_SERVER, ".continue/mcpServers/pmb-lsp.json"),
            Place(_CONTINUE_RULES, ".continue/rules/pmb-lsp.md"),
        ),
        user=(
            Place(_SERVER, "continue/mcpServers/pmb-lsp.json"),
            Place(_CONTINUE_RULES, "continue/rules/pmb-lsp.md"),
        ),
        project_step="Continue offers MCP tools in agent mode only.",
        user_step="Continue offers MCP tools in agent mode only.",
    ),
    Agent(
        "kiro",
        "Kiro",
        programs=("kiro", "kiro-cli"),
        folders=("~/.kiro",),
        project=(Place(_SERVER, ".kiro/settings/mcp.json"), Place(_KIRO_HOOKS, ".kiro/hooks/pmb-lsp.json")),
        user=(Place(_SERVER, "~/.kiro/settings/mcp.json"), Place(_KIRO_HOOKS, "~/.kiro/hooks/pmb-lsp.json")),
    ),
)
AGENTS = {agent.name: agent for agent in _ROWS}
