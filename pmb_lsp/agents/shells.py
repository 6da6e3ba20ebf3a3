"""Tells an agent's shell from a person's."""

from collections.abc import Mapping

from pmb_lsp.agents import all_agents
from pmb_lsp.domain.author import PERSON, agent

# Agents that are known only by a variable in their shells.
_OTHERS = {
    "CLINE_ACTIVE": "cline",
    "GOOSE_TERMINAL": "goose",
    "AUGMENT_AGENT": "augment",
    "ANTIGRAVITY_AGENT": "antigravity",
}
_MARKERS = {name: each.author for each in all_agents().values() for name in each.shell_variables} | _OTHERS


def author_of_shell(environment: Mapping[str, str]) -> str:
    for variable, name in _MARKERS.items():
        if environment.get(variable):
            return agent(name)
    return agent(environment["AI_AGENT"]) if environment.get("AI_AGENT") else PERSON


def could_be_same_agent(first: str, second: str) -> bool:
    """An agent may have one name over MCP and another in a shell, so only known names tell two apart."""
    return first == second or not {first, second} <= set(map(agent, _MARKERS.values()))
