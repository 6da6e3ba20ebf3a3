"""Commands that gather and report evidence."""

import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from pmb_lsp.cli.common import engine_api, json_option, one_line, report, warn, workspace_option
from pmb_lsp.domain.errors import PmbError
from pmb_lsp.domain.text import count
from pmb_lsp.rpc.views import Impact


@click.command(context_settings={"allow_interspersed_args": False})
@workspace_option
@click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED)
def run(command: tuple[str, ...], workspace: Path) -> None:
    """Run a test, build or lint command, and record how it went.

    The command runs in the workspace folder. Its output and exit code pass through unchanged.
    Nothing is stored about a command that is not a known check.

    \b
    Example:
      pmb-lsp run -- pytest -q
    """
    from pmb_lsp.outcomes.classify import classify
    from pmb_lsp.outcomes.passthrough import run_and_watch

    exit_code, output = run_and_watch(command, workspace)
    line = shlex.join(command)
    try:
        if classify(line, exit_code, output):
            engine_api(workspace).evidence.report_command(
                command=line, cwd=str(workspace), exit_code=exit_code, output=output, source="run"
            )
        elif sys.stderr.isatty():
            warn("pmb-lsp: not recorded, as this is not a known test, build or lint command")
    except (PmbError, OSError) as error:
        warn(f"pmb-lsp: the outcome was not recorded: {error}")
    sys.exit(exit_code)


@click.command()
@click.option(
    "--window-days", type=click.IntRange(1), default=30, show_default=True, help="How far back to count."
)
@workspace_option
@json_option
def impact(window_days: int, workspace: Path, as_json: bool) -> None:
    """Report how often checks passed with and without each lesson.

    \b
    Example:
      pmb-lsp impact --window-days 90
    """
    report(engine_api(workspace).evidence.impact(window_days=window_days), as_json, _describe)


def _describe(impact: Impact) -> Iterator[str]:
    rate = impact["baseline_success_rate"]
    turns = count(impact["n_outcome_turns"], "agent turn")
    yield (
        f"Last {impact['window_days']:g} days: {turns} with an outcome, "
        f"{impact['n_baseline_turns']} in the baseline{'' if rate is None else f' ({rate:.0%} passed)'}. "
        f"Signal: {impact['signal_sufficiency']}."
    )
    for lesson in impact["lessons"]:
        yield f"\n{lesson['lesson_ulid']}  {lesson['summary']}"
        yield one_line(lesson["content"])
        if lesson["success_rate"] is not None:
            lift = "" if lesson["lift"] is None else f", {100 * lesson['lift']:+.0f} points on the baseline"
            yield (
                f"  passed {lesson['success_rate']:.0%} of {lesson['n']} "
                f"(95% Wilson interval {lesson['ci_low']:.0%} to {lesson['ci_high']:.0%}){lift}"
            )
    yield "\n" + (
        click.wrap_text(impact["caveat"], 100)
        if impact["lessons"]
        else "No agent has been shown a lesson yet."
    )
