"""Continue. It has no hooks, so a rule tells it to call the tools."""

from __future__ import annotations

import os

from pmb_lsp.agents.agent import Agent, user_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pmb_lsp.agents.wiring.parts import ConfigFile
    from pmb_lsp.agents.wiring.sites import Site

_HOME = "${CONTINUE_GLOBAL_DIR:-~/.continue}"
# Its CLI takes servers from no other file. We never create it, as it would hide the CLI's default models.
_CLI_SETTINGS = f"{_HOME}/config.yaml"


class Continue(Agent):
    title = "Continue"
    rules_files = [(".continue/rules/",)]
    programs = ("cn",)
    folders = (_HOME,)
    project_step = user_step = "Continue offers MCP tools in agent mode only."

    def config_files(self, user: bool) -> list[ConfigFile]:
        from pmb_lsp.agents.wiring import yaml_lists
        from pmb_lsp.agents.wiring.parts import ConfigFile, Server, own_rules_file

        folder = _HOME if user else ".continue"
        for_cli = ConfigFile(Server("mcpServers", syntax=yaml_lists), _CLI_SETTINGS)
        return [
            *([for_cli] if user and os.path.isfile(user_path(_CLI_SETTINGS)) else []),
            ConfigFile(Server("mcpServers"), f"{folder}/mcpServers/pmb-lsp.json"),
            ConfigFile(own_rules_file("alwaysApply: true"), f"{folder}/rules/pmb-lsp.md"),
        ]

    def left_out(self, sites: list[Site]) -> str | None:
        from pmb_lsp.workspace.processes import find_program

        if not find_program("cn") or any(site.config.path == _CLI_SETTINGS for site in sites):
            return None
        file = user_path(_CLI_SETTINGS)
        first = "run" if os.path.isfile(file) else "once you have that file, run"
        return (
            f"Continue's CLI has no memory tools, since it takes MCP servers only from {file}: "
            f"{first} `pmb-lsp connect {self.name} --user`."
        )
