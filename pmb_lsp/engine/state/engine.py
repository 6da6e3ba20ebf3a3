"""The state that all of a repository's clients share, behind one lock."""

import logging
import shutil
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain
from typing import TypeVar

from pmb_lsp.code.structure import reader_version
from pmb_lsp.code.worker import Worker
from pmb_lsp.contract.timings import Timings
from pmb_lsp.domain.author import ENGINE, is_person
from pmb_lsp.domain.errors import DamagedError, UnavailableError
from pmb_lsp.domain.memory import LESSON_KINDS, Memory, Scope
from pmb_lsp.domain.pacing import PollBudget
from pmb_lsp.engine.state.catalog import Catalog
from pmb_lsp.engine.state.checkouts import Checkouts
from pmb_lsp.engine.state.enforcements import Enforcements
from pmb_lsp.engine.state.ledger import Ledger
from pmb_lsp.engine.state.priority import Priority
from pmb_lsp.engine.state.rejections import RejectionIndex
from pmb_lsp.engine.state.sources import Sources
from pmb_lsp.engine.state.timeline import in_time
from pmb_lsp.engine.state.trails import Trails
from pmb_lsp.engine.state.workbench import Workbench
from pmb_lsp.recall.age import is_due_for_archive
from pmb_lsp.recall.index import SearchIndex
from pmb_lsp.store.code_cache import CodeCache
from pmb_lsp.store.database import Database
from pmb_lsp.store.duplicates import PairTable
from pmb_lsp.store.erasure import ErasureTable
from pmb_lsp.store.learned import LearnedWordTable, TrailTable
from pmb_lsp.store.memories import MemoryTable
from pmb_lsp.store.records import Records
from pmb_lsp.vectors.index import VectorIndex
from pmb_lsp.vectors.meaning import Closeness
from pmb_lsp.vectors.model import Model
from pmb_lsp.vectors.reranker import Reranker
from pmb_lsp.workspace.inotify import WatchBudget
from pmb_lsp.workspace.registry import StoreFolder
from pmb_lsp.workspace.settings import load_settings

log = logging.getLogger(__name__)

_HOUR = 3_600
_CACHED_VECTORS = 4_096  # about 6 MB
_PART_SECONDS = 0.015  # of CPU time. Indexing what a part has written can take five times as long
_LESSONS_READ_FOR_A_HOOK = 1_000

_Answer = TypeVar("_Answer")


class Changes:
    """Counts what editors may need to redraw for."""

    def __init__(self) -> None:
        self._condition = threading.Condition()
        self._count = 0

    def announce(self) -> None:
        with self._condition:
            self._count += 1
            self._condition.notify_all()

    def wait(self, since: int, timeout: float) -> int:
        with self._condition:
            self._condition.wait_for(lambda: self._count != since, timeout)
            return self._count


class Engine:
    """An engine that is not `elected` runs inside a sandboxed front end, and leaves the vectors alone."""

    def __init__(self, store: StoreFolder, *, elected: bool, may_migrate: bool = True) -> None:
        self.store = store
        self.elected = elected
        self.settings = load_settings(store)
        self._lock = threading.RLock()
        self.priority = Priority()
        self.polls = PollBudget()
        self.watches = WatchBudget()
        project = Database(store.database, may_migrate=may_migrate)
        self.tables: dict[Scope, MemoryTable] = {
            "project": MemoryTable(project),
            "user": MemoryTable(Database(store.user_database)),
        }
        self.pairs = {scope: PairTable(table.database) for scope, table in self.tables.items()}
        self.erasures = {scope: ErasureTable(table.database) for scope, table in self.tables.items()}
        self.records = Records(project)
        self.learned_words = LearnedWordTable(project)
        self.trails = Trails(TrailTable(project))
        # Two helpers, so that resolving calls never waits for indexing, nor indexing for it.
        self.parsing, self.resolving = Worker(), Worker()
        self.code_cache = CodeCache(
            store.code_index if elected else None, lambda: reader_version(self.settings.secrets_patterns)
        )
        self.on_memory_change: Callable[[], None] = lambda: None
        self.enforcements = Enforcements(table.database for table in self.tables.values())
        self.ledger = Ledger(self.records, project, self.enforcements, self.history)
        self.workbench = Workbench()
        self.catalog = Catalog()  # the newest revisions. A request reads its own checkout's
        self.checkouts = Checkouts(self.catalog, self.tables["project"], self._index_version)
        self.persons_changes = 0  # to lessons
        self.rejections = RejectionIndex(table.database for table in self.tables.values())
        self.sources = Sources()
        self.changes = Changes()
        self.index = SearchIndex()
        self.timings = Timings()
        self._open_vectors()
        self.reranker = Reranker()
        self._archived: tuple[int, float] | None = None
        self._to_archive: Iterator[Callable[[], None]] | None = None
        self._next_sweep = 0.0
        if elected:
            self._finish(self.records.turns.cut_short)
            self._finish(partial(project.once, None, self.ledger.settle))
        stored = self.tables["project"].read_changes()
        # An erasure that is resumed drops the saved vectors.
        if any(memory.state == "live" for memory in stored) and not self.erasures["project"].count():
            self.vectors.read_ahead()
        self._take_in(stored)
        self._catch_up(self.tables["user"])
        # The first hook would have to read them all, and hold up the others.
        self.catalog.read_ahead(
            max(0, self.catalog.count_of(LESSON_KINDS, ["live"]) - _LESSONS_READ_FOR_A_HOOK)
        )
        self.checkouts.load()
        if elected:
            self._finish(self._finish_moves)
        for learned in self.learned_words.all():
            self.index.learn(*learned)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the state still, with whatever other processes have committed taken in."""
        self.priority.acquire(self._lock)
        try:
            for table in self.tables.values():
                if table.database.changed_elsewhere():
                    self._catch_up(table)
            yield
        finally:
            self._lock.release()

    def commit(
        self, key: str | None, write: Callable[[], _Answer], scope: Scope = "project", *, durable: bool = True
    ) -> _Answer:
        """Run a write once for its key. On return it is durable, findable by words, and announced.

        The notes that a read or a hook leaves need not be `durable`. Their flush to disk, and the totals of
        the evidence, are left to the next write.
        """

        def write_and_settle() -> _Answer:
            answer = write()
            if scope == "project" and durable:
                self.ledger.settle()
            return answer

        self.priority.acquire(self._lock)
        try:
            database = self.tables[scope].database
            with nullcontext() if durable else database.unflushed():
                answer = database.once(key, write_and_settle)
            self._catch_up(self.tables[scope])
            self.want_model()
            return answer
        finally:
            self._lock.release()

    def commit_in_parts(self, writes: Iterable[Callable[[], None]]) -> None:
        """For the project's writes that need not stand or fall together. Call it outside the lock."""
        waiting = iter(writes)
        while self._commit_part(waiting):
            self.priority.give_way()

    def history(self, memory: Memory) -> list[Memory]:
        """Its revisions, oldest first. Call it in the lock."""
        return self.tables[memory.scope].history(memory.id)

    def last_in_effect(self, memory: Memory) -> Memory:
        """Its newest revision that has not been undone. Call it in the lock."""
        return self.tables[memory.scope].last_in_effect(memory)

    def ever_identical(self, identity: str) -> list[Memory]:
        """The memories of both scopes that have, or once had, this identity. Call it in the lock."""
        return [memory for table in self.tables.values() for memory in table.ever_identical(identity)]

    def closeness(self, text: str) -> Closeness | None:
        """Call this outside the lock: it runs the model."""
        with self.locked():
            self.want_model(searching=True)
            vectors = self.vectors
        return vectors.closeness(text)

    def reload_settings(self) -> None:
        with self.locked():
            before, self.settings = self.settings, load_settings(self.store, self.settings)
            if self.settings != before:
                self.changes.announce()
            if self.settings.secrets_patterns != before.secrets_patterns:
                self.code_cache.clear()
            if self.vectors.model != self._chosen_model():
                earlier = self.vectors
                earlier.close()
                self._open_vectors()
                self.vectors.take_over(earlier)
            self.want_model()
            self.archive_some_activity()

    def archive_some_activity(self) -> bool:
        """Begins once an hour, and when the setting changes. Returns whether more may be due."""
        with self.locked():
            days, now = self.settings.activity_archive_days, time.time()
            if self._archived != (days, now // _HOUR):
                self._archived = (days, now // _HOUR)
                activity = self.catalog.select(["activity"]) if days and self.elected else []
                self._to_archive = (partial(self._archive, each, days) for each in reversed(activity))
            writes, self._to_archive = self._to_archive, None  # after a failure, the rest waits too
            if writes and self._commit_part(writes):
                self._to_archive = writes
            return self._to_archive is not None

    def want_model(self, *, searching: bool = False) -> None:
        """A repository pays for no model until it has memories, or the user-wide ones are searched."""
        if self.catalog.count() if searching else self.catalog.count("project"):
            self.vectors.start()
            if self.reranks:
                self.reranker.start()

    @property
    def reranks(self) -> bool:
        return self.settings.recall_rerank and self.vectors.model is not None

    def end_idle_turns(self) -> None:
        turns, seconds = self.records.turns, self.settings.turn_idle_seconds
        with self._lock:
            if turns.any_idle(seconds):
                self.commit(None, lambda: turns.end_idle(seconds))

    def tend_stores(self) -> None:
        with self._lock:
            if is_due := time.monotonic() >= self._next_sweep:
                self._next_sweep = time.monotonic() + _HOUR
            for table in self.tables.values():
                table.database.require_same_file()
                if is_due:
                    table.database.drop_old_receipts()

    def close(self) -> None:
        """Wait for the write in hand, and keep the lock so that none follows."""
        self._lock.acquire()
        self.vectors.close()
        for table in self.tables.values():
            table.database.close()

    def _finish(self, leftover: Callable[[], None]) -> None:
        """What the last engine left undone. The memory is still of use on a full disk."""
        try:
            leftover()
        except DamagedError:
            raise
        except UnavailableError as error:
            log.warning("some work is left for the next start: %s", error)

    def _finish_moves(self) -> None:
        """A memory is copied to its new scope before it leaves the old one, and a crash may come between."""
        for moved in (memory for memory in self.catalog.ever() if memory.action == "move"):
            scope: Scope = "project" if moved.scope == "user" else "user"
            left = self.tables[scope].history(moved.id)
            if left and left[-1].revision == moved.revision - 2:
                erase = partial(self.tables[scope].erase, left[-1], "moved", moved.revised_by)
                self.commit(None, erase, scope)

    def _commit_part(self, writes: Iterator[Callable[[], None]]) -> bool:
        """Returns whether some may be left."""

        def write_some(first: Callable[[], None]) -> bool:
            deadline = time.thread_time() + _PART_SECONDS
            for write in chain([first], writes):
                write()
                if time.thread_time() > deadline:
                    return True
            return False

        first = next(writes, None)
        return first is not None and self.commit(None, partial(write_some, first))

    def _archive(self, memory: Memory, days: int) -> None:
        """User-wide memories answer to no one repository."""
        is_current = memory.scope == "project" and self.catalog.find(memory.id) is memory
        if is_current and is_due_for_archive(self.last_in_effect(memory), time.time(), days):
            why = f"activity.archive_days is {days}"
            self.tables["project"].revise(memory, "archive", ENGINE, why, state="archived")

    def _catch_up(self, table: MemoryTable) -> None:
        self._take_in(table.read_changes())

    def _take_in(self, written: list[Memory]) -> None:
        changed = [memory for memory in written if not self.catalog.is_ahead_of(memory)]
        if any(memory.state == "deleted" and self.catalog.find(memory.id) for memory in changed):
            self._drop_closed_vectors()
        for memory in sorted(changed, key=in_time):
            self.catalog.track(memory)
        for memory in changed:
            self.index.track(memory)
            self.vectors.track(memory)
        self.persons_changes += sum(each.is_lesson and is_person(each.revised_by) for each in changed)
        if self.checkouts.take_in(changed) or any(memory.anchor or memory.is_lesson for memory in changed):
            self.on_memory_change()
        self.ledger.invalidate()
        self.enforcements.invalidate()
        self.changes.announce()

    def _index_version(self, lesson: Memory, key: str) -> None:
        self.index.track(lesson, key)
        self.vectors.track(replace(lesson, id=key))

    def _drop_closed_vectors(self) -> None:
        """With no model running to erase one memory's vectors, all of them go."""
        if self.elected and self.vectors.state in ("off", "idle", "failed") and self.store.vectors.exists():
            shutil.rmtree(self.store.vectors)

    def _chosen_model(self) -> Model | None:
        model = Model.chosen_in(self.settings) if self.elected else None
        return model.or_stand_in() if model else None

    def _open_vectors(self) -> None:
        model = self._chosen_model()
        self.vectors = VectorIndex(model, self.store.vectors, self.index.rows, self.changes.announce)
        # For texts that are not in the index, such as those that a person rejected.
        self.encode = lru_cache(_CACHED_VECTORS)(self.vectors.encode)
