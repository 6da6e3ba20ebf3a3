"""Commands about whether lessons help."""

from pathlib import Path

import click

from pmb_lsp.cli.common import command, engine_api, report, say
from pmb_lsp.contract.impact import describe_impact, describe_trial


@command()
@click.option(
    "--window-days",
    type=click.IntRange(1),
    default=30,
    show_default=True,
    help="How far back to count checks.",
)
def impact(window_days: int, workspace: Path) -> None:
    """Report how often each lesson was kept, whether it helps, and what to do next.

    Example:
      pmb-lsp impact --window-days 90
    """
    say(*describe_impact(report(engine_api(workspace).evidence.impact(window_days=window_days))))


@command()
@click.argument("action", type=click.Choice(["list", "start", "stop"]), default="list")
@click.argument("memory_id", metavar="[ID]", required=False)
@click.option("--all", "whole", is_flag=True, help="Memory as a whole, which gathers evidence far sooner.")
def trial(action: str, memory_id: str | None, whole: bool, workspace: Path) -> None:
    """Find out whether a lesson, or memory as a whole, causes success.

    While a trial runs, a coin decides for each conversation whether it is withheld. Pinned and enforced
    lessons never are. A lesson with a rule is judged by its breaches, and any other by passing checks.

    Examples:
      pmb-lsp trial start --all
      pmb-lsp trial start ID
      pmb-lsp trial
      pmb-lsp trial stop ID
    """
    if (action == "list") + (memory_id is not None) + whole != 1:
        raise click.UsageError("write it as: pmb-lsp trial, or pmb-lsp trial start|stop ID|--all")
    evidence = engine_api(workspace).evidence
    if action == "list":
        trials = report(evidence.trials())
        say(*[line for each in trials for line in describe_trial(each)] or ["No trial has been started."])
    else:
        trial = evidence.set_trial(memory_id=memory_id, running=action == "start")
        report(trial, trial["done"], *describe_trial(trial))
