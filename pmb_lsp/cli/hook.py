"""The help of `hook`. The program itself goes straight to `hooks`, without click."""

from pathlib import Path

import click

from pmb_lsp.agents import hooked_agents
from pmb_lsp.hooks.process import run


@click.command(epilog=f"AGENT is one of {', '.join(hooked_agents())}.")
@click.argument("agent")
@click.option(
    "--workspace",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="A folder of the repository (default: the one that the event names, else this one).",
)
def hook(agent: str, workspace: Path | None) -> None:
    """Take one lifecycle event from an agent, on stdin.

    The event and the reply are in that agent's own format. Agents run this once `connect` has wired them.
    It ends within a second, or a few while the engine starts. It exits with 0 whatever happens,
    unless an enforced rule refuses a call of Kiro or Cascade, which hear that only as exit code 2.

    \b
    Example:
      pmb-lsp hook claude-code < event.json
    """
    run([agent, *(["--workspace", str(workspace)] if workspace else [])])
