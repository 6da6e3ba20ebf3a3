"""Commands that gather and report evidence."""

from collections.abc import Iterator
from pathlib import Path

import click

from pmb_lsp.cli.common import engine_api, json_option, one_line, report, workspace_option
from pmb_lsp.domain.text import count
from pmb_lsp.rpc.views import Impact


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
