"""Commands that list and show memories."""

from collections.abc import Iterator
from pathlib import Path
from typing import get_args

import click

from pmb_lsp.cli.common import command, engine_api, entry, id_argument, report
from pmb_lsp.contract.views import ListedMemory, MemoryDetail, MemoryView, ReviewEntry, RevisionView
from pmb_lsp.domain.memory import Kind
from pmb_lsp.domain.times import format_moment


@command("list")
@click.option(
    "--kind", type=click.Choice(get_args(Kind)), metavar="KIND", help="Only this kind, such as lesson."
)
@click.option("--forgotten", is_flag=True, help="List what was forgotten instead.")
def list_memories(kind: str | None, forgotten: bool, workspace: Path, as_json: bool) -> None:
    """List every live memory, newest first.

    \b
    Examples:
      pmb-lsp list --kind lesson
      pmb-lsp list --forgotten
    """

    def describe(memories: list[ListedMemory]) -> list[str]:
        empty = "None." if kind or forgotten else "No memories yet. Add one with `pmb-lsp remember`."
        return [line for memory in memories for line in entry(memory, _whereabouts(memory))] or [empty]

    report(engine_api(workspace).browsing.memories(kind=kind, forgotten=forgotten), as_json, describe)


@command()
@id_argument
def show(memory_id: str, workspace: Path, as_json: bool) -> None:
    """Show one memory in full, with its evidence and the talk that it came from.

    \b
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
        {**about, "origin": said, "merged": [each["memory"] for each in merged]},
        as_json,
        lambda _: describe(found),
    )


@command()
@id_argument
def history(memory_id: str, workspace: Path, as_json: bool) -> None:
    """Show every revision of a memory.

    \b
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

    report(engine_api(workspace).browsing.history(memory_id=memory_id), as_json, describe)


@command()
def review(workspace: Path, as_json: bool) -> None:
    """List what deserves a look.

    That is what hurt in a trial or comes with fewer passes, what is often ignored or stale, what conflicts
    with another memory or nearly repeats it, what is often followed and could be pinned, and what agents
    wrote in the last week.

    \b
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

    report(engine_api(workspace).browsing.review(), as_json, describe)


def _source(memory: MemoryView) -> str:
    conversation = f", in conversation {memory['session']}" if memory["session"] else ""
    return format_moment(memory["timestamp"]) + conversation


def _whereabouts(memory: ListedMemory) -> str | None:
    return "on another branch" if memory["elsewhere"] else memory["stale"] and "stale"
