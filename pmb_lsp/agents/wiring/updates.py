"""Finds wiring that an earlier version wrote without something that is now needed, and adds that."""

import json
from pathlib import Path
from typing import NamedTuple

from pmb_lsp.agents import all_agents
from pmb_lsp.agents.agent import Agent
from pmb_lsp.agents.wiring.edits import Edits
from pmb_lsp.agents.wiring.setup import one_at_a_time, titles
from pmb_lsp.agents.wiring.sites import Site, naming, sites_where, worktrees
from pmb_lsp.workspace.checkout import Checkout
from pmb_lsp.workspace.files import read_source, write_atomically
from pmb_lsp.workspace.home import home_folder


class Outdated(NamedTuple):
    agent: Agent
    site: Site


def outdated_wiring(checkout: Checkout) -> list[Outdated]:
    """In the project's worktrees, and in the user's own files."""
    scopes = (*worktrees(checkout), None)
    found: dict[Path, Outdated] = {  # in the home folder, a project's file may also be the user's
        site.path: Outdated(agent, site)
        for agent in all_agents().values()
        for scope in scopes
        for site in sites_where(lambda site: bool(site.lacks), agent, scope)
    }
    return list(found.values())


def not_yet_offered(outdated: list[Outdated]) -> list[Outdated]:
    """These now count as offered. The record is in the home, since the user's files serve every project."""
    if not outdated:
        return []
    record = home_folder() / "offered_updates.txt"
    lines = {json.dumps([str(each.site.path), *each.site.lacks]): each for each in outdated}
    with one_at_a_time(dry_run=False):
        offered = (read_source(record) or "").splitlines()
        write_atomically(record, "\n".join(dict.fromkeys([*offered, *lines])))
    return [each for line, each in lines.items() if line not in offered]


def question_about(outdated: list[Outdated]) -> str:
    missing = dict.fromkeys(name for each in outdated for name in each.site.lacks)
    return (
        f"The hooks of {_titles(outdated)} lack {', '.join(missing)}, so lessons can come late or go "
        f"unenforced. Update {', '.join(each.site.path.name for each in outdated)}? "
        "Your other settings stay as they are."
    )


def update(outdated: list[Outdated]) -> list[str]:
    """Changes all the files or none. Returns what to tell the user."""
    with one_at_a_time(dry_run=False):
        edits = Edits()
        for _, site in outdated:
            with naming(site.path):
                site.refuse_way_out(site.path)
            edits.change(site.path, site.updated)
        edits.apply(set())
    steps = dict.fromkeys(each.agent.user_step for each in outdated if each.agent.user_step)
    return [f"Updated the hooks of {_titles(outdated)}.", *steps]


def _titles(outdated: list[Outdated]) -> str:
    return titles([*dict.fromkeys(each.agent for each in outdated)])
