"""Hands what was read from an export, a vault, pmb-ai or a list to the engine, and says what became of it."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from pmb_lsp.agents.shells import author_of_shell
from pmb_lsp.cli.common import one_line, progress_bar, report, warn
from pmb_lsp.contract.transcripts import empty_report
from pmb_lsp.contract.transfer import Taken, TransferApi
from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.author import is_agent
from pmb_lsp.domain.errors import RefusedError
from pmb_lsp.domain.memory import LESSON_KINDS
from pmb_lsp.domain.redaction import redact
from pmb_lsp.domain.text import count
from pmb_lsp.exchange.archive.batches import Translation, batches, memory_batches
from pmb_lsp.exchange.archive.teammates import as_a_teammates
from pmb_lsp.exchange.hauls import Haul
from pmb_lsp.exchange.records import Record

_SOURCES = {
    "export": "an export",
    "store": "a store",
    "vault": "a vault",
    "pmb-ai": "pmb-ai's memory",
    "list": "a list",
}
# Deletions come after the memories: their store may hold a deleted text again, on a person's word.
_SECTIONS = (
    "deletion_keys",
    "deleted",
    "proposals",
    "shares",
    "conversations",
    "checks",
    "trials",
    "fixes",
    "transcripts",
)
_NAMED = 20


def import_haul(
    transfer: TransferApi, haul: Haul, path: Path, own_name: str, *, dry_run: bool, as_json: bool
) -> list[str]:
    """Returns its problems. `own_name` is the git name of whoever imports."""
    by_agent = is_agent(author_of_shell(os.environ))
    if by_agent and haul.source in ("export", "store"):
        raise RefusedError(
            f"{path} says what people wrote and decided, so an agent cannot import it; "
            "ask the user to run this in their own terminal"
        )
    sections = {"memories": haul.sections.get("memories", [])} if by_agent else haul.sections
    is_a_teammates = haul.made_by.casefold() not in ("", own_name.casefold())
    sections, private = as_a_teammates(sections, haul.made_by) if is_a_teammates else (sections, [])
    with progress_bar("Importing", " records") as show:
        taken, new = _send(transfer, Haul(haul.source, sections), show, dry_run)
    outcomes = Counter(answer["outcome"] for _, answer in taken)
    added = [
        record | {"author": answer.get("written_by", record["author"])}
        for record, answer in taken
        if answer["outcome"] == "added"
    ]
    is_unsigned = haul.source in ("export", "vault") and not haul.made_by
    as_own = [each for each in added if is_unsigned and each["scope"] == "user"]
    done: dict[str, Any] = {
        **empty_report(),
        "format": haul.source,
        "sources": 1,
        "messages": new["transcripts"],
        "lessons": [_lesson(each, path, dry_run) for each in added if each["kind"] in LESSON_KINDS],
        **{outcome: outcomes[outcome] for outcome in ("added", "updated", "unchanged")},
        "evidence": new["conversations"] + new["checks"],
        "left_out": [{"id": answer["id"], "why": answer["why"]} for _, answer in taken if answer["why"]]
        + [{"id": each, "why": f"it is a user-wide memory of {haul.made_by}"} for each in private],
        "taken_as_own": [each["id"] for each in as_own],
        "problems": haul.problems,
    }

    def describe(_: object) -> Iterator[str]:
        yield f"Found {count(len(taken), 'memory', 'memories')} in {_SOURCES[haul.source]}."
        if is_a_teammates:
            yield f"It was made by {haul.made_by}, and your git name is {own_name or 'not set'}."
        changed = [(record, answer) for record, answer in taken if answer["outcome"] in ("added", "updated")]
        for record, answer in changed[:_NAMED]:
            state = "" if record["state"] == "live" else f" ({record['state']})"
            sign = "+" if answer["outcome"] == "added" else "~"
            yield one_line(f"{sign} {record['kind']}{state}: {redact(record['content'])}", 0)
        if len(changed) > _NAMED:
            yield f"  and {len(changed) - _NAMED:,} more"
        yield from _summary(done, dry_run)
        if is_unsigned and (as_own or (added and haul.source == "export")):
            yield from _unsigned(as_own, dry_run)
        if by_agent and haul.sections.get("conversations"):
            yield "Its follow marks were left out: only a person can import evidence."

    if taken or not haul.problems or as_json:
        report(done, as_json, describe)
    for problem in haul.problems:
        warn(problem)
    return haul.problems


def _send(
    transfer: TransferApi, haul: Haul, show: Callable[[int, int], None], dry_run: bool
) -> tuple[list[tuple[Record, Taken]], Counter[str]]:
    sections, translation = haul.sections, Translation()
    total, taken = sum(map(len, sections.values())), []
    is_one_store = haul.source in ("export", "store", "vault")
    for batch, kin in memory_batches(sections.get("memories", []), is_one_store=is_one_store):
        answers = transfer.take_memories(records=[*map(translation.memory, batch)], kin=kin, dry_run=dry_run)
        for record, answer in zip(batch, answers, strict=True):
            translation.note(record, answer["id"], answer["wordings"], answer["outcome"])
            taken.append((record, answer))
        show(len(taken), total)
    new, done = Counter[str](), len(taken)
    for name in _SECTIONS:
        for batch in batches(translation.section(name, sections.get(name, []))):
            new[name] += transfer.take_records(section=name, records=batch, dry_run=dry_run)
            show(done := min(done + len(batch), total), total)
    return taken, new


def _summary(done: dict[str, Any], dry_run: bool) -> Iterator[str]:
    news = [
        done["added"] and count(done["added"], "new memory", "new memories"),
        done["updated"] and f"changes to {count(done['updated'], 'memory', 'memories')}",
        done["evidence"] and count(done["evidence"], "record of evidence", "records of evidence"),
        done["messages"] and count(done["messages"], "message"),
    ]
    said = ", ".join(filter(None, news))
    known = f" {done['unchanged']:,} already here." if done["unchanged"] else ""
    yield (f"{'Would import' if dry_run else 'Imported'} {said}." if said else "Nothing new.") + known
    if left_out := done["left_out"]:
        yield f"Left out {len(left_out):,}:"
        yield from (f"  {each['id']}  {each['why']}" for each in left_out[:_NAMED])


def _unsigned(user_wide: list[Record], dry_run: bool) -> Iterator[str]:
    yield f"It does not say who made it, so it {'would be' if dry_run else 'was'} taken as your own."
    if user_wide:
        memories = count(len(user_wide), "user-wide memory", "user-wide memories")
        yield f"That includes {memories}, for all your projects. To forget any that is someone else's:"
        for each in user_wide:
            yield one_line(f"pmb-lsp forget {each['id']}  # {redact(each['content'])}", 0)


def _lesson(record: Record, path: Path, dry_run: bool) -> dict[str, Any]:
    anchor = record["anchor"] and str(Anchor(**record["anchor"]))
    known = {"content": redact(record["content"]), "author": record["author"], "anchor": anchor}
    return {"id": None if dry_run else record["id"], **known, "path": str(path)}
