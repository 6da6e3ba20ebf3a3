"""Keeps each checkout's lessons as its imported rules files have them."""

import logging
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from pmb_lsp.domain.author import ENGINE
from pmb_lsp.domain.errors import PmbError
from pmb_lsp.domain.memory import Draft, Memory, Scope
from pmb_lsp.domain.times import DAY
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.memories.revisions import is_retired
from pmb_lsp.engine.rules_files.alignment import key_of_lesson
from pmb_lsp.engine.rules_files.lessons import rule_lesson
from pmb_lsp.engine.rules_files.reading import Occasion, Reading
from pmb_lsp.engine.rules_files.writers import agent_at_work
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.engine.state.rules_watch import RuleLesson, RulesWatch
from pmb_lsp.engine.state.versions import version_of
from pmb_lsp.engine.team.repairs import mend_shared_files
from pmb_lsp.store.rules_files import Role
from pmb_lsp.workspace.files import FileStamp, file_stamp

log = logging.getLogger(__name__)

_MAX_READINGS = 3
_WRITES_PER_COMMIT = 50
_FOLLOWING = "following the rules files"
_MANY_LESSONS = 1_000
_PATIENCE_SECONDS, _PATIENCE_WITH_MANY_SECONDS = 60, 2


def try_rules_files(request: Request, *, saved: str = "") -> None:
    """Follows what has changed, for a stat of each file if nothing has. Call it outside the engine's lock.

    `saved` is a file that a person has just saved. With very many lessons, a long reading goes on in the
    background, and requests meanwhile get the lessons as they are.
    """
    if (changed := changed_rules_files(request)) is None:
        return

    def suspect(path: str) -> str | None:
        return None if path == saved else agent_at_work(request, path)

    # An editor that has just saved a file is about to say so, which is how a person's words are known.
    if not any(_is_open(request, each) and suspect(each) for each in changed):
        follow = partial(_try, request, Occasion(suspect=suspect))
        has_many = len(_watch(request).lessons) > _MANY_LESSONS
        patience = _PATIENCE_WITH_MANY_SECONDS if has_many else _PATIENCE_SECONDS
        request.tracker.background.run(_FOLLOWING, follow, patience)


def follow_for_hook(request: Request, patience: float, *, is_a_start: bool) -> None:
    """After `patience` seconds, the hook goes on with the lessons as they are, and the reading without it."""
    is_in_doubt = is_a_start and _may_have_moved_unseen(request)
    if is_in_doubt or changed_rules_files(request) is not None:
        suspect = partial(agent_at_work, request, reported_until=time.time())
        follow = partial(_try, replace(request, key=None), Occasion(is_thorough=is_a_start, suspect=suspect))
        request.tracker.background.run(_FOLLOWING, follow, patience)


def poll_rules_files(request: Request) -> None:
    """While an agent works, a change is left to its next hook, which says whether the agent made it."""
    changed = changed_rules_files(request)
    if changed is not None and not any(agent_at_work(request, each) for each in changed):
        try_rules_files(request)


def settle_at_start(request: Request) -> list[str]:
    """Gives shared files the headings that their lessons have gained. Returns notices for the person."""
    watch = _watch(request)
    mended = {key for key, news in watch.news.copy().items() if news == "mended"} - watch.mended_for_team
    watch.mended_for_team |= mended
    faults = mend_shared_files(request.engine, request.checkout.root, mended) if mended else {}
    return [*(f"{each}. Its lessons stay as they were." for each in watch.faults.values()), *faults.values()]


def follow_rules_files(request: Request, occasion: Occasion, *, dry_run: bool = False) -> Reading:
    """Returns the first reading. A second one takes in what that stored."""
    engine, root = request.engine, request.checkout.root
    with engine.workbench.following:
        try:
            first = _read(request, occasion, dry_run=dry_run)
            for _ in range(1, 0 if dry_run else _MAX_READINGS):
                if engine.checkouts.has_changed_lines(root):
                    _read(request, occasion._replace(is_thorough=False), dry_run=False)
        except BaseException:  # a full disk, say. The next call starts afresh
            _watch(request).stamps = None
            raise
    return first


def changed_rules_files(request: Request) -> list[str] | None:
    """None if there is nothing to follow, and empty if only lessons have changed. It waits for no lock."""
    watch, root, now = _watch(request), request.checkout.root, time.time()
    if (stamps := watch.stamps) is None:
        return []
    changed = [path for path, stamp in stamps.items() if stamp != _stamp(root / path)]
    if changed or request.engine.checkouts.has_changed_lines(root):
        return changed
    watch.read_at = now
    return None


def followed_files(engine: Engine) -> list[str]:
    """Those that a live lesson came from, and is not shared."""
    with engine.locked():
        lessons = engine.catalog.select(["lesson"])
    own = (each for each in reversed(lessons) if each.scope == "project" and not version_of(each))
    return [*dict.fromkeys(each.details["rules_file"] for each in own if "rules_file" in each.details)]


def keep_without_files(request: Request, paths: Iterable[str]) -> None:
    """For lessons that come from another store. A file that was never here has not been deleted."""
    engine, files = request.engine, request.engine.records.rules_files

    def write() -> None:
        for path in sorted(absent - files.all().keys()):
            files.save(path, "list")

    if absent := {each for each in paths if _stamp(request.checkout.root / each) is None}:
        engine.commit(None, write)


def _watch(request: Request) -> RulesWatch:
    return request.engine.workbench.rules_watches[request.checkout.root]


def _is_open(request: Request, path: str) -> bool:
    with request.engine.locked():
        return request.engine.sources.buffer(request.connection, request.checkout, path) is not None


def _try(request: Request, occasion: Occasion) -> None:
    try:
        with request.engine.workbench.following:
            is_in_doubt = occasion.is_thorough and _may_have_moved_unseen(request)
            if is_in_doubt or changed_rules_files(request) is not None:
                follow_rules_files(request, occasion)
    except (PmbError, OSError) as error:
        log.warning("the rules files could not be followed: %s", error)
    except Exception:  # the job's boundary: every request comes by here, and one file must not fail them all
        log.exception("the rules files could not be followed")


def _may_have_moved_unseen(request: Request) -> bool:
    """No stamp shows a new file that holds a retired line, or the removal of another worktree."""
    watch = _watch(request)
    retired_at = max((each.newest.revised_at for each in watch.lessons if is_retired(each.newest)), default=0)
    return retired_at > time.time() - DAY or bool(watch.differing) or watch.has_files_to_reread


def _read(request: Request, occasion: Occasion, *, dry_run: bool) -> Reading:
    engine, root, watch, now = request.engine, request.checkout.root, _watch(request), time.time()
    watched, watch.stamps = watch.stamps or {}, None
    with engine.locked():
        engine.checkouts.take_changed_lines(root)
        known, memories = engine.records.rules_files.all(), engine.catalog.from_rules_files()
    watch.lessons = _lessons(engine, watch, memories)
    paths = {*watched, *known, *(each.path for each in watch.lessons), *occasion.imported}
    stamps = {path: _stamp(root / path) for path in paths}  # first, so that a later change counts as new
    reading = Reading(replace(request), watch, known, occasion)
    if dry_run:
        return reading
    _store(request, reading, known, is_typed=not occasion.imported)
    with engine.locked():
        engine.checkouts.hold_lines(root, reading.differing)
        if reading.differing != watch.differing:
            engine.changes.announce()
            engine.on_memory_change()
    watch.lessons, watch.with_a_line = _in_order(watch.lessons, reading.order), set(reading.order)
    watch.differing, watch.faults, watch.read_at = reading.differing, reading.faults, now
    watch.restated = reading.restated
    watch.has_files_to_reread = bool({each.path for each in watch.lessons} - {*known, *reading.files})
    watch.stamps = {path: _stamp(root / path) for path in reading.watched} | stamps
    return reading


def _lessons(engine: Engine, watch: RulesWatch, memories: list[Memory]) -> list[RuleLesson]:
    """In the order that they had, with the new ones last."""
    before = {each.id: each for each in watch.lessons}
    places = {key: number for number, key in enumerate(before)}
    lessons = []
    for memory in sorted(
        memories, key=lambda each: (places.get(each.id, len(places)), each.occurred_at, each.id)
    ):
        lesson = before.get(memory.id)
        if lesson is None or lesson.newest is not memory:
            with engine.locked():
                lesson = rule_lesson(engine, memory)
        if (here := watch.differing.get(memory.id)) and here.state == "live":
            same = (each for each in lesson.versions if key_of_lesson(each) == key_of_lesson(here))
            lesson = lesson._replace(line=next(same, lesson.line))
        lessons.append(lesson)
    return lessons


def _in_order(lessons: list[RuleLesson], order: list[str]) -> list[RuleLesson]:
    """One without a line stays after the lesson that it stood under."""
    places, last = {key: number for number, key in enumerate(order)}, dict[str, float]()
    ranks: dict[str, float] = {}
    for lesson in lessons:
        if lesson.id in places:
            last[lesson.path] = places[lesson.id]
        ranks[lesson.id] = places.get(lesson.id, last.get(lesson.path, -1) + 0.5)
    return sorted(lessons, key=lambda each: ranks[each.id])


def _store(request: Request, reading: Reading, known: dict[str, Role], *, is_typed: bool) -> None:
    engine, watch = request.engine, _watch(request)
    for scope in engine.tables:
        revisions = (each for each in reading.revisions if each.scope == scope)
        _commit_in_parts(request, (partial(_revise, engine, watch, each) for each in revisions), scope)
    writes: list[Callable[[], None]] = [
        *(partial(_abandon, engine, each) for each in reading.abandoned),
        *(partial(_add, engine, watch, draft, author, is_typed) for draft, author in reading.added),
        *(partial(engine.records.rules_files.save, *each) for each in reading.files.items() - known.items()),
    ]
    _commit_in_parts(request, writes, "project")


def _commit_in_parts(request: Request, writes: Iterable[Callable[[], None]], scope: Scope) -> None:
    def write(some: list[Callable[[], None]]) -> None:
        for each in some:
            each()

    engine, waiting = request.engine, iter(writes)
    while some := list(islice(waiting, _WRITES_PER_COMMIT)):
        engine.commit(None, partial(write, some), scope)
        if len(some) == _WRITES_PER_COMMIT:
            engine.priority.give_way()
            with engine.locked():  # the watcher, which would do this, may be waiting for this reading
                request.catalog.read_ahead(_WRITES_PER_COMMIT)
            engine.priority.give_way()


def _revise(engine: Engine, watch: RulesWatch, revision: Memory) -> None:
    """One that was changed meanwhile is left to the next reading."""
    table = engine.tables[revision.scope]
    if (before := table.get(revision.id)).revision != revision.revision - 1:
        return
    table.append(revision)
    if is_retired(revision):
        watch.news[revision.id] = "retired"
    elif revision.state == "live" and before.state != "live":
        watch.news[revision.id] = "lessons"
    elif revision.state == "live" and revision.content != before.content:
        watch.news[revision.id] = "lessons" if watch.news.get(revision.id) == "lessons" else "mended"


def _abandon(engine: Engine, lesson: Memory) -> None:
    """It leaves no digest, since nobody has rejected its words."""
    table = engine.tables["project"]
    if table.get(lesson.id).revision == lesson.revision:
        table.erase(lesson, "moved", ENGINE)


def _add(engine: Engine, watch: RulesWatch, draft: Draft, author: str, is_typed: bool) -> None:
    table = engine.tables["project"]
    # Another process may just have added it, or it differs from an earlier line only by case.
    twins = (each for each in table.ever_identical(draft.identity) if each.state == "live")
    if any(
        (each.identity, key_of_lesson(each)[1]) == (draft.identity, draft.details.get("glob", ""))
        for each in twins
    ):
        return
    added = table.add(draft, author)
    watch.news[added.id] = "lessons"
    if is_typed:
        watch.typed.add(added.id)


def _stamp(file: Path) -> FileStamp | None:
    try:
        return file_stamp(file.stat())
    except OSError:
        return None
