"""The `recall` command."""

import time
from collections.abc import Iterator
from pathlib import Path

import click

from pmb_lsp.cli.common import (
    engine_api,
    json_option,
    one_line,
    report,
    warn,
    workspace_option,
)
from pmb_lsp.rpc.views import Recalled

_WEAK_MATCH = 0.1
_MODEL_SECONDS = 10


@click.command()
@click.argument("query")
@click.option(
    "--top-k", "-k", type=click.IntRange(1, 100), default=5, show_default=True, help="How many results."
)
@workspace_option
@json_option
def recall(query: str, top_k: int, workspace: Path, as_json: bool) -> None:
    """Search memory by words and by meaning, in any language.

    \b
    Example:
      pmb-lsp recall "how do we round prices" -k 3
    """

    def describe(recalled: Recalled) -> Iterator[str]:
        matches = [result for result in recalled["results"] if result["score"] > 0]
        for result in matches:
            shares = ", ".join(
                f"{signal} {share:.0%}" for signal, share in result["signals"].items() if share
            )
            yield f"{result['ulid']}  {result['event_type']} · score {result['score']:.2f} ({shares})"
            yield one_line(result["content"])
        if not matches:
            yield "Nothing matches."
        elif recalled["confidence"] < _WEAK_MATCH:
            yield "None of these is a close match."
        if notice := recalled.get("notice"):
            warn(notice)

    api = engine_api(workspace)
    recalled = api.search.recall(query=query, top_k=top_k)
    # A person would rather wait a moment for a cached model than get half an answer.
    deadline = time.monotonic() + _MODEL_SECONDS
    while (
        not recalled["semantic"]
        and time.monotonic() < deadline
        and api.admin.status()["model"] in ("loading", "ready")
    ):
        time.sleep(0.1)
        recalled = api.search.recall(query=query, top_k=top_k)
    report(recalled, as_json, describe)
