"""Continue. It has no hooks, so a rule tells it to call the tools."""

from __future__ import annotations

from pmb_lsp.agents.agent import Agent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pmb_lsp.agents.wiring.parts import ConfigFile

_HOME = "${CONTINUE_GLOBAL_DIR:-~/.continue}"


class Continue(Agent):
    title = "Continue"
    rules_files = [(".continue/rules/",)]
    programs = ("cn",)
    folders = (_HOME,)
    project_step = user_step = "Continue offers MCP tools in agent mode only."

    def config_files(self, user: bool) -> list[ConfigFile]:
        from pmb_lsp.agents.wiring.parts import ConfigFile, Server, own_rules_file

        folder = _HOME if user else ".continue"
        return [
            ConfigFile(Server("mcpServers"), f"{folder}/mcpServers/pmb-lsp.json"),
            ConfigFile(own_rules_file("alwaysApply: true"), f"{folder}/rules/pmb-lsp.md"),
        ]
