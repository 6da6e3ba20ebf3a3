"""One change to several memories. Each is changed as if it were alone, and one undo takes them all back."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from hashlib import blake2b
from typing import cast

from ulid import ULID

from pmb_lsp.contract.selection import Failure, SelectionChanged, Verb, distinct_ids
from pmb_lsp.contract.sentences import quoted
from pmb_lsp.contract.views import Action, Changed, Done
from pmb_lsp.domain.errors import InvalidInputError, PmbError, UnavailableError
from pmb_lsp.domain.items import require_choice
from pmb_lsp.domain.text import count, headline
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.memories import revise, undo
from pmb_lsp.engine.memories.changes import already_made, catch_up_with_files
from pmb_lsp.engine.memories.summaries import file_verb, heading_of, side_effects
from pmb_lsp.engine.team.settings import is_settings_id
from pmb_lsp.engine.team.sync import try_shared_files
from pmb_lsp.exchange.shared_files import FOLDER
from pmb_lsp.store.changes import ChangeRecord, ChangeTable
from pmb_lsp.workspace.checkout import git_name

_NAMED = 3  # of each list in a summary
_REASONS = 10
_ID_LENGTH = 40

_Part = Callable[[Request], Changed | Done]
_USE_CASES: dict[str, Callable[..., Changed]] = {
    "confirm": revise.confirm,
    "pin": partial(revise.pin, pinned=True),
    "unpin": partial(revise.pin, pinned=False),
    "share": partial(revise.share, shared=True),
    "unshare": partial(revise.share, shared=False),
    "restore": lambda request, memory_id, revision: revise.restore(request, memory_id),
    "forget": revise.forget,
}


@dataclass
class _Outcome:
    changed: list[tuple[Changed, ChangeRecord]] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    failed: list[Failure] = field(default_factory=list)
    unrecorded: int = 0  # changes that cannot be undone, as their memory was erased or redacted


def change(request: Request, verb: Verb, ids: list[str], revisions: dict[str, int]) -> SelectionChanged:
    """If any would be refused, none is changed. What fails later, on a full disk say, is in the answer."""
    use_case: Callable[..., Changed] = _USE_CASES[require_choice(verb, "the change", [*_USE_CASES])]
    if row := next(filter(is_settings_id, ids), None):
        raise InvalidInputError(
            f"Nothing was changed: {row} is the project's settings, which you accept or decline by themselves"
        )
    seen = {memory_id.strip().upper(): revision for memory_id, revision in revisions.items()}
    parts: dict[str, _Part] = {
        each: partial(use_case, memory_id=each, revision=seen.get(each))
        for each in _trees_first(request, distinct_ids(ids))
    }
    request = replace(request, key=request.key or str(ULID()), git_name=git_name(request.checkout))
    if refused := _carry_out(replace(request, is_rehearsal=True), parts).failed:
        raise _refusal(request, refused, len(parts))
    return _concluded(request, _carry_out(request, parts))


def undo_any(
    request: Request, memory_id: str | None, revision: int | None = None, change: str | None = None
) -> Changed | Done:
    """Undoes a memory's change or a selection's. If one part cannot be undone, the others still are."""
    whole = _recorded(request, (memory_id or "").strip().upper())
    if not (whole and whole.parts):
        return undo.undo(request, memory_id, revision, change)
    records = filter(None, (_recorded(request, each) for each in reversed(whole.parts)))
    parts: dict[str, _Part] = {
        each.memory_id: partial(undo.undo, memory_id=each.memory_id, change=each.id) for each in records
    }
    request = replace(request, key=request.key or str(ULID()), git_name=git_name(request.checkout))
    outcome = _carry_out(request, parts)
    outcome.unrecorded = len(whole.parts) - len(parts)
    return _concluded(request, outcome)


def _recorded(request: Request, change_id: str) -> ChangeRecord | None:
    with request.engine.locked():
        tables = (ChangeTable(each.database) for each in request.engine.tables.values())
        return next((record for table in tables for record in table.with_id(change_id)), None)


def _trees_first(request: Request, ids: list[str]) -> list[str]:
    """Facts go before their subfacts: restoring a fact brings back only those that were forgotten with it."""
    with request.engine.locked():
        subfacts = {each for each in ids if (memory := request.catalog.find(each)) and memory.parent_id}
    return sorted(ids, key=subfacts.__contains__)


def _carry_out(request: Request, parts: dict[str, _Part]) -> _Outcome:
    outcome, taken_along = _Outcome(), set[str]()
    catch_up_with_files(request)
    for memory_id, part in parts.items():
        if memory_id in taken_along:
            continue
        request.engine.priority.give_way()
        own = _for_part(request, memory_id)
        try:
            answer = cast(Changed, part(own))
        except PmbError as error:
            if isinstance(error, UnavailableError) and not outcome.changed:
                raise
            outcome.failed.append({"id": memory_id, "error": str(error)})
            continue
        if answer["undo"] and (record := already_made(own)):
            outcome.changed.append((answer, record))
            taken_along |= set() if record.undoes else _subfacts_in(request, record)
        else:
            outcome.unchanged.append(memory_id)
    try_shared_files(request)  # a failure here must not hide what was done
    return outcome


def _for_part(request: Request, memory_id: str) -> Request:
    """Gives each part its own idempotency key, so that a request sent again after a crash repeats none.

    The key is short and hexadecimal like any other, so that redaction does not take it for a secret.
    """
    key = blake2b(ascii((request.key, memory_id)).encode(), digest_size=12).hexdigest()
    return replace(request, key=key, is_in_selection=True)


def _subfacts_in(request: Request, record: ChangeRecord) -> set[str]:
    with request.engine.locked():
        revised = (request.catalog.find(each) for each, *_ in record.revisions)
        return {each.id for each in revised if each and each.parent_id == record.memory_id}


def _concluded(request: Request, outcome: _Outcome) -> SelectionChanged:
    if outcome.failed and not outcome.changed:
        raise _refusal(request, outcome.failed, len(outcome.failed) + len(outcome.unchanged))
    sentences, action = [*_summary(request, outcome)], None
    try:
        action = _record(request, [record for _, record in outcome.changed]) if outcome.changed else None
    except UnavailableError as error:  # the person must still learn what was done
        sentences.append(f"Each can be undone only by itself: {error}")
    return {
        "done": " ".join(sentences),
        "undo": action,
        "changed": [answer for answer, _ in outcome.changed],
        "unchanged": outcome.unchanged,
        "failed": outcome.failed,
    }


def _record(request: Request, parts: Sequence[ChangeRecord]) -> Action:
    """Returns the undo. The record stands under an id of its own, which a person can type."""
    engine, first, new_id = request.engine, parts[0], str(ULID())
    record = ChangeRecord(
        id=new_id,
        memory_id=new_id,
        action=first.action,
        author=request.author,
        at=time.time(),
        parts=[each.id for each in parts],
    )

    def write() -> str:
        ChangeTable(engine.tables["project"].database).add(record)
        return record.id

    argument = {"id": engine.commit(request.key, write)}
    return Action(label="Redo" if first.is_reversal else "Undo", command="pmb.undo", argument=argument)


def _summary(request: Request, outcome: _Outcome) -> Iterator[str]:
    changed, failed = outcome.changed, outcome.failed
    if changed:
        names = ", ".join(
            quoted(each["content"], each["details"].get("heading")) for each, _ in changed[:_NAMED]
        )
        rest = f", and {len(changed) - _NAMED:,} more" if len(changed) > _NAMED else ""
        yield f"{heading_of(changed[0][1])}: {_memories(len(changed))}: {names}{rest}."
    if failed:
        yield f"Not done for {_memories(len(failed))}. {_reasons(request, failed)}"
    if outcome.unrecorded:
        yield f"Not done for {_memories(outcome.unrecorded)} erased or redacted since."
    if unchanged := len(outcome.unchanged):
        yield f"Unchanged: {_memories(unchanged)}."
    yield from _effects(request, changed)
    edits = (file for _, record in changed for file in record.files)
    for verb, n in Counter(file_verb(e.before is not None, e.after is not None) for e in edits).items():
        yield f"{verb} {count(n, 'file')} in {FOLDER}; commit that to pass it on."


def _effects(request: Request, changed: Sequence[tuple[Changed, ChangeRecord]]) -> Iterator[str]:
    """The side effects, with one sentence for all memories that had the same."""
    texts_by_effect: dict[str, list[str]] = {}
    for answer, record in changed:
        if effect := " ".join(side_effects(request, record)):
            texts_by_effect.setdefault(effect, []).append(answer["content"])
    effects = [*texts_by_effect.items()]
    for effect, (first, *others) in effects[:_NAMED]:
        yield f"{quoted(first)}{f', and likewise {len(others):,} more' if others else ''}: {effect}"
    if unsaid := sum(len(texts) for _, texts in effects[_NAMED:]):
        yield f"There were other effects on {_memories(unsaid)}."


def _refusal(request: Request, refused: Sequence[Failure], selected: int) -> InvalidInputError:
    if len(refused) == selected and len({each["error"] for each in refused}) == 1:
        return InvalidInputError(f"Nothing was changed: {refused[0]['error']}")
    return InvalidInputError(
        f"Nothing was changed, as it cannot be done for {len(refused):,} of the {selected:,}. "
        + _reasons(request, refused)
    )


def _reasons(request: Request, failed: Sequence[Failure]) -> str:
    def name(memory_id: str) -> str:
        with request.engine.locked():
            memory = request.catalog.find(memory_id)
        return (
            f"{memory.id} {quoted(memory.content, memory.heading)}"
            if memory
            else headline(memory_id, _ID_LENGTH)
        )

    reasons = [f"{name(each['id'])}: {each['error'].rstrip('.')}." for each in failed[:_REASONS]]
    rest = [f"And {len(failed) - _REASONS:,} more."] if len(failed) > _REASONS else []
    return " ".join(reasons + rest)


def _memories(n: int) -> str:
    return count(n, "memory", "memories")
