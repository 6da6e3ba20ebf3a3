"""Connects and disconnects one agent: all of its files, or none."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Literal, TypedDict

from filelock import FileLock

from pmb_lsp.agents.wiring import cautions
from pmb_lsp.agents.wiring.edits import Edits
from pmb_lsp.agents.wiring.invocation import SHARED
from pmb_lsp.agents.wiring.parts import Block
from pmb_lsp.agents.wiring.sites import Site, exclude_file, naming, sites_of, wired_sites, worktrees
from pmb_lsp.agents.wiring.table import Agent
from pmb_lsp.rpc.launcher import newest_install
from pmb_lsp.workspace.checkout import Checkout
from pmb_lsp.workspace.files import private_folder
from pmb_lsp.workspace.home import home_folder


class FileChange(TypedDict):
    path: str
    action: Literal["create", "change", "remove"]
    diff: str


class Wiring(TypedDict):
    agent: str
    scope: Literal["project", "user"]
    files: list[FileChange]
    warnings: list[str]
    steps: list[str]  # that only the user can take


def connect(agent: Agent, checkout: Checkout, *, user: bool = False, dry_run: bool = False) -> Wiring:
    with _one_at_a_time(dry_run):
        edits, everywhere = Edits(), _sites(agent, checkout, user)
        # An agent takes one server of a name, but would run a hook once for each file that has it.
        hooked = not user and any(site.place.part.role == "hooks" for site in wired_sites(agent, None))
        sites = [site for site in everywhere if not (hooked and site.place.part.role == "hooks")]
        for site in everywhere:
            if site in sites:
                _add(edits, site)
            else:
                _remove(edits, site, [] if site.is_tracked else [site.path])
        if not user:
            _keep_from_git(edits, agent, checkout, sites)
        edits.restore_originals()
        warnings = list(cautions.on_connecting(agent, checkout, sites, user=user))
        if not dry_run:
            newest_install(home_folder())  # which writes the launcher
            edits.apply(_kept_folders(everywhere))
    step = agent.user_step if user else agent.project_step
    return _report(agent, user, edits, warnings, [step] if step else [])


def disconnect(agent: Agent, checkout: Checkout, *, user: bool = False, dry_run: bool = False) -> Wiring:
    with _one_at_a_time(dry_run):
        edits, sites = Edits(), _sites(agent, checkout, user)
        for site in sites:
            _remove(edits, site, site.paths)
        if not user and (excludes := exclude_file(checkout)):
            edits.remove(excludes, _excluding(agent, []))
        edits.restore_originals()
        warnings = list(cautions.on_disconnecting(agent, checkout, user=user))
        if not dry_run:
            edits.apply(_kept_folders(sites))
    return _report(agent, user, edits, warnings, [])


def is_connected(agent: Agent, checkout: Checkout) -> bool:
    roles = {site.place.part.role for scope in (checkout, None) for site in wired_sites(agent, scope)}
    return roles >= {place.part.role for place in agent.user}


def _one_at_a_time(dry_run: bool) -> AbstractContextManager[object]:
    return nullcontext() if dry_run else FileLock(private_folder(home_folder()) / "wiring.lock")


def _sites(agent: Agent, checkout: Checkout, user: bool) -> list[Site]:
    if user:
        return sites_of(agent, None)
    return [site for worktree in worktrees(checkout) for site in sites_of(agent, worktree)]


def _add(edits: Edits, site: Site) -> None:
    chosen, *hidden = site.paths
    _remove(edits, site, [path for path in hidden if not path.samefile(chosen)])
    with naming(chosen):
        site.refuse_way_out(chosen)
    edits.add(chosen, site.place.part, site.how)


def _remove(edits: Edits, site: Site, paths: list[Path]) -> None:
    for path in paths:
        text = edits.text_of(path)
        with naming(path):
            if site.place.part.is_in(text):
                site.refuse_way_out(path)
        edits.remove(path, site.place.part)


def _keep_from_git(edits: Edits, agent: Agent, checkout: Checkout, sites: list[Site]) -> None:
    if excludes := exclude_file(checkout):
        text = edits.text_of(excludes)
        with naming(excludes):
            patterns = _excluding(agent, []).lines_in(text)
        patterns += [each for each in dict.fromkeys(_new_files(sites)) if each not in patterns]
        if patterns:
            edits.add(excludes, _excluding(agent, patterns), SHARED)


def _new_files(sites: list[Site]) -> Iterator[str]:
    """Those that are ours to hide: not one that the user has yet to commit, nor their rules."""
    users = {site.place for site in sites if site.path.exists() and not site.is_tracked}
    for site in sites:
        is_new = not (site.path.exists() or site.place in users or isinstance(site.place.part, Block))
        if is_new or (site.place.private and not site.is_tracked):
            yield f"/{site.place.path}"


def _excluding(agent: Agent, patterns: list[str]) -> Block:
    return Block("\n".join(patterns), f"# pmb-lsp:begin {agent.name}", f"# pmb-lsp:end {agent.name}")


def _kept_folders(sites: list[Site]) -> set[Path]:
    return {Path.home().resolve(), *(site.checkout.root for site in sites if site.checkout)}


def _report(agent: Agent, user: bool, edits: Edits, warnings: list[str], steps: list[str]) -> Wiring:
    files = [FileChange(path=str(edit.path), action=edit.action, diff=edit.diff) for edit in edits]
    scope: Literal["project", "user"] = "user" if user else "project"
    return Wiring(agent=agent.name, scope=scope, files=files, warnings=warnings, steps=steps)
