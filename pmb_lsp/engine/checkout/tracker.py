"""Follows the anchors of one checkout, on a thread of its own.

It polls. Any move changes an anchored file, and those few are cheap to check often. The listing is asked
about the other files only then, on request, or now and again.
"""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial

from pmb_lsp.code.anchors.location import Location
from pmb_lsp.code.calls.graph import CallGraph
from pmb_lsp.code.index import CodeIndex, Indexer, again_if_lost
from pmb_lsp.code.listing import Listing
from pmb_lsp.domain.memory import Memory
from pmb_lsp.engine.checkout.background import Background
from pmb_lsp.engine.checkout.cache import TrackerCache
from pmb_lsp.engine.checkout.known_names import KnownNames
from pmb_lsp.engine.checkout.locator import Locator
from pmb_lsp.engine.checkout.upkeep import Upkeep
from pmb_lsp.engine.state.catalog import Catalog
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.exchange.rules_files.finding import may_lead_to_rules
from pmb_lsp.workspace.checkout import Checkout

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.5
_POLL_WEIGHT = 4  # lenses wait for this poll, so it gets more of the budget than the others
_TYPING_PAUSE_SECONDS = 0.15
_MIN_RESCAN_SECONDS = 3
_MAX_RESCAN_SECONDS = 120
_MAX_WORKTREE_RESCAN_SECONDS = 600  # there can be any number of them
_RELINK_SECONDS = 60
# With more files than this still to index, a short wait would be in vain.
_LONG_INDEXING = 200
_FIRST_LOOK_SECONDS = 3  # it matters only to code that has moved, so it is not worth a longer wait


class Tracker:
    def __init__(
        self,
        engine: Engine,
        checkout: Checkout,
        cache: TrackerCache,
        spawn: Callable[[Callable[[], None]], threading.Thread],
        stopping: threading.Event,
    ) -> None:
        self._spawn = spawn
        self._stopping = stopping
        self.listing = Listing(checkout, may_lead_to_rules, engine.watches)
        self.indexer = Indexer(
            checkout, engine.parsing, engine.changes.announce, self.listing, engine.code_cache
        )
        self.locator = Locator(engine, checkout, cache)
        self.names = KnownNames(self.listing, self.indexer, spawn, stopping, engine.changes.announce)
        self.background = Background(spawn, engine.priority)
        self._engine = engine
        self._checkout = checkout
        self._upkeep = Upkeep(engine, checkout, self.locator, cache)
        self._graph = CallGraph(checkout, self.indexer.index, engine.resolving)
        self._turn = threading.Condition()
        self._asked = self._done = 0
        self._rescan = self._index_wanted = self._in_upkeep = False
        self._due: float | None = 0.0
        self._poll_pace = engine.polls.pace(_POLL_SECONDS, _MAX_RESCAN_SECONDS, _POLL_WEIGHT)
        longest = (
            _MAX_RESCAN_SECONDS if checkout.root == checkout.repository else _MAX_WORKTREE_RESCAN_SECONDS
        )
        self._rescan_pace = engine.polls.pace(_MIN_RESCAN_SECONDS, longest)
        self._linked: tuple[CodeIndex | None, int, float] = (None, 0, float("-inf"))
        self._linking: threading.Thread | None = None
        self._running = False
        self._starting_until = time.monotonic() + _FIRST_LOOK_SECONDS

    @property
    def is_starting(self) -> bool:
        """Its first look is under way, and may well end soon."""
        return time.monotonic() < self._starting_until and self.indexer.progress[1] <= _LONG_INDEXING

    @property
    def is_busy(self) -> bool:
        return self._asked != self._done or self._in_upkeep or self._is_linking()

    def start(self) -> None:
        """The thread ends when its checkout is removed, and starts anew should that be used again."""
        with self._turn:
            if not (self._running or self._stopping.is_set()):
                self._running = True
                self._spawn(self._run)

    def wake(self) -> None:
        """Look at once, and see whether the engine is stopping."""
        with self._turn:
            self._due = 0.0
            self._turn.notify_all()

    def nudge(self) -> None:
        """A buffer or a memory has changed. Look again once the typing pauses."""
        with self._turn:
            self.start()
            self._due = time.monotonic() + _TYPING_PAUSE_SECONDS
            self._turn.notify_all()

    def settle(self, patience: float, *, rescan: bool = True, index: bool = False) -> bool:
        """Wait until locations reflect the present. `index` builds it even if no anchor needs it."""
        deadline = time.monotonic() + patience
        with self._engine.priority.released(), self._turn:
            self.start()
            self._asked = ticket = self._asked + 1
            self._rescan |= rescan
            self._index_wanted |= index
            self._turn.notify_all()
            while self._done < ticket and time.monotonic() < deadline and self._running:
                if patience < 1 and self.indexer.progress[1] > _LONG_INDEXING:
                    break
                self._turn.wait(0.02)
            return self._done >= ticket

    def locate(self, memories: Sequence[Memory], patience: float) -> dict[str, Location]:
        """Leaves out a memory that is on no one place, and one whose search has not finished."""
        placed = [memory for memory in memories if memory.is_placed and memory.state == "live"]
        found = self.locator.still_intact(placed)
        if lost := [memory for memory in placed if memory.id not in found]:
            self.settle(patience)
            found |= {memory.id: known.best for memory in lost if (known := self.locator.known(memory))}
        return found

    def graph(self) -> CallGraph:
        with self._turn:
            if self._graph.index is not self.indexer.index:
                self._graph = CallGraph(self._checkout, self.indexer.index, self._engine.resolving)
            return self._graph

    def relink(self, *, now: bool = False) -> None:
        """Bring recall's knowledge of callers up to date in the background, if searches are being made."""
        with self._turn:
            index, located, at = self._linked
            outdated = (index, located) != (self.indexer.index, self.locator.count)
            is_time = now or time.monotonic() > at + _RELINK_SECONDS
            if outdated and is_time and self.locator.count and not self._is_linking():
                self._linked = (self.indexer.index, self.locator.count, time.monotonic())
                self._linking = self._spawn(partial(self._link, is_start=not now and at == float("-inf")))

    @property
    def _catalog(self) -> Catalog:
        return self._engine.checkouts.catalog(self._checkout.root)

    def _is_linking(self) -> bool:
        return bool(self._linking and self._linking.is_alive())

    def _link(self, *, is_start: bool) -> None:
        """A start makes do with the calls that an earlier engine resolved, if there are any."""
        try:
            with self._engine.locked():
                placed = self._catalog.placed()
            graph = self.graph()
            if not self._upkeep.link_callers(placed, graph, only_stored=is_start and graph.index.has_calls):
                self._linked = (None, 0, time.monotonic())  # it goes on at a later search
        except Exception:  # the job's boundary
            log.exception("callers could not be linked")

    def _run(self) -> None:
        while True:
            ticket, rescan = self._await_work()
            try:
                with self._rescan_pace.polling() if rescan else nullcontext():
                    placed = self._look(rescan)
                    self._finish(ticket, in_upkeep=True)
                    self._upkeep.survey_twins(placed, self.indexer.index, lambda: self._asked != self._done)
            except Exception:  # the job's boundary: the next look starts afresh
                log.exception("anchors could not be followed in %s", self._checkout.root)
            self._finish(ticket, in_upkeep=False)
            with self._turn:
                is_needless = self._asked == self._done and not self._checkout.root.is_dir()
                if is_needless or self._stopping.is_set():
                    self._running = False
                    return

    def _await_work(self) -> tuple[int, bool]:
        while True:
            with self._turn:
                rest = min(self._poll_pace.seconds_left, self._rescan_pace.seconds_left)
                pause = rest if self._due is None else self._due - time.monotonic()
                if self._asked == self._done and pause > 0:
                    self._turn.wait(pause)
                is_due = self._due is not None and self._due <= time.monotonic()
                if self._due is not None and not is_due and self._asked == self._done:
                    continue
                ticket, rescan, self._rescan, self._due = self._asked, self._rescan, False, None
            rescan = rescan or self._rescan_pace.is_due
            if not rescan:
                with self._poll_pace.polling():
                    self.names.poll()
                    rescan = self.locator.has_outdated_files()
            if rescan or is_due or ticket != self._done:
                return ticket, rescan

    @again_if_lost
    def _look(self, rescan: bool) -> list[Memory]:
        engine = self._engine
        with engine.locked():
            unanchored, placed = engine.catalog.unanchored_lessons(), self._catalog.placed()
        to_anchor = self._upkeep.naming_code(unanchored)
        needs_index = self._index_wanted or to_anchor or placed
        if not self._checkout.root.is_dir():
            return []
        if needs_index and (rescan or not self.indexer.is_built):
            self.indexer.refresh()
        self._upkeep.infer_anchors(to_anchor, self.indexer.index)
        with engine.locked():
            placed, unsaved = self._catalog.placed(), engine.sources.unsaved(self._checkout)
        if self.locator.update(placed, self.indexer.index, unsaved):
            self._publish(placed)
        return placed

    def _publish(self, placed: list[Memory]) -> None:
        """Let searches find each memory by its code's present name, and editors redraw."""
        with self._engine.locked():
            for memory in placed:
                if (known := self.locator.known(memory)) and known.saved.is_found:
                    key = self._engine.checkouts.key(self._checkout.root, memory.id)
                    self._engine.index.move(key, known.saved.anchor)
        self._engine.changes.announce()

    def _finish(self, ticket: int, *, in_upkeep: bool) -> None:
        with self._turn:
            self._done, self._in_upkeep, self._starting_until = ticket, in_upkeep, 0.0
            self._turn.notify_all()
