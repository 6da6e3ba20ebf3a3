"""Finds our entries in the agents' files, and proves that they fire.

A file decides only whether a probe runs. What it runs is always built here, as `connect` builds it.
"""

import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Literal, TypedDict

from pmb_lsp.agents.wiring import cautions
from pmb_lsp.agents.wiring.connecting import missing_roles
from pmb_lsp.agents.wiring.invocation import SHARED, Invocation, program_on_path
from pmb_lsp.agents.wiring.obstacles import obstacle
from pmb_lsp.agents.wiring.parts import Server
from pmb_lsp.agents.wiring.probes import probe_hook, probe_server
from pmb_lsp.agents.wiring.sites import Site, has_hooks, naming, sites_of, wired_sites, worktrees
from pmb_lsp.agents.wiring.switches import switched_off
from pmb_lsp.agents.wiring.table import AGENTS, Agent
from pmb_lsp.domain.errors import PmbError
from pmb_lsp.workspace.checkout import Checkout

Level = Literal["ok", "warning", "error"]

_NAMES = {"tools": "the MCP server", "hooks": "the hook", "rules": "the rule"}
_WORKS = {"tools": "answers", "hooks": "reaches the engine", "rules": "is there"}


class Finding(TypedDict):
    check: str
    level: Level
    detail: str


def check_wiring(checkout: Checkout, folder: Path) -> Iterator[Finding]:
    """For agents that are started in this folder of the checkout."""
    for agent in AGENTS.values():
        for level, detail in dict.fromkeys(_check_agent(agent, checkout, folder)):
            yield Finding(check=agent.name, level=level, detail=detail)


def _check_agent(agent: Agent, checkout: Checkout, folder: Path) -> Iterator[tuple[Level, str]]:
    in_project = wired_sites(agent, checkout)
    in_use = [*in_project, *wired_sites(agent, None)]
    if not ((is_wired := bool(in_use)) or agent.is_installed):
        return
    if agent.only_at_root and folder != checkout.root and in_project and in_use == in_project:
        yield "warning", cautions.below_the_root(agent, checkout)
        return
    again = f"run `pmb-lsp connect {agent.name}`"
    yield from _check_sites(agent, checkout, in_use)
    missing = missing_roles(agent, checkout) - ({"tools"} if agent.has_extension else set())
    if missing:
        yield (
            "warning",
            f"has no {' or '.join(sorted(missing))}; {again}" if is_wired else f"not connected; {again}",
        )
    if has_hooks(agent, checkout) and has_hooks(agent, None):
        yield "warning", cautions.twice(agent)
    for worktree in worktrees(checkout)[1:] if in_project else ():
        if missing_roles(agent, worktree) > missing_roles(agent, checkout):
            yield "warning", f"not connected in the worktree {worktree.root}; {again}"
    if is_wired and (found := obstacle(agent, checkout)):
        yield "warning", found


def _check_sites(agent: Agent, checkout: Checkout, in_use: list[Site]) -> Iterator[tuple[Level, str]]:
    off = list(switched_off(agent, checkout, in_use))
    yield from (("error", message) for _, message in off)
    for site in (*sites_of(agent, checkout), *sites_of(agent, None)):
        try:
            if site.is_wired and site.place.part.role not in dict(off):
                yield _check_site(agent, site, checkout)
        except PmbError as error:
            yield "error" if in_use else "warning", str(error)


def _check_site(agent: Agent, site: Site, checkout: Checkout) -> tuple[Level, str]:
    part, text, how = site.place.part, site.text, site.how
    subject = f"{site.path}: {_NAMES[part.role]}"
    if problem := cautions.unreadable(agent, site):
        return "error", problem
    with naming(site.path):
        if part.add(text, how) != text:
            again = f"`pmb-lsp connect {agent.name}{'' if site.checkout else ' --user'}`"
            return "warning", f"{subject} is not what {again} writes, so it was not tried"
    if isinstance(part, Server) and not part.is_exactly(text, how):
        return "warning", f"{subject} has added settings, so it was not tried"
    if part.role == "rules":
        return "ok", f"{subject} {_WORKS[part.role]}"
    if how == SHARED:
        if not (program := program_on_path()):
            return "error", cautions.not_on_path(agent)
        if _is_the_repositorys(Path(program), checkout):
            return "warning", f"{subject} would be {program}, a file in this project, so it was not tried"
        how = Invocation(program)
    if part.role == "tools":
        failure = _probe_server(how, checkout.root)
    else:
        failure = probe_hook(how, agent.name, checkout.root)
    return ("error", f"{site.path}: {failure}") if failure else ("ok", f"{subject} {_WORKS[part.role]}")


_probe_server = cache(probe_server)  # most agents' entries name the same command


def _is_the_repositorys(program: Path, checkout: Checkout) -> bool:
    """The install that is running now may well be in the project's own environment."""
    inside = program.is_relative_to(checkout.root) or checkout.relative(program) is not None
    return inside and program.parent != Path(sys.executable).parent
