"""Commands that search: `recall` the memories, `search-history` the transcripts."""

import textwrap
import time
from collections.abc import Iterator
from pathlib import Path

import click

from pmb_lsp.cli.common import command, engine_api, one_line, report, warn
from pmb_lsp.contract.views import PassageView, Recalled, RecallResult
from pmb_lsp.domain.text import printable
from pmb_lsp.domain.times import format_moment

_WEAK_MATCH = 0.1
_MODEL_SECONDS = 10
_SIGNALS = {"bm25": "words", "vector": "meaning", "graph": "links"}


@command()
@click.argument("query")
@click.option(
    "--top-k", "-k", type=click.IntRange(1, 100), default=5, show_default=True, help="How many results."
)
@click.option("--explain", is_flag=True, help="Say why each result is there.")
@click.option("--as-of", metavar="TIME", help="Search memory as it was then, such as 2026-03-01.")
def recall(query: str, top_k: int, explain: bool, as_of: str | None, workspace: Path, as_json: bool) -> None:
    """Search memory by words and by meaning, in any language.

    \b
    Example:
      pmb-lsp recall "how do we round prices" -k 3
    """

    def describe(recalled: Recalled) -> Iterator[str]:
        matches = [result for result in recalled["results"] if result["score"] > 0]
        for result in matches:
            traits = (result["event_type"], result.get("standing"), f"score {result['score']:.2f}")
            yield f"{result['ulid']}  {' · '.join(filter(None, traits))}"
            yield one_line(result["content"])
            if explain:
                yield from _explanation(result)
        if not matches:
            yield "Nothing matches."
        elif recalled["confidence"] < _WEAK_MATCH:
            yield "None of these is a close match."
        if explain and recalled.get("reranked"):
            yield "The cross-encoder reordered these."
        if notice := recalled.get("notice"):
            warn(notice)

    api = engine_api(workspace)
    recalled = api.search.recall(query=query, top_k=top_k, as_of=as_of)
    # A person would rather wait a moment for a cached model than get half an answer.
    deadline = time.monotonic() + _MODEL_SECONDS
    while (
        not recalled["semantic"]
        and time.monotonic() < deadline
        and api.admin.status()["model"] in ("loading", "ready")
    ):
        time.sleep(0.1)
        recalled = api.search.recall(query=query, top_k=top_k, as_of=as_of)
    report(recalled, as_json, describe)


def _explanation(result: RecallResult) -> Iterator[str]:
    shares = (f"{_SIGNALS[signal]} {share:.0%}" for signal, share in result["signals"].items() if share)
    yield f"    why: {printable(result['why'])}"
    yield f"    score from {', '.join(shares)}; {result['confidence']:.0%} likely to be on the subject"


@command()
@click.argument("query")
def search_history(query: str, workspace: Path, as_json: bool) -> None:
    """Search past conversations and the repository's Markdown.

    Conversations are those that `pmb-lsp import` has read.

    \b
    Example:
      pmb-lsp search-history "why did we drop redis"
    """

    def describe(found: dict[str, list[PassageView]]) -> Iterator[str]:
        for passage in found["results"]:
            if "line" in passage:
                yield f"{passage['path']}:{passage['line']}"
            else:
                when = format_moment(passage["timestamp"])
                yield f"{when} · {passage['speaker']} · {passage['agent']} {passage['conversation']}"
            yield textwrap.fill(
                " ".join(passage["content"].split()), 100, initial_indent="  ", subsequent_indent="  "
            )
        if not found["results"]:
            yield "Nothing matches."

    report({"results": engine_api(workspace).transcripts.search_history(query=query)}, as_json, describe)
