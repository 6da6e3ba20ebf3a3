"""Commands that read memories."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

import click

from pmb_lsp.cli.common import (
    engine_api,
    entry,
    id_argument,
    json_option,
    one_line,
    report,
    warn,
    workspace_option,
)
from pmb_lsp.domain.memory import Kind
from pmb_lsp.domain.times import format_moment
from pmb_lsp.rpc.views import ListedMemory, MemoryDetail, Recalled, ReviewEntry, RevisionView

_WEAK_MATCH = 0.3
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


@click.command("list")
@click.option(
    "--kind", type=click.Choice(get_args(Kind)), metavar="KIND", help="Only this kind, such as lesson."
)
@click.option("--forgotten", is_flag=True, help="List what was forgotten instead.")
@workspace_option
@json_option
def list_memories(kind: str | None, forgotten: bool, workspace: Path, as_json: bool) -> None:
    """List every live memory, newest first.

    \b
    Examples:
      pmb-lsp list --kind lesson
      pmb-lsp list --forgotten
    """

    def describe(memories: list[ListedMemory]) -> list[str]:
        empty = "None." if kind or forgotten else "No memories yet. Add one with `pmb-lsp remember`."
        return [line for memory in memories for line in entry(memory, _standing(memory))] or [empty]

    report(engine_api(workspace).browsing.memories(kind=kind, forgotten=forgotten), as_json, describe)


@click.command()
@id_argument
@workspace_option
@json_option
def show(memory_id: str, workspace: Path, as_json: bool) -> None:
    """Show one memory in full, with its evidence.

    \b
    Example:
      pmb-lsp show ID
    """

    def describe(memory: MemoryDetail) -> Iterator[str]:
        yield from (entry(memory, _standing(memory))[0], "", memory["content"], "")
        origin = f", in conversation {memory['session']}" if memory["session"] else ""
        yield f"From {format_moment(memory['timestamp'])}{origin}. Revision {memory['revision']}."
        yield from (
            f"{name}: {value['pattern'] if name == 'rule' else value}"
            for name, value in memory["details"].items()
            if value is not None
        )
        if memory["stale"]:
            yield f"Stale: {memory['stale']}."
        yield from memory["evidence"]

    report(engine_api(workspace).browsing.show(memory_id=memory_id), as_json, describe)


@click.command()
@id_argument
@workspace_option
@json_option
def history(memory_id: str, workspace: Path, as_json: bool) -> None:
    """Show every revision of a memory.

    \b
    Example:
      pmb-lsp history ID
    """

    def describe(revisions: list[RevisionView]) -> Iterator[str]:
        for each in revisions:
            reason = f": {each['reason']}" if each["reason"] else ""
            when = format_moment(each["revised_at"])
            yield f"{each['revision']}. {when}  {each['action']} by {each['revised_by']}{reason}"
            yield from (f"   {line}" for line in each["content"].split("\n"))

    report(engine_api(workspace).browsing.history(memory_id=memory_id), as_json, describe)


@click.command()
@workspace_option
@json_option
def review(workspace: Path, as_json: bool) -> None:
    """List what deserves a look.

    That is what is stale, harmful or often ignored, and what agents wrote in the last week.

    \b
    Example:
      pmb-lsp review
    """

    def describe(entries: list[ReviewEntry]) -> Iterator[str]:
        for each in entries:
            yield from entry(each)
            yield from (f"  ! {reason}" for reason in each["reasons"])
        yield (
            "\nAct on one with `pmb-lsp confirm` (still true), `edit --text`, `edit --at` or `forget`."
            if entries
            else "Nothing needs a look."
        )

    report(engine_api(workspace).browsing.review(), as_json, describe)


def _standing(memory: ListedMemory) -> str | None:
    return "on another branch" if memory["elsewhere"] else memory["stale"] and "stale"
