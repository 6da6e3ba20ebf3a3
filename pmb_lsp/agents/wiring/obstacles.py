"""What in an agent's own state makes it pass over correct wiring without a word."""

import json

from pmb_lsp.agents.wiring import jsonc
from pmb_lsp.agents.wiring.parts import SERVER_NAME, is_our_server
from pmb_lsp.agents.wiring.sites import Site, wired_sites
from pmb_lsp.agents.wiring.table import Agent
from pmb_lsp.domain.errors import PmbError
from pmb_lsp.workspace.checkout import Checkout


def obstacle(agent: Agent, checkout: Checkout) -> str | None:
    look = {"claude-code": _hidden_from_claude, "codex": _untrusted_by_codex}.get(agent.name)
    try:
        return look(agent, Site(agent.user[0], None), checkout) if look else None
    except PmbError:  # `doctor` reports an unreadable file by itself
        return None


def _hidden_from_claude(_: Agent, state: Site, checkout: Checkout) -> str | None:
    """`claude mcp add` keeps a server for one project in the user's file, and that one wins over ours."""
    entry = jsonc.get(state.text, ("projects", checkout.repository.as_posix(), "mcpServers", SERVER_NAME))
    if entry is None or is_our_server(entry):
        return None
    return (
        f'{state.path} has another MCP server named "{SERVER_NAME}" for this project, which hides pmb-lsp. '
        f"`claude mcp remove {SERVER_NAME} --scope local` removes it."
    )


def _untrusted_by_codex(codex: Agent, state: Site, checkout: Checkout) -> str | None:
    """Codex skips a hook until the user's settings name the hook's file as trusted."""
    main = Checkout(checkout.repository, checkout.repository)  # whose hooks it reads in every worktree
    for site in (*wired_sites(codex, main), *wired_sites(codex, None)):
        spellings = (str(site.path), json.dumps(str(site.path), ensure_ascii=False)[1:-1])
        if site.place.part.role == "hooks" and not any(f"{each}:" in state.text for each in spellings):
            return codex.project_step if site.checkout else codex.user_step
    return None
