"""Zed's own agent. It has no hooks, so a rule tells it to call the tools."""

from __future__ import annotations

from pmb_lsp.agents.agent import XDG_OR_APPDATA, Agent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pmb_lsp.agents.wiring.parts import ConfigFile

_HOME = f"{XDG_OR_APPDATA}/zed"
_BEFORE_AGENTS_MD = (
    *(".rules", ".cursorrules", ".windsurfrules", ".clinerules"),
    *(".github/copilot-instructions.md", "AGENT.md"),
)
_AFTER_AGENTS_MD = ("CLAUDE.md", "GEMINI.md")


class Zed(Agent):
    title = "Zed"
    rules_files = [(*_BEFORE_AGENTS_MD, "AGENTS.md", *_AFTER_AGENTS_MD)]
    programs = ("zed", "zeditor")
    folders = (_HOME,)
    user_step = (
        "Zed may start an MCP server in the folder that it was launched from, so launch it in the project. "
        "Its pmb-lsp extension has no such limit."
    )
    project_step = f"Trust this worktree in Zed. {user_step}"
    has_extension = True

    def config_files(self, user: bool) -> list[ConfigFile]:
        from pmb_lsp.agents.wiring.parts import RULES, Block, ConfigFile, Server

        server, rules = Server("context_servers"), Block(RULES)
        if user:
            return [ConfigFile(server, f"{_HOME}/settings.json"), ConfigFile(rules, f"{_HOME}/AGENTS.md")]
        return [
            ConfigFile(server, ".zed/settings.json"),
            # A new file anywhere earlier in Zed's order would hide the others, now or once they are written.
            ConfigFile(rules, "AGENTS.md", before=_BEFORE_AGENTS_MD, after=_AFTER_AGENTS_MD),
        ]
