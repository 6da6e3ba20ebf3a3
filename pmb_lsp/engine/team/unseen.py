"""The changes to a checkout's shared lessons that the person has yet to see.

A version that they wrote or confirmed names, in `file_seen`, the commit that was checked out then. It is news
again only if git shows that the file has left that version since. So no change of branch can make news.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from pmb_lsp.domain.author import is_me
from pmb_lsp.domain.memory import Details, Memory
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.state.versions import revision_of, version_of
from pmb_lsp.engine.team.commits import FileChange, changes_by_name, committed, lessons_in
from pmb_lsp.exchange.shared_files import SharedLesson
from pmb_lsp.store.memories import not_undone
from pmb_lsp.store.shares import REMOVED, Holding
from pmb_lsp.workspace.merges import is_ancestor

_is_ancestor = lru_cache(maxsize=4_096)(is_ancestor)


class Unseen(NamedTuple):
    lesson: Memory
    holding: Holding
    commit: FileChange | None  # None if it is not committed
    earlier: Memory | None  # None for an addition or a removal


class _Step(NamedTuple):
    """What one commit did to a lesson, under whichever names. A file that cannot be read has no version."""

    change: FileChange
    before: str | None
    after: str | None
    earlier_text: str | None


def as_seen_now(request: Request, lesson: Memory, *, is_removed: bool) -> Details:
    """Its details, once the person has seen its file as this checkout has it."""
    head = _head_of(request)
    return lesson.details | (Details(removal_seen=head) if is_removed else Details(file_seen=head))


def unseen_changes(request: Request, ids: Iterable[str] | None = None) -> list[Unseen]:
    """To these lessons, or to any. Call it outside the lock: it runs git."""
    engine, checkout = request.engine, request.checkout
    with engine.locked():
        holdings = engine.checkouts.holdings(checkout.root)
        found = (
            request.catalog.find(each) for each in (holdings if ids is None else ids) if each in holdings
        )
        held = [
            (each, holdings[each.id], engine.records.shares.names_of(each.id))
            for each in found
            if each
            and (each.scope, each.state) == ("project", "live" if holdings[each.id].version else "archived")
        ]
    log = changes_by_name(checkout, _head_of(request)) if held else {}
    changes = {
        lesson.id: _by_commit(each for name in {*names} for each in log.get(name, ()))
        for lesson, _, names in held
    }
    # Most files were added once, and have been seen.
    held = [each for each in held if len(changes[each[0].id]) > 1 or _mark_of(each[0], each[1]) is None]
    blobs = (blob for lesson, *_ in held for each in changes[lesson.id] for blob in (each.before, each.after))
    written, at_head = (
        lessons_in(checkout, filter(None, blobs)),
        committed(checkout, (each.name for _, each, _ in held)),
    )
    unseen = []
    for lesson, holding, _ in held:
        steps = [*_steps(changes[lesson.id], written)]
        is_committed = _version_in(at_head, holding.name) == holding.version
        arrivals = [each for each in steps if each.after == holding.version] if is_committed else []
        if not _is_seen(request, lesson, holding, steps, arrivals):
            earlier = _earlier(request, lesson, steps, arrivals) if holding.version else None
            unseen.append(Unseen(lesson, holding, arrivals[0].change if arrivals else None, earlier))
    return unseen


def _head_of(request: Request) -> str:
    return request.engine.workbench.shared_folders[request.checkout.root].head or ""


def _mark_of(lesson: Memory, holding: Holding) -> str | None:
    return lesson.details.get("file_seen") if holding.version else lesson.details.get("removal_seen")


def _by_commit(changes: Iterable[FileChange]) -> list[FileChange]:
    """A rename is one change."""
    groups = (
        [*group] for _, group in groupby(sorted(changes, key=lambda each: each.age), lambda each: each.age)
    )
    return [
        group[0]._replace(before=max(each.before for each in group), after=max(each.after for each in group))
        for group in groups
    ]


def _version_in(lessons: dict[str, SharedLesson | None], key: str) -> str | None:
    if key not in lessons:
        return REMOVED
    return lesson.version if (lesson := lessons[key]) else None


def _steps(changes: Sequence[FileChange], written: dict[str, SharedLesson | None]) -> Iterator[_Step]:
    for change in changes:
        before, after = _version_in(written, change.before), _version_in(written, change.after)
        if before != after:
            yield _Step(
                change, before, after, lesson.text if (lesson := written.get(change.before)) else None
            )


def _is_seen(
    request: Request, lesson: Memory, holding: Holding, steps: list[_Step], arrivals: list[_Step]
) -> bool:
    def was_there(step: _Step, commit: str) -> bool:
        return bool(commit) and _is_ancestor(request.checkout, step.change.commit, commit)

    if (mark := _mark_of(lesson, holding)) is None:  # its removal may be older than the clone
        return (
            not holding.version
            and bool(arrivals)
            and was_there(arrivals[0], lesson.details.get("file_seen", ""))
        )
    # With one arrival, a branch that left the version was merged without that change.
    departures = [] if len(arrivals) == 1 else [each for each in steps[:-1] if each.before == holding.version]
    return all(was_there(each, mark) for each in departures)


def _earlier(request: Request, lesson: Memory, steps: list[_Step], arrivals: list[_Step]) -> Memory | None:
    """The last version that the person saw, or else the one just before."""
    if len(arrivals) > 1 and arrivals[0].before == REMOVED:
        return None
    with request.engine.locked():
        history = request.engine.history(lesson)
    versions = (version for each in steps for version in (each.after, each.before) if version)
    in_git = filter(None, (revision_of(each, history) for each in versions))
    others = [
        each for each in (*in_git, *reversed(not_undone(history))) if version_of(each) != version_of(lesson)
    ]
    if seen := [each for each in others if "file_seen" in each.details or is_me(each.revised_by)]:
        return seen[0]
    if arrivals and (text := arrivals[0].earlier_text):
        return revision_of(arrivals[0].before or "", history) or replace(lesson, content=text)
    return others[0] if others else None
