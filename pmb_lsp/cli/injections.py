"""Commands that show the text which is put into agents' contexts."""

from collections.abc import Iterator
from pathlib import Path

import click

from pmb_lsp.cli.common import command, engine_api, report
from pmb_lsp.contract.views import ToldView
from pmb_lsp.domain.times import format_moment


@command()
def handoff(workspace: Path, as_json: bool) -> None:
    """Print where work stands, for pasting into any chat.

    As a hook tells a new conversation: blockers, where work stopped, open goals and recent decisions.

    \b
    Example:
      pmb-lsp handoff
    """
    text = engine_api(workspace).briefing.handoff()
    report(
        {"text": text},
        as_json,
        lambda _: [text or "There are no open goals, and nothing recent to hand over."],
    )


@command()
@click.option("--limit", "-n", type=click.IntRange(1, 200), default=5, show_default=True, help="How many.")
def told(limit: int, workspace: Path, as_json: bool) -> None:
    """Show the exact text that agents were last given, and why.

    \b
    Example:
      pmb-lsp told -n 1
    """

    def describe(injections: list[ToldView]) -> Iterator[str]:
        for each in reversed(injections):
            yield f"{format_moment(each['at'])}  {each['agent']} · {each['channel']} · {each['conversation']}"
            yield from (f"  │ {line}" for line in each["text"].split("\n"))
            for lesson in each["lessons"]:
                follow = f" · {lesson['follow']} ({lesson['follow_source']})" if lesson["follow"] else ""
                standing = f"{lesson['standing']} · " if lesson["standing"] else ""
                yield f"  {lesson['id']}  {standing}{lesson['why']}{follow.replace('_', ' ')}"
            yield ""
        yield (
            "Correct one with `pmb-lsp edit` or `forget`."
            if injections
            else "No agent has been told anything yet."
        )

    report(engine_api(workspace).browsing.told(limit=limit), as_json, describe)
