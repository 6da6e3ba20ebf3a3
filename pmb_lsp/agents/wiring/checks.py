"""Finds our entries in the agents' files, and proves that they fire.

A file decides only whether a probe runs. What it runs is always built here, as `connect` builds it.
"""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Literal, TypedDict

from pmb_lsp.agents import all_agents
from pmb_lsp.agents.agent import Agent
from pmb_lsp.agents.wiring import cautions
from pmb_lsp.agents.wiring.cautions import switched_off
from pmb_lsp.agents.wiring.enforcement import NO_AGENT, holds
from pmb_lsp.agents.wiring.hook_lines import HookShell, hook_shells, is_windows, misspelled
from pmb_lsp.agents.wiring.parts import QUOTING, SHARED, Hooks, Invocation, OwnFile, Server, program_on_path
from pmb_lsp.agents.wiring.setup import missing_roles, titles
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
from pmb_lsp.domain.errors import PmbError
from pmb_lsp.domain.rule import Rule
from pmb_lsp.domain.text import count, headline
from pmb_lsp.workspace.checkout import Checkout

Level = Literal["ok", "warning", "error"]

_NAMES = {"tools": "the MCP server", "hooks": "the hook", "rules": "the rule"}
_WORKS = {"tools": "answers", "hooks": "reaches the engine", "rules": "is there"}
_PATIENCE_SECONDS = 90  # an engine gets 60 to start
_INITIALIZE = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "pmb-lsp-doctor", "version": "1"},
    },
}

# Runs the MCP server as an agent would, and returns what went wrong.
_Probe = Callable[[Invocation, Path], str | None]


class Finding(TypedDict):
    check: str
    level: Level
    detail: str


def check_wiring(checkout: Checkout, folder: Path) -> Iterator[Finding]:
    """For agents that are started in this folder of the checkout."""
    probe = cache(_probe_server)  # most agents' entries name the same command
    for agent in all_agents().values():
        findings = _check_agent(agent, wired_checkout(agent, checkout), folder, probe)
        for level, detail in dict.fromkeys(findings):
            yield Finding(check=agent.name, level=level, detail=detail)


def check_enforcement(
    checkout: Checkout, rules: Sequence[Rule], wiring: Sequence[Finding]
) -> Iterator[Finding]:
    """Of the rules that are enforced. No agent is said to be stopped whose wiring was found broken."""
    by_form = {frozenset(rule): rule for rule in rules}  # only its keys decide what a rule needs of an agent
    found = [hold for rule in by_form.values() for hold in holds(checkout, rule)]
    hindered = {hold.agent.name for hold in found if hold.obstacle}
    hindered |= {each["check"] for each in wiring if each["level"] == "error"}
    if stopped := [*dict.fromkeys(hold.agent for hold in found if hold.agent.name not in hindered)]:
        detail = f"{count(len(rules), 'enforced rule')} can stop {titles(stopped)}"
        yield Finding(check="enforcement", level="ok", detail=detail)
    obstacles = [hold.obstacle for hold in found] if found or not rules else [NO_AGENT]
    for obstacle in dict.fromkeys(filter(None, obstacles)):
        yield Finding(check="enforcement", level="warning", detail=obstacle)


def _check_agent(
    agent: Agent, checkout: Checkout, folder: Path, probe: _Probe
) -> Iterator[tuple[Level, str]]:
    in_project = wired_sites(agent, checkout)
    in_use = [*in_project, *wired_sites(agent, None)]
    if plugin := plugin_sites(agent, checkout):
        yield from _check_plugin(agent, checkout, plugin, in_use)
        return
    if not ((is_wired := bool(in_use)) or is_installed(agent)):
        return
    if agent.only_at_root and folder != checkout.root and in_project and in_use == in_project:
        yield "warning", cautions.below_the_root(agent, checkout)
        return
    again = f"run `pmb-lsp connect {agent.name}`"
    yield from _check_sites(agent, checkout, in_use, probe)
    missing = missing_roles(agent, checkout) - ({"tools"} if agent.has_extension else set())
    if missing:
        fault = f"has no {' or '.join(sorted(missing))}" if is_wired else "not connected"
        yield "warning", f"{fault}; {again}"
    if has_hooks(agent, checkout) and has_hooks(agent, None):
        yield "warning", cautions.twice(agent)
    for worktree in worktrees(checkout)[1:] if in_project else ():
        if missing_roles(agent, worktree) > missing_roles(agent, checkout):
            yield "warning", f"not connected in the worktree {worktree.root}; {again}"
    hindrances = (cautions.obstacle(agent, checkout), agent.left_out(in_use)) if is_wired else ()
    yield from (("warning", found) for found in hindrances if found)


def _check_plugin(
    agent: Agent, checkout: Checkout, plugin: list[Site], in_use: list[Site]
) -> Iterator[tuple[Level, str]]:
    """It is not probed, since that could start its install."""
    off = [message for _, message in switched_off(agent, checkout, plugin)]
    yield from (("error", message) for message in off)
    if missing := ", ".join(name for site in plugin for name in site.lacks):
        yield "warning", f"our plugin's hooks lack {missing}; update the plugin"
    elif not off:
        yield "ok", "our plugin is on"
    for site in in_use:
        removal = f"`pmb-lsp disconnect {agent.name}{'' if site.checkout else ' --user'}`"
        yield "warning", f"{site.path} repeats what our plugin does; {removal} leaves only the plugin"


def _check_sites(
    agent: Agent, checkout: Checkout, in_use: list[Site], probe: _Probe
) -> Iterator[tuple[Level, str]]:
    off = list(switched_off(agent, checkout, in_use))
    yield from (("error", message) for _, message in off)
    for site in (*sites_of(agent, checkout), *sites_of(agent, None)):
        try:
            if site.is_wired and site.role not in dict(off):
                yield _check_site(agent, site, checkout, probe)
            if missing := ", ".join(site.lacks):
                yield (
                    "warning",
                    f"{site.path}: the hooks lack {missing}; {_connect(agent, site)} updates them",
                )
        except PmbError as error:
            yield "error" if in_use else "warning", str(error)


def _check_site(agent: Agent, site: Site, checkout: Checkout, probe: _Probe) -> tuple[Level, str]:
    part, text, how = site.config.part, site.text, site.how
    subject = f"{site.path}: {_NAMES[part.role]}"
    if problem := cautions.unreadable(agent, site):
        return "error", problem
    with naming(site.path):
        text = site.updated(text) if site.lacks else text  # the events that it has still work
        if part.add(text, how) != text:
            return "warning", f"{subject} is not what {_connect(agent, site)} writes, so it was not tried"
    if isinstance(part, Server) and not part.is_exactly(text, how):
        return "warning", f"{subject} has added settings, so it was not tried"
    if isinstance(part, OwnFile) and part.lacks(site.text) and is_windows():
        return "warning", f"{subject} is an earlier version's, which may fail on Windows, so it was not tried"
    if part.role == "rules":
        return "ok", f"{subject} {_WORKS[part.role]}"
    if how == SHARED:
        if not (program := program_on_path()):
            return "error", cautions.not_on_path(agent)
        if _is_the_repositorys(Path(program), checkout):
            return "warning", f"{subject} would be {program}, a file in this project, so it was not tried"
        how = Invocation(program)
    if isinstance(part, Hooks | OwnFile):
        start = (QUOTING in site.lacks and misspelled(how.program)) or how.shell_line()
        line = f"{start} hook {agent.name}{part.guard if part.guard in site.text else ''}"
        failures = (_probe_hook(shell, line, checkout.root) for shell in hook_shells(agent))
        failure = next(filter(None, failures), None)
    else:
        failure = probe(how, checkout.root)
    return ("error", f"{site.path}: {failure}") if failure else ("ok", f"{subject} {_WORKS[part.role]}")


def _connect(agent: Agent, site: Site) -> str:
    return f"`pmb-lsp connect {agent.name}{'' if site.checkout else ' --user'}`"


def _is_the_repositorys(program: Path, checkout: Checkout) -> bool:
    """The install that is running now may well be in the project's own environment."""
    inside = program.is_relative_to(checkout.root) or checkout.relative(program) is not None
    return inside and program.parent != Path(sys.executable).parent


def _probe_hook(shell: HookShell, line: str, folder: Path) -> str | None:
    if not shell.program:
        return f"the agent runs its hooks in {shell.name}, which is not on your PATH"
    nonce = os.urandom(8).hex()
    try:
        finished = subprocess.run(
            shell.command(line),
            cwd=folder,
            env=os.environ | {"PMB_LSP_PROBE": nonce, "NO_COLOR": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PATIENCE_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return f"it did not answer in {_PATIENCE_SECONDS} seconds"
    except OSError as error:
        return f"{shell.program}: {error.strerror}"
    if nonce.encode() in finished.stdout:
        return None
    return (
        f"in {shell.name}: {_last_words(finished.stderr)}" if is_windows() else _last_words(finished.stderr)
    )


def _probe_server(how: Invocation, folder: Path) -> str | None:
    pipe = subprocess.PIPE
    try:
        server = subprocess.Popen(
            [how.program, "mcp"],
            cwd=folder,
            env=os.environ | how.environment,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
        )
    except OSError as error:
        return f"{how.program}: {error.strerror}"
    watchdog = threading.Timer(_PATIENCE_SECONDS, server.kill)
    watchdog.daemon = True
    watchdog.start()
    reply = _first_reply(server)
    complaints = server.communicate()[1]
    watchdog.cancel()
    return None if b'"serverInfo"' in reply else _last_words(complaints or reply)


def _first_reply(server: subprocess.Popen[bytes]) -> bytes:
    assert server.stdin
    assert server.stdout
    try:
        os.write(server.stdin.fileno(), json.dumps(_INITIALIZE).encode() + b"\n")
    except BrokenPipeError:  # it has ended, and its stderr says why
        return b""
    return server.stdout.readline()


def _last_words(output: bytes) -> str:
    lines = output.decode(errors="replace").strip().splitlines()
    return headline(lines[-1], 300) if lines else "it gave no answer"
