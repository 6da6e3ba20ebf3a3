"""Commands that connect coding agents."""

from collections.abc import Iterator
from pathlib import Path

import click

from pmb_lsp.agents.wiring import connecting
from pmb_lsp.agents.wiring.connecting import Wiring
from pmb_lsp.agents.wiring.table import AGENTS
from pmb_lsp.cli.common import json_option, report, warn, workspace_option
from pmb_lsp.workspace.checkout import Checkout, find_checkout

_agent_argument = click.argument(
    "agent", type=click.Choice(list(AGENTS), case_sensitive=False), metavar="AGENT"
)
_user_option = click.option(
    "--user", is_flag=True, help="Your own files, for all projects, not this project's."
)
_dry_run_option = click.option("--dry-run", is_flag=True, help="Show the changes, and make none.")
_AGENT_LIST = f"AGENT is one of {', '.join(AGENTS)}."
_DONE = {"create": "created", "change": "changed", "remove": "removed"}


@click.command(epilog=_AGENT_LIST)
@_agent_argument
@_user_option
@_dry_run_option
@workspace_option
@json_option
def connect(agent: str, user: bool, dry_run: bool, workspace: Path, as_json: bool) -> None:
    """Give a coding agent the memory: its tools, and hooks or a rule.

    Other entries and comments in the agent's files are kept. Every worktree is connected.

    \b
    Examples:
      pmb-lsp connect claude-code
      pmb-lsp connect codex --user --dry-run
    """
    checkout = find_checkout(workspace)
    wiring = connecting.connect(AGENTS[agent], checkout, user=user, dry_run=dry_run)
    _show(wiring, checkout, as_json, dry_run, "is now connected", "was already connected")


@click.command(epilog=_AGENT_LIST)
@_agent_argument
@_user_option
@_dry_run_option
@workspace_option
@json_option
def disconnect(agent: str, user: bool, dry_run: bool, workspace: Path, as_json: bool) -> None:
    """Take out of an agent's files what `connect` put in. Memories stay.

    \b
    Example:
      pmb-lsp disconnect claude-code
    """
    checkout = find_checkout(workspace)
    wiring = connecting.disconnect(AGENTS[agent], checkout, user=user, dry_run=dry_run)
    _show(wiring, checkout, as_json, dry_run, "is no longer connected", "was not connected")


def _show(
    wiring: Wiring, checkout: Checkout, as_json: bool, dry_run: bool, done: str, unchanged: str
) -> None:
    def describe(_: Wiring) -> Iterator[str]:
        if dry_run:
            yield from [each["diff"] for each in wiring["files"]] or ["Nothing would change."]
            return
        where = "for all your projects" if wiring["scope"] == "user" else "in this project"
        yield f"{AGENTS[wiring['agent']].title} {done if wiring['files'] else unchanged} {where}."
        for each in wiring["files"]:
            path = Path(each["path"])
            shown = path.relative_to(checkout.root) if path.is_relative_to(checkout.root) else path
            yield f"  {_DONE[each['action']]}  {shown}"
        yield from wiring["steps"]

    report(wiring, as_json, describe)
    for warning in [] if as_json else wiring["warnings"]:
        warn(warning)
