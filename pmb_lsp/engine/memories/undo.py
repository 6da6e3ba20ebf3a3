"""Takes back exactly what one change did, and leaves what came later. If the two overlap, it refuses."""

from functools import partial
from pathlib import Path
from typing import Any

from pmb_lsp.contract.sentences import quoted
from pmb_lsp.contract.views import Changed, Done
from pmb_lsp.domain.author import is_agent, is_person
from pmb_lsp.domain.errors import InvalidInputError, RefusedError
from pmb_lsp.domain.evidence import ALL_MEMORY
from pmb_lsp.domain.memory import CHECKOUT, FILE_DETAILS, FOLLOW_BRANCH, Memory
from pmb_lsp.domain.redaction import redact_value
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.memories import relatives
from pmb_lsp.engine.memories.changes import already_made, change_evidence, make_change
from pmb_lsp.engine.memories.permissions import require_movable, require_newest
from pmb_lsp.engine.memories.steps import Step
from pmb_lsp.engine.memories.summaries import changed_view, revised_in, summarise
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.engine.state.versions import version_of
from pmb_lsp.engine.team.files import FileDraft, file_of, text_of
from pmb_lsp.store.changes import ChangeRecord, ChangeTable, SharedFileEdit
from pmb_lsp.store.memories import UNDO_OF

# With the names that people know them by.
_FIELDS = {"content": "text", "anchor": "anchor", "pinned": "pin", "state": "state", "scope": "scope"}


def undo(
    request: Request, memory_id: str | None, revision: int | None = None, change: str | None = None
) -> Changed | Done:
    """Without `change`, the memory's last one. Only a trial's can be undone with no memory."""
    engine = request.engine
    subject = ALL_MEMORY if memory_id is None else memory_id.strip().upper()
    if (made := already_made(request)) is None:
        with engine.locked():
            record = _to_undo(request, subject, revision, change)
        action = record.action
        if record.revisions:
            return make_change(request, partial(_reversal, request, record), action=action, undoes=record)
        made = change_evidence(request, subject, action, partial(_revert_evidence, request, record), record)
    with engine.locked():
        return changed_view(request, made) if engine.catalog.find(subject) else summarise(request, made)


def last_change(engine: Engine, memory: Memory) -> ChangeRecord | None:
    """Call with the lock."""
    history, records = engine.history(memory), _changes_to(engine, memory.id)
    # What the engine inferred afterwards, or found in git, is not the change that a person means.
    history = history[:1] + [each for each in history[1:] if each.action not in (FOLLOW_BRANCH, CHECKOUT)]
    newest = next((each for each in reversed(history) if each.action != "infer"), memory)
    if records and records[-1].revision >= newest.revision:
        return records[-1]
    is_here = (history[-1].content, version_of(history[-1])) == (memory.content, version_of(memory))
    return _unrecorded_change(engine, history[-1]) if len(history) > 1 and is_here else None


def reverted(before: Memory, after: Memory, now: Memory) -> tuple[dict[str, Any], list[str]]:
    """The fields that take back one revision, and the names of those that have been changed again since."""
    fields: dict[str, Any] = {}
    details, overlaps = _reverted_details({**before.details}, {**after.details}, {**now.details})
    for name, label in _FIELDS.items():
        old, new, present = (getattr(each, name) for each in (before, after, now))
        if old != new == present:
            fields[name] = old
        elif new != old != present:
            overlaps.append(label)
    if "content" in fields:
        fields["wording"] = before.wording  # so the text gets its evidence back
        if now.anchor and now.anchor.inferred and after.anchor is None:  # from the text that now goes
            fields.setdefault("anchor", None)
    return fields | {"details": details}, overlaps


def _reverted_details(
    before: dict[str, Any], after: dict[str, Any], now: dict[str, Any]
) -> tuple[dict[str, Any], list[str]]:
    overlaps = []
    keys = (before | after).keys() - {"file_version"}  # which follows from the file that is written
    for key in sorted(key for key in keys if before.get(key) != after.get(key)):
        old, new, present = before.get(key), after.get(key), now.get(key)
        if key in ("allowed", "apart_from"):  # sets, whose members come and go one by one
            added, removed = {*(new or ())} - {*(old or ())}, {*(old or ())} - {*(new or ())}
            old = sorted({*(present or ())} - added | removed) or None
        elif present not in (old, new):
            overlaps += [] if key in FILE_DETAILS else ["status" if key == "branch_statuses" else key]
            continue
        now[key] = old
        if old is None:
            del now[key]
    return now, overlaps


def _changes_to(engine: Engine, memory_id: str) -> list[ChangeRecord]:
    """Oldest first. Those of a user-wide memory are in both stores."""
    records = (each for table in engine.tables.values() for each in ChangeTable(table.database).to(memory_id))
    return sorted(records, key=lambda each: (each.revision, each.at))


def _to_undo(request: Request, subject: str, revision: int | None, change_id: str | None) -> ChangeRecord:
    engine = request.engine
    records = _changes_to(engine, subject)

    def is_undone(record: ChangeRecord) -> bool:
        return any(each.undoes == record.id and not is_undone(each) for each in records)

    if (record := next((each for each in records if each.id == change_id), None)) is None:
        memory = request.catalog.get(subject)
        require_newest(memory, revision)
        if (record := last_change(engine, memory)) is None:
            raise InvalidInputError(f"{memory.id} has not been changed; to take it back, forget it")
        if change_id not in (None, record.id):
            raise InvalidInputError("That cannot be undone: the change is not on record.")
        if record.action == "unshare" and is_person(record.author) and not record.files:  # it was imported
            raise _refusal(memory, "its file is not on record; share it again")
    if is_undone(record):
        raise InvalidInputError("That has been undone already.")
    if is_agent(request.author) and is_person(record.author):
        raise RefusedError("a person made that change, so an agent cannot undo it")
    return record


def _unrecorded_change(engine: Engine, memory: Memory) -> ChangeRecord:
    """The newest revision, if it came from the engine, an import or a pull, with those that went with it."""
    subfacts = (
        each
        for each in relatives.subfacts_of(engine, memory)
        if (each.state, each.action) == (memory.state, memory.action) and each.revised_at >= memory.revised_at
    )
    carried = relatives.carry_over_from(engine, memory) if memory.action == "merge" else None
    revisions = [memory, *subfacts, *(carried[1:] if carried else ())]
    return ChangeRecord(
        id=f"revision {memory.revision}",
        memory_id=memory.id,
        action=memory.action,
        author=memory.revised_by,
        at=memory.revised_at,
        revisions=[(each.id, each.revision, each.revised_at) for each in revisions],
    )


def _reversal(request: Request, change: ChangeRecord) -> list[Step]:
    engine, files = request.engine, {each.memory_id: each for each in change.files}
    revisions = revised_in(engine, change)
    if len(revisions) < len(change.revisions):
        raise InvalidInputError("That cannot be undone: an import has replaced the memory's history.")
    steps = []
    for before, after in revisions:
        now = request.catalog.get(after.id)
        fields, overlaps = reverted(before, after, now)
        if overlaps:
            raise _refusal(now, f"its {' and '.join(overlaps)} changed again afterwards")
        step = _made_valid(request, Step(now, "undo", fields, UNDO_OF + after.action), before, after)
        if now.id in files:
            step = step._replace(file=_earlier_file(request, step, before, files[now.id]))
        elif after.action == "share" and (name := file_of(request, now)):  # from before an upgrade or import
            step = step._replace(file=FileDraft(name, None))
        steps.append(step)
    return steps


def _made_valid(request: Request, step: Step, before: Memory, after: Memory) -> Step:
    """The earlier state may no longer fit the memories around it."""
    engine, now, fields = request.engine, step.memory, step.fields
    if fields.get("state") == "live":
        fields["state"] = relatives.revived_state(engine, now)
        if now.state == "merged" and not is_person(after.revised_by):  # or it would be merged again
            fields["details"] = relatives.kept_apart(step.after, now.details["merged_into"])
    elif fields.get("state") == "merged" and relatives.survivor_of(engine, before) is None:
        raise _refusal(now, "the memory that it was merged into has changed")
    if step.after.scope == "user" and step.after.anchor and step.after.anchor.inferred:
        fields["anchor"] = None
    require_movable(request, now, step.after)
    return step


def _earlier_file(request: Request, step: Step, before: Memory, edit: SharedFileEdit) -> FileDraft | None:
    """None leaves a file that has changed since to follow the fields, as in any other change."""
    if edit.root != redact_value(request.root) and Path(edit.root).exists():
        raise _refusal(step.memory, f"it changed a file in {edit.root}; undo it there")
    name = file_of(request, step.memory)
    if edit.before is None:
        return FileDraft(name or edit.name, None)
    if (name and text_of(request, name)) != edit.after:
        return None
    if (step.after.state, step.after.scope) != ("live", "project"):
        raise _refusal(step.memory, "only a live lesson of this project can be shared")
    return FileDraft(edit.name, edit.before, before)


def _revert_evidence(request: Request, change: ChangeRecord) -> dict[str, Any]:
    """In a transaction."""
    records = request.engine.records
    if change.mark:
        status, mark_id = change.mark
        if mark_id is not None:
            records.surfacings.unmark(mark_id)
            return {"mark": (status, None)}
        lesson = request.catalog.get(change.memory_id)
        return {"mark": (status, records.surfacings.mark_latest(lesson, status, request.author))}
    assert change.trial is not None
    before, after = change.trial
    if (present := records.trials.all().get(change.memory_id)) != after:
        since = "started" if present else "stopped"
        raise InvalidInputError(f"That cannot be undone: the trial was {since} since.")
    return {"trial": (after, records.trials.put(change.memory_id, before))}


def _refusal(memory: Memory, why: str) -> InvalidInputError:
    return InvalidInputError(f"That cannot be undone on {quoted(memory.content, memory.heading)}: {why}.")
