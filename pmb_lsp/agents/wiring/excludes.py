"""Keeps the files that we create out of `git status`, through the ignore list that is never committed."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from pmb_lsp.agents.wiring.edits import Edits
from pmb_lsp.agents.wiring.invocation import SHARED
from pmb_lsp.agents.wiring.parts import Block
from pmb_lsp.agents.wiring.sites import Site, naming
from pmb_lsp.agents.wiring.table import Agent, Place
from pmb_lsp.workspace.checkout import Checkout, exclude_file


def hide_new_files(edits: Edits, agent: Agent, checkout: Checkout, sites: list[Site]) -> list[Place]:
    """Gives the places that it has hidden now."""
    if not (file := exclude_file(checkout)):
        return []
    places = list(_new_files(sites))
    if patterns := [*_patterns(edits, agent, file), *(f"/{place.path}" for place in places)]:
        edits.add(file, _block(agent, dict.fromkeys(patterns)), SHARED)
    return places


def unhide(edits: Edits, agent: Agent, checkout: Checkout) -> None:
    if file := exclude_file(checkout):
        edits.remove(file, _block(agent))


def hidden_places(agents: Iterable[Agent], checkout: Checkout) -> list[Place]:
    edits, file = Edits(), exclude_file(checkout)
    return [
        place
        for agent in agents
        for place in agent.project
        if file and f"/{place.path}" in _patterns(edits, agent, file)
    ]


def _new_files(sites: list[Site]) -> Iterator[Place]:
    """Those that are ours to hide: not one that the user has yet to commit, nor their rules."""
    uncommitted = {site.place for site in sites if site.path.exists() and not site.is_tracked}
    for site in sites:
        is_new = not (site.path.exists() or site.place in uncommitted or isinstance(site.place.part, Block))
        if is_new or (site.place.private and not site.is_tracked):
            yield site.place


def _patterns(edits: Edits, agent: Agent, file: Path) -> list[str]:
    text = edits.text_of(file)
    with naming(file):
        return _block(agent).lines_in(text)


def _block(agent: Agent, patterns: Iterable[str] = ()) -> Block:
    return Block("\n".join(patterns), f"# pmb-lsp:begin {agent.name}", f"# pmb-lsp:end {agent.name}")
