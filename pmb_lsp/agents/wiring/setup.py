"""Connects and disconnects an agent, in all of its files or none, and finds the agents to connect."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Literal, TypedDict

from filelock import FileLock

from pmb_lsp.agents import all_agents
from pmb_lsp.agents.agent import Agent
from pmb_lsp.agents.wiring import cautions
from pmb_lsp.agents.wiring.edits import Edits
from pmb_lsp.agents.wiring.parts import SHARED, Block, ConfigFile, Role
from pmb_lsp.agents.wiring.sites import (
    Site,
    has_hooks,
    is_installed,
    naming,
    plugin_sites,
    sites_of,
    wired_checkout,
    wired_sites,
    worktrees,
)
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.workspace.checkout import Checkout, exclude_file
from pmb_lsp.workspace.files import private_folder
from pmb_lsp.workspace.home import home_folder
from pmb_lsp.workspace.hooked import note_hooked
from pmb_lsp.workspace.launcher import newest_install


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
    notes: list[str]


def connect(
    agent: Agent, checkout: Checkout, *, user: bool = False, dry_run: bool = False, tools: bool = True
) -> Wiring:
    """`tools` is false where an editor's extension offers the MCP server."""
    # The plugin may be on for this project alone.
    if plugin := plugin_sites(agent, Checkout(Path.home(), Path.home()) if user else checkout):
        warnings = [message for _, message in cautions.switched_off(agent, checkout, plugin)]
        return _report(agent, user, Edits(), warnings, [], [f"{agent.title} is connected by our plugin."])
    with one_at_a_time(dry_run):
        edits, sites = Edits(), _sites(agent, checkout, user)
        # An agent takes one server of a name, but would run a hook once for each file that has it.
        if not user and has_hooks(agent, None) and not has_hooks(agent, checkout):
            sites = [site for site in sites if site.role != "hooks"]
        sites = [site for site in sites if tools or site.role != "tools"]
        for site in sites:
            _add(edits, site)
        hidden = [] if user else _hide_new_files(edits, agent, checkout, sites)
        edits.restore_originals()
        warnings = list(cautions.on_connecting(agent, checkout, sites, user=user))
        if not dry_run:
            newest_install(home_folder())  # which writes the launcher
            if any(site.role == "hooks" for site in sites):
                note_hooked(None if user else checkout)
            edits.apply(_kept_folders(sites))
    step = agent.user_step if user else agent.project_step
    shareable = " ".join(dict.fromkeys(config.path for config in hidden if not config.private))
    notes = [f"Git ignores the new files. To share them, run `git add -f {shareable}`."] if shareable else []
    return _report(agent, user, edits, warnings, [step] if step else [], notes)


def disconnect(agent: Agent, checkout: Checkout, *, user: bool = False, dry_run: bool = False) -> Wiring:
    with one_at_a_time(dry_run):
        edits, sites = Edits(), _sites(agent, checkout, user)
        for site in sites:
            _remove(edits, site, site.paths)
        if not user and (file := exclude_file(checkout)):
            edits.remove(file, _block(agent))
        edits.restore_originals()
        warnings = list(cautions.on_disconnecting(agent, checkout, user=user))
        if not dry_run:
            if has_hooks(agent, scope := None if user else checkout):  # an earlier version noted none
                note_hooked(scope)
            edits.apply(_kept_folders(sites))
    return _report(agent, user, edits, warnings, [], [])


def connect_new_worktree(checkout: Checkout) -> None:
    """Git leaves the files that we hid from it out of a later worktree. No other file is touched."""
    hidden = _hidden_files(checkout)
    if missing := [config for config in hidden if not Site(config, checkout).path.exists()]:
        with one_at_a_time(dry_run=False):
            edits, others = Edits(), worktrees(checkout)[1:]
            for config in missing:
                if any(Site(config, other).is_wired for other in others):
                    _add(edits, Site(config, checkout))
            edits.apply({checkout.root})


def missing_roles(agent: Agent, checkout: Checkout) -> set[Role]:
    """Nothing, if the agent is connected: here, for all projects, or partly in each way."""
    scopes = (checkout, wired_checkout(agent, checkout), None)
    found = {site.role for scope in dict.fromkeys(scopes) for site in wired_sites(agent, scope)}
    found |= {site.role for site in plugin_sites(agent, checkout)}
    return {config.part.role for config in agent.config_files(user=True)} - found


def installed_agents() -> list[Agent]:
    return [agent for agent in all_agents().values() if is_installed(agent)]


def unconnected_agents(checkout: Checkout, has_tools: object = None) -> list[Agent]:
    """`has_tools` names an agent that gets the MCP server from an editor's extension."""
    return [
        agent
        for agent in installed_agents()
        if missing_roles(agent, checkout) - ({"tools"} if agent.name == has_tools else set())
    ]


def titles(agents: Sequence[Agent]) -> str:
    return listed([agent.title for agent in agents])


def listed(names: Sequence[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def reach(user: bool) -> str:
    return "for all your projects" if user else "in this project"


def one_at_a_time(dry_run: bool) -> AbstractContextManager[object]:
    return nullcontext() if dry_run else FileLock(private_folder(home_folder()) / "wiring.lock", mode=0o600)


def _sites(agent: Agent, checkout: Checkout, user: bool) -> list[Site]:
    if user:
        return sites_of(agent, None)
    if checkout.root == Path.home().resolve():
        raise InvalidInputError("this is your home folder, not a project; for all your projects, add --user")
    return [site for worktree in worktrees(checkout) for site in sites_of(agent, worktree)]


def _add(edits: Edits, site: Site) -> None:
    chosen, *hidden = site.paths
    _remove(edits, site, [path for path in hidden if not path.samefile(chosen)])
    with naming(chosen):
        site.refuse_way_out(chosen)
    edits.add(chosen, site.config.part, site.how)


def _remove(edits: Edits, site: Site, paths: list[Path]) -> None:
    for path in paths:
        text = edits.text_of(path)
        with naming(path):
            if not site.config.part.is_in(text) or site.is_the_teams(path):
                continue
            site.refuse_way_out(path)
        edits.remove(path, site.config.part, site.text_in_git(path))


def _kept_folders(sites: list[Site]) -> set[Path]:
    return {Path.home().resolve(), *(site.checkout.root for site in sites if site.checkout)}


def _report(
    agent: Agent, user: bool, edits: Edits, warnings: list[str], steps: list[str], notes: list[str]
) -> Wiring:
    files = [FileChange(path=str(edit.path), action=edit.action, diff=edit.diff) for edit in edits]
    scope: Literal["project", "user"] = "user" if user else "project"
    return Wiring(agent=agent.name, scope=scope, files=files, warnings=warnings, steps=steps, notes=notes)


def _hide_new_files(edits: Edits, agent: Agent, checkout: Checkout, sites: list[Site]) -> list[ConfigFile]:
    """From `git status`, through the ignore list that is never committed. Returns those hidden now."""
    if not (file := exclude_file(checkout)):
        return []
    configs = list(_new_files(sites))
    if patterns := [*_patterns(edits, agent, file), *(f"/{config.path}" for config in configs)]:
        edits.add(file, _block(agent, dict.fromkeys(patterns)), SHARED)
    return configs


def _hidden_files(checkout: Checkout) -> list[ConfigFile]:
    edits, file = Edits(), exclude_file(checkout)
    return [
        config
        for agent in all_agents().values()
        for config in agent.config_files(user=False)
        if file and f"/{config.path}" in _patterns(edits, agent, file)
    ]


def _new_files(sites: list[Site]) -> Iterator[ConfigFile]:
    """Those that are ours to hide: not one that the user has yet to commit, nor their rules."""
    uncommitted = {site.config.path for site in sites if site.path.exists() and not site.is_tracked}
    for site in sites:
        is_new = not (site.path.exists() or site.config.path in uncommitted)
        if (is_new and not isinstance(site.config.part, Block)) or (
            site.config.private and not site.is_tracked
        ):
            yield site.config


def _patterns(edits: Edits, agent: Agent, file: Path) -> list[str]:
    text = edits.text_of(file)
    with naming(file):
        return _block(agent).lines_in(text)


def _block(agent: Agent, patterns: Iterable[str] = ()) -> Block:
    return Block("\n".join(patterns), f"# pmb-lsp:begin {agent.name}", f"# pmb-lsp:end {agent.name}")
