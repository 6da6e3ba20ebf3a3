"""Carries out a change whole, in the store and in the shared files, and records what it did.

A use case only plans its steps. `summaries` describes the record, and `undo` reverses it.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any

from ulid import ULID

from pmb_lsp.code.anchors.trail import Sighting
from pmb_lsp.contract.views import Changed
from pmb_lsp.domain.author import is_agent
from pmb_lsp.domain.memory import ANNOTATE, Memory
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.memories.enforcement import enforcement_edit, save_enforcement
from pmb_lsp.engine.memories.permissions import require_may_change
from pmb_lsp.engine.memories.steps import Step
from pmb_lsp.engine.memories.summaries import changed_view
from pmb_lsp.engine.team.files import StagedFile, note_written, staged_file
from pmb_lsp.engine.team.sync import follow_shared_files
from pmb_lsp.engine.team.unseen import as_seen_now
from pmb_lsp.store.changes import ChangeRecord, ChangeTable


class _OvertakenError(Exception):
    """A memory was revised between the plan and its commit."""


def make_change(
    request: Request,
    plan: Callable[[], Sequence[Step]],
    *,
    action: str | None = None,
    undoes: ChangeRecord | None = None,
    given: str | None = None,
) -> Changed:
    """`plan` is called with the lock. Its first step is on the memory that the change is about.

    `action` is by default that step's. `given` is the text that the person gave, before redaction.
    """
    change = None
    while change is None:
        with suppress(_OvertakenError):
            change = already_made(request) or _attempt(request, plan, action, undoes)
    if request.engine.checkouts.has_changed(request.checkout.root):
        catch_up_with_files(request)
    return changed_view(request, change, given)


def catch_up_with_files(request: Request) -> None:
    """It looks at every shared file, so a selection does it once. Only a person's change reaches one."""
    if not (is_agent(request.author) or request.is_in_selection):
        follow_shared_files(request)


def change_evidence(
    request: Request,
    memory_id: str,
    action: str,
    write: Callable[[], dict[str, Any]],
    undoes: ChangeRecord | None = None,
) -> ChangeRecord:
    """For a mark or a trial. `write` returns the record's `mark` or `trial`, or nothing if it did nothing."""
    engine, change = request.engine, _new_record(request, memory_id, action, undoes)

    def write_and_record() -> str:
        nonlocal change
        if effects := write():
            memory = engine.catalog.find(memory_id)
            change = replace(change, revision=memory.revision if memory else 0, **effects)
            ChangeTable(engine.tables["project"].database).add(change)
        return change.id

    with engine.locked():
        if made := already_made(request):
            return made
        engine.commit(request.key, write_and_record)
    return change


def already_made(request: Request) -> ChangeRecord | None:
    if (key := request.key) is None:
        return None
    with request.engine.locked():
        tables = (ChangeTable(each.database) for each in request.engine.tables.values())
        return next((change for table in tables for change in table.made_by(key)), None)


def _new_record(request: Request, memory_id: str, action: str, undoes: ChangeRecord | None) -> ChangeRecord:
    return ChangeRecord(
        id=str(ULID()),
        memory_id=memory_id,
        action=action,
        author=request.author,
        at=time.time(),
        undoes=undoes.id if undoes else None,
        is_reversal=undoes is not None and not undoes.is_reversal,
    )


def _attempt(
    request: Request, plan: Callable[[], Sequence[Step]], action: str | None, undoes: ChangeRecord | None
) -> ChangeRecord:
    engine, author = request.engine, request.author
    with ExitStack() as staging:
        if not is_agent(author):
            staging.enter_context(engine.workbench.sharing)
            catch_up_with_files(request)
        with engine.locked():
            steps = plan()
            if request.is_rehearsal:
                for step in (each for each in steps if each.is_news):
                    _require_allowed(request, step)
                return _new_record(request, steps[0].memory.id, action or steps[0].action, undoes)
            seen = [request.catalog.get(step.memory.id) for step in steps]
        files = [
            file
            for step in ([] if is_agent(author) else steps)
            if (file := staging.enter_context(staged_file(request, step.memory, step.after, step.file)))
        ]
        change = _new_record(request, steps[0].memory.id, action or steps[0].action, undoes)
        with engine.locked():
            if seen != [request.catalog.find(step.memory.id) for step in steps]:
                raise _OvertakenError
            subject = steps[0].memory
            is_reanchored = steps[0].after.anchor != subject.anchor
            if is_reanchored and subject.is_placed:
                change = replace(change, trail=[each.written() for each in engine.trails.of(subject)])
            change = _commit(request, change, steps, files, undoes)
            if undoes:
                _resume(request, undoes, is_reanchored)
            return change


def _resume(request: Request, undone: ChangeRecord, is_reanchored: bool) -> None:
    """Gives the background jobs back what they knew before the change that was undone."""
    engine, memory = request.engine, request.catalog.get(undone.memory_id)
    if undone.trail and is_reanchored and memory.is_placed:
        engine.trails.save(memory, tuple(map(Sighting.read, undone.trail)))
    for pairs in engine.pairs.values() if undone.partners else ():
        pairs.check_again(undone.partners)  # some pairs are found from one side only


def _commit(
    request: Request,
    change: ChangeRecord,
    steps: Sequence[Step],
    files: Sequence[StagedFile],
    undoes: ChangeRecord | None,
) -> ChangeRecord:
    engine, subject, scope = request.engine, steps[0].memory, steps[0].after.scope
    table, pairs = engine.tables[scope], engine.pairs[subject.scope]
    with_file = {file.edit.memory_id: file for file in files}
    edits = (enforcement_edit(request, each, undoes) for each in steps)
    enforcements = {edit.memory_id: edit for edit in edits if edit}
    news = [each for each in steps if each.is_news or each.memory.id in {*with_file, *enforcements}]

    def write() -> str:
        nonlocal change
        for memory, *_ in steps:
            if engine.tables[memory.scope].get(memory.id).revision != engine.catalog.get(memory.id).revision:
                raise _OvertakenError
        partners = [partner for step in news for partner in pairs.partners(step.memory.id)]
        added = [
            _add_revision(request, _with_version(request, each, with_file.get(each.memory.id)))
            for each in news
        ]
        for edit, lesson in files:
            note_written(request, edit.name, edit.memory_id, lesson)
        # From the stored revision, which has the new wording's number.
        saved = [
            save_enforcement(request, each, enforcements[each.id])
            for each in added
            if each.id in enforcements
        ]
        change = replace(
            change,
            enforcements=saved,
            revision=table.get(subject.id).revision,
            revisions=[(each.id, each.revision, each.revised_at) for each in added],
            files=[file.edit for file in files],
            partners=partners,
        )
        ChangeTable(table.database).add(change)
        return change.id

    if news:
        engine.commit(request.key, write, scope)
    if scope != subject.scope:  # it is copied before it is removed, so a crash between the two loses nothing
        source = engine.tables[subject.scope]
        engine.commit(
            None, lambda: source.erase(source.get(subject.id), "moved", change.author), subject.scope
        )
    return change


def _require_allowed(request: Request, step: Step) -> None:
    # A goal's progress, the same words again and an added trigger override nobody.
    if step.action not in ("update", "repeat", ANNOTATE):
        attempt = f"{step.action} it" if step.memory.scope == step.after.scope else "change its scope"
        require_may_change(request.engine.tables[step.memory.scope], step.memory, request.author, attempt)


def _with_version(request: Request, step: Step, file: StagedFile | None) -> Step:
    """It says which version of its file it describes. A live lesson without a file is the person's own."""
    details = step.after.details.copy()
    # An undo that returns to a version which was in review puts it back there.
    if file and not (step.action == "undo" and file.lesson and "file_seen" not in details):
        details = as_seen_now(request, step.after, is_removed=not file.lesson)
    if file and file.lesson:
        details["file_version"] = file.lesson.version
    elif step.after.scope == "user" or (
        step.after.state == "live" and (file or not request.is_shared(step.memory.id))
    ):
        details.pop("file_version", None)
        details.pop("file_seen", None)
    return step._replace(fields=step.fields | {"details": details})


def _add_revision(request: Request, step: Step) -> Memory:
    step = step._replace(memory=request.engine.checkouts.made_newest(step.memory))
    memory, author = step.memory, request.author
    source, target = request.engine.tables[memory.scope], request.engine.tables[step.after.scope]
    _require_allowed(request, step)
    if source is target:
        target.revise(memory, step.action, author, step.reason, **step.fields)
    else:
        # Its number is above that of the empty memory that it leaves, so every engine prefers it.
        moved = replace(step.after, revision=memory.revision + 2, action="move", reason=step.reason)
        target.adopt([*source.history(memory.id), replace(moved, revised_by=author, revised_at=time.time())])
    return target.get(memory.id)
