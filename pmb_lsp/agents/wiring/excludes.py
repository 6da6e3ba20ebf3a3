"""Keeps the files that we create out of `git status`, through the ignore list that is never committed."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from pmb_lsp.agents.agent import Agent
from pmb_lsp.agents.wiring.edits import Edits
from pmb_lsp.agents.wiring.invocation import SHARED
from pmb_lsp.agents.wiring.parts import Block, ConfigFile
from pmb_lsp.agents.wiring.sites import Site, naming
from pmb_lsp.workspace.checkout import Checkout, exclude_file


def hide_new_files(edits: Edits, agent: Agent, checkout: Checkout, sites: list[Site]) -> list[ConfigFile]:
    """Returns the files that it has hidden now."""
    if not (file := exclude_file(checkout)):
        return []
    configs = list(_new_files(sites))
    if patterns := [*_patterns(edits, agent, file), *(f"/{config.path}" for config in configs)]:
        edits.add(file, _block(agent, dict.fromkeys(patterns)), SHARED)
    return configs


def unhide(edits: Edits, agent: Agent, checkout: Checkout) -> None:
    if file := exclude_file(checkout):
        edits.remove(file, _block(agent))


def hidden_files(agents: Iterable[Agent], checkout: Checkout) -> list[ConfigFile]:
    edits, file = Edits(), exclude_file(checkout)
    return [
        config
        for agent in agents
        for config in agent.config_files(user=False)
        if file and f"/{config.path}" in _patterns(edits, agent, file)
    ]


def _new_files(sites: list[Site]) -> Iterator[ConfigFile]:
    """Those that are ours to hide: not one that the user has yet to commit, nor their rules."""
    uncommitted = {site.config.path for site in sites if site.path.exists() and not site.is_tracked}
    for site in sites:
        is_new = not (
            site.path.exists() or site.config.path in uncommitted or isinstance(site.config.part, Block)
        )
        if is_new or (site.config.private and not site.is_tracked):
            yield site.config


def _patterns(edits: Edits, agent: Agent, file: Path) -> list[str]:
    text = edits.text_of(file)
    with naming(file):
        return _block(agent).lines_in(text)


def _block(agent: Agent, patterns: Iterable[str] = ()) -> Block:
    return Block("\n".join(patterns), f"# pmb-lsp:begin {agent.name}", f"# pmb-lsp:end {agent.name}")
