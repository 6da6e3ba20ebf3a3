"""What `setup` and an editor's first start offer to connect."""

from collections.abc import Sequence

from pmb_lsp.agents.wiring.connecting import missing_roles
from pmb_lsp.agents.wiring.table import AGENTS, Agent
from pmb_lsp.workspace.checkout import Checkout


def installed_agents() -> list[Agent]:
    return [agent for agent in AGENTS.values() if agent.is_installed]


def unconnected_agents(checkout: Checkout, has_tools: object = None) -> list[Agent]:
    """`has_tools` names an agent that gets the MCP server from an editor's extension."""
    return [
        agent
        for agent in installed_agents()
        if missing_roles(agent, checkout) - ({"tools"} if agent.name == has_tools else set())
    ]


def titles(agents: Sequence[Agent]) -> str:
    *others, last = (agent.title for agent in agents)
    return f"{', '.join(others)} and {last}" if others else last


def reach(user: bool) -> str:
    return "for all your projects" if user else "in this project"
