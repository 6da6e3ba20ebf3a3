"""Commands that list, show and search memories, and show what agents were told."""

import textwrap
import time
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

import click

from pmb_lsp.cli.common import command, engine_api, entry, id_argument, one_line, report, warn
from pmb_lsp.contract.views import (
    ListedMemory,
    MemoryDetail,
    MemoryView,
    PassageView,
    Recalled,
    RecallResult,
    ReviewEntry,
    RevisionView,
    ToldView,
)
from pmb_lsp.domain.memory import Kind
from pmb_lsp.domain.text import printable
from pmb_lsp.domain.times import format_moment

_WEAK_MATCH = 0.1
_MODEL_SECONDS = 10
_SIGNALS = {"bm25": "words", "vector": "meaning", "graph": "links"}


@command("list")
@click.option(
    "--kind", type=click.Choice(get_args(Kind)), metavar="KIND", help="Only this kind, such as lesson."
)
@click.option("--forgotten", is_flag=True, help="List what was forgotten instead.")
def list_memories(kind: str | None, forgotten: bool, workspace: Path) -> None:
    """List every live memory, newest first.

    Examples:
      pmb-lsp list --kind lesson
      pmb-lsp list --forgotten
    """

    def describe(memories: list[ListedMemory]) -> list[str]:
        empty = "None." if kind or forgotten else "No memories yet. Add one with `pmb-lsp remember`."
        return [line for memory in memories for line in entry(memory, _whereabouts(memory))] or [empty]

    report(engine_api(workspace).browsing.memories(kind=kind, forgotten=forgotten), describe)


@command()
@id_argument
def show(memory_id: str, workspace: Path) -> None:
    """Show one memory in full, with its evidence and the talk that it came from.

    Example:
      pmb-lsp show ID
    """

    def describe(memory: MemoryDetail) -> Iterator[str]:
        yield from (entry(memory, _whereabouts(memory))[0], "", memory["content"], "")
        yield f"From {_source(memory)}. Revision {memory['revision']}."
        yield from (
            f"{name}: {value['pattern'] if name == 'rule' else value}"
            for name, value in memory["details"].items()
            if value is not None
        )
        if memory["stale"]:
            yield f"Stale: {memory['stale']}."
        yield from memory["evidence"]
        if subfacts := memory["subfacts"]:
            yield from ("\nIts subfacts:", *(line for each in subfacts for line in entry(each)))
        for merge in merged:
            yield from ("\nMerged into it:", *entry(merge["memory"], _source(merge["memory"])))
        if said:
            yield f"\nAround then, in {said['agent']}:"
            yield from (f"  │ {line}" for line in said["text"].split("\n"))

    api = engine_api(workspace)
    found, said = api.browsing.show(memory_id=memory_id), api.transcripts.origin(memory_id=memory_id)
    merged = api.pairs.merged_into(memory_id=memory_id)
    about = {name: value for name, value in found.items() if name != "actions"}  # they are for editors
    report(
        {**about, "origin": said, "merged": [each["memory"] for each in merged]}, lambda _: describe(found)
    )


@command()
@id_argument
def history(memory_id: str, workspace: Path) -> None:
    """Show every revision of a memory.

    Example:
      pmb-lsp history ID
    """

    def describe(revisions: list[RevisionView]) -> Iterator[str]:
        has_several_values = len({each["id"] for each in revisions}) > 1
        for each in revisions:
            if has_several_values and each["revision"] == 1:
                yield f"The value {each['id']}:"
            reason = f": {each['reason']}" if each["reason"] else ""
            when = format_moment(each["revised_at"])
            yield f"{each['revision']}. {when}  {each['action']} by {each['revised_by']}{reason}"
            yield from (f"   {line}" for line in each["content"].split("\n"))

    report(engine_api(workspace).browsing.history(memory_id=memory_id), describe)


@command()
def review(workspace: Path) -> None:
    """List what deserves a look.

    That is what hurt in a trial or comes with fewer passes, what is often ignored or stale, what conflicts
    with another memory or nearly repeats it, what is often followed and could be pinned, and what agents
    wrote in the last week.

    Example:
      pmb-lsp review
    """

    def describe(entries: list[ReviewEntry]) -> Iterator[str]:
        for each in entries:
            yield from entry(each)
            yield from (f"  ! {reason}" for reason in each["reasons"])
            yield f"  → {' · '.join(action['label'].lower() for action in each['actions'])}"
        yield (
            "\nAct on one with `pmb-lsp confirm` (still true), `edit`, `accept`, `pin`, `trial`, "
            "`forget` or `duplicates`. `undo` takes it back."
            if entries
            else "Nothing needs a look."
        )

    report(engine_api(workspace).browsing.review(), describe)


def _source(memory: MemoryView) -> str:
    conversation = f", in conversation {memory['session']}" if memory["session"] else ""
    return format_moment(memory["timestamp"]) + conversation


def _whereabouts(memory: ListedMemory) -> str | None:
    return "on another branch" if memory["elsewhere"] else memory["stale"] and "stale"


@command()
@click.argument("query")
@click.option(
    "--top-k", "-k", type=click.IntRange(1, 100), default=5, show_default=True, help="How many results."
)
@click.option("--explain", is_flag=True, help="Say why each result is there.")
@click.option("--as-of", metavar="TIME", help="Search memory as it was then, such as 2026-03-01.")
def recall(query: str, top_k: int, explain: bool, as_of: str | None, workspace: Path) -> None:
    """Search memory by words and by meaning, in any language.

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
    report(recalled, describe)


def _explanation(result: RecallResult) -> Iterator[str]:
    shares = (f"{_SIGNALS[signal]} {share:.0%}" for signal, share in result["signals"].items() if share)
    yield f"    why: {printable(result['why'])}"
    yield f"    score from {', '.join(shares)}; {result['confidence']:.0%} likely to be on the subject"


@command()
@click.argument("query")
def search_history(query: str, workspace: Path) -> None:
    """Search past conversations and the repository's Markdown.

    Conversations are those that `pmb-lsp import` has read.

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

    report({"results": engine_api(workspace).transcripts.search_history(query=query)}, describe)


@command()
def handoff(workspace: Path) -> None:
    """Print where work stands, for pasting into any chat.

    As a hook tells a new conversation: blockers, where work stopped, open goals and recent decisions.

    Example:
      pmb-lsp handoff
    """
    text = engine_api(workspace).briefing.handoff()
    report({"text": text}, lambda _: [text or "There are no open goals, and nothing recent to hand over."])


@command()
@click.option("--limit", "-n", type=click.IntRange(1, 200), default=5, show_default=True, help="How many.")
def told(limit: int, workspace: Path) -> None:
    """Show the exact text that agents were last given, and why.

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

    report(engine_api(workspace).browsing.told(limit=limit), describe)
