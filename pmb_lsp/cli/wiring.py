"""Commands that connect coding agents."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypedDict

import click

from pmb_lsp.agents import all_agents, transcript_homes
from pmb_lsp.agents.wiring import setup as connections
from pmb_lsp.agents.wiring import updates
from pmb_lsp.agents.wiring.parts import program_on_path
from pmb_lsp.agents.wiring.setup import Wiring, installed_agents, reach, titles, unconnected_agents
from pmb_lsp.agents.wiring.sites import teams_sites
from pmb_lsp.cli.audit import run_audit
from pmb_lsp.cli.common import (
    command,
    engine_api,
    report,
    say,
    shell_author,
    wants_json,
    warn,
)
from pmb_lsp.cli.imports import run_import
from pmb_lsp.contract.audit import AuditReport, describe_findings
from pmb_lsp.contract.transfer import ImportReport
from pmb_lsp.domain.author import is_agent
from pmb_lsp.domain.errors import PmbError, RefusedError
from pmb_lsp.workspace.checkout import Checkout, find_checkout
from pmb_lsp.workspace.projects import is_enforcing

_AGENTS = all_agents()
_agent_argument = click.argument(
    "agent", type=click.Choice([*_AGENTS], case_sensitive=False), metavar="AGENT"
)
_user_option = click.option(
    "--user", is_flag=True, help="Your own files, for all projects, not this project's."
)
_dry_run_option = click.option("--dry-run", is_flag=True, help="Show the changes, and make none.")
_AGENT_LIST = f"AGENT is one of {', '.join(_AGENTS)}."
_CONNECTED = ("is now connected", "was already connected")
_BY_THE_TEAM = "is still connected by files that git tracks"
_DONE = {"create": "created", "change": "changed", "remove": "removed"}


class _Setup(TypedDict):
    found: list[str]
    connected: list[Wiring]
    imported: ImportReport | None
    audit: AuditReport | None
    problems: list[str]


@command()
@click.option("--yes", "-y", is_flag=True, help="Accept every offer.")
@_user_option
def setup(yes: bool, user: bool, workspace: Path) -> None:
    """Connect the agents on this machine, import their history and rules files, and audit them.

    It asks before it connects or imports. With no terminal to ask in, it does neither unless given --yes.
    The search model, about 220 MB for all your repositories, is downloaded in the background.

    Example:
      pmb-lsp setup
    """
    checkout, found = find_checkout(workspace), installed_agents()
    # A project's files hold only the bare name.
    user = user or not program_on_path() or checkout.root == Path.home().resolve()
    done = _Setup(found=[agent.name for agent in found], connected=[], imported=None, audit=None, problems=[])
    tell = partial(click.echo, err=wants_json())
    tell(f"Found {titles(found)}." if found else "Found no agent. `pmb-lsp connect --help` lists them.")
    unconnected = unconnected_agents(checkout)
    for agent in found:
        if agent not in unconnected:
            tell(f"{agent.title} is connected.")
        elif _agrees(f"Connect {agent.title} {reach(user)}?", yes):
            with _noting(done["problems"], f"{agent.title} was not connected"):
                done["connected"].append(wiring := connections.connect(agent, checkout, user=user))
                _show(wiring, checkout, False, *_CONNECTED)
    with _noting(done["problems"], "The hooks were not updated"):
        if (outdated := updates.outdated_wiring(checkout)) and _agrees(updates.question_about(outdated), yes):
            tell("\n".join(updates.update(outdated)))
    api = engine_api(workspace)
    with _noting(done["problems"], "The import stopped"):
        new = api.transfer.find_imports(path=None, homes=transcript_homes(), only_changed=True)
        if new["sources"] and _agrees(f"Import {new['summary']}?", yes):
            imported = run_import(api.transfer, new)
            done["imported"] = imported["report"]
            tell(f"Imported {imported['summary']}. `pmb-lsp list` shows the lessons.")
            for problem in imported["report"]["problems"]:
                warn(problem)
    with _noting(done["problems"], "The search model was not started"):
        api.admin.warm()
        if (status := api.admin.status())["model"] in ("downloading", "failed"):
            tell(status["search_notice"])
    tell("`pmb-lsp doctor` checks that it all works.")
    with _noting(done["problems"], "The audit stopped"):
        done["audit"] = run_audit(api.audit)
    report(done)
    if findings := [*describe_findings(done["audit"])] if done["audit"] else []:
        say("", *findings)
    sys.exit(1 if done["problems"] else 0)


@command(epilog=_AGENT_LIST)
@_agent_argument
@_user_option
@_dry_run_option
def connect(agent: str, user: bool, dry_run: bool, workspace: Path) -> None:
    """Give a coding agent the memory: its tools, and hooks or a rule.

    Other entries and comments in the agent's files are kept. Every worktree is connected.

    Examples:
      pmb-lsp connect claude-code
      pmb-lsp connect codex --user --dry-run
    """
    checkout = find_checkout(workspace)
    wiring = connections.connect(_AGENTS[agent], checkout, user=user, dry_run=dry_run)
    _show(report(wiring), checkout, dry_run, *_CONNECTED)


@command(epilog=_AGENT_LIST)
@_agent_argument
@_user_option
@_dry_run_option
def disconnect(agent: str, user: bool, dry_run: bool, workspace: Path) -> None:
    """Take out of an agent's files what `connect` put in. Memories stay.

    Example:
      pmb-lsp disconnect claude-code
    """
    checkout = find_checkout(workspace)
    if is_agent(shell_author()) and not dry_run and is_enforcing(None if user else str(checkout.repository)):
        raise RefusedError("only a person can disconnect an agent while a rule is enforced; ask the user to")
    wiring = connections.disconnect(_AGENTS[agent], checkout, user=user, dry_run=dry_run)
    if not user and teams_sites(_AGENTS[agent], checkout):
        _show(report(wiring), checkout, dry_run, _BY_THE_TEAM, _BY_THE_TEAM)
    else:
        _show(report(wiring), checkout, dry_run, "is no longer connected", "was not connected")


def _agrees(question: str, yes: bool) -> bool:
    if yes or (sys.stdin and sys.stdin.isatty()):
        return yes or click.confirm(question, default=True, err=True)
    warn(f"{question} Not without --yes, as there is no terminal to ask in.")
    return False


@contextmanager
def _noting(problems: list[str], consequence: str) -> Iterator[None]:
    """One step's failure does not stop the others."""
    try:
        yield
    except PmbError as error:
        problems.append(f"{consequence}: {error}")
        warn(problems[-1])


def _show(wiring: Wiring, checkout: Checkout, dry_run: bool, done: str, unchanged: str) -> None:
    if dry_run:
        say(*[each["diff"] for each in wiring["files"]] or ["Nothing would change."])
    else:
        where = reach(wiring["scope"] == "user")
        say(f"{_AGENTS[wiring['agent']].title} {done if wiring['files'] else unchanged} {where}.")
        for each in wiring["files"]:
            path = Path(each["path"])
            shown = path.relative_to(checkout.root) if path.is_relative_to(checkout.root) else path
            say(f"  {_DONE[each['action']]}  {shown}")
        say(*wiring["notes"], *wiring["steps"])
    for warning in [] if wants_json() else wiring["warnings"]:
        warn(warning)
