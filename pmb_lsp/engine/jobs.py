"""Starts, owns and stops the engine's background threads."""

import logging
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from weakref import WeakValueDictionary

from pmb_lsp.code.index import again_if_lost
from pmb_lsp.domain.author import PERSON
from pmb_lsp.engine.checkout.cache import TrackerCache
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.checkout.tracker import Tracker
from pmb_lsp.engine.duplicates import checker
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.engine.team.sync import try_shared_files
from pmb_lsp.engine.transfer.vault import VaultKeeper, Vaults
from pmb_lsp.engine.watcher import CheckoutWatcher
from pmb_lsp.workspace.checkout import Checkout

log = logging.getLogger(__name__)

_BRANCH_POLL_SECONDS, _LONGEST_BRANCH_REST_SECONDS = 0.9, 10


class Jobs:
    def __init__(self, engine: Engine) -> None:
        self.vaults = Vaults()
        self._engine = engine
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []
        self._singles: dict[str | Path, threading.Thread] = {}
        # One for each checkout, while its thread or a client needs it.
        self._trackers: WeakValueDictionary[Checkout, Tracker] = WeakValueDictionary()
        self._cache = TrackerCache()
        self._branch_pace = engine.polls.pace(_BRANCH_POLL_SECONDS, _LONGEST_BRANCH_REST_SECONDS)
        engine.on_memory_change = self._nudge_trackers

    def tracker_of(self, checkout: Checkout) -> Tracker:
        with self._lock:
            if (tracker := self._trackers.get(checkout)) is None:
                tracker = Tracker(self._engine, checkout, self._cache, self._spawn, self._stopping)
                self._trackers[checkout] = tracker
        tracker.start()
        return tracker

    def enter(self, request: Request, checkout: Checkout) -> Request:
        """For a client whose work has gone to another worktree than it connected from."""
        moved = replace(request, checkout=checkout, tracker=self.tracker_of(checkout))
        self.start_for(moved)
        try_shared_files(replace(moved, key=None))
        return moved

    def read_shared_files_aside(self, request: Request) -> threading.Thread:
        """For a client that cannot wait until all are read."""
        return self._start_once(f"shared files in {request.root}", partial(try_shared_files, request))

    def start_for(self, request: Request) -> None:
        """When a client connects."""
        if self._engine.elected:
            request = replace(request, author=PERSON, conversation=None, key=None)
            root, keeper = request.checkout.root, VaultKeeper(request, self.vaults)
            self._start_once(root, partial(self._watch, CheckoutWatcher(request, self._branch_pace), root))
            self._start_once("vault", partial(keeper.run, self._stopping))
            self._start_once("duplicates", partial(checker.run, self._engine, self._stopping))

    def stop(self) -> None:
        """Waits for the step that each job has in hand."""
        self._stopping.set()
        self._engine.workbench.duplicate_check.wanted.set()
        for tracker in self._all_trackers():
            tracker.wake()
        while alive := [thread for thread in self._threads if thread.is_alive()]:
            alive[0].join()
        self._engine.parsing.close()
        self._engine.resolving.close()
        self._engine.code_cache.close()

    def _spawn(self, job: Callable[[], None]) -> threading.Thread:
        thread = threading.Thread(target=job, name="pmb-lsp job", daemon=True)
        with self._lock:
            thread.start()
            self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
        return thread

    def _start_once(self, name: str | Path, job: Callable[[], None]) -> threading.Thread:
        with self._engine.locked():
            if not (name in self._singles and self._singles[name].is_alive()):
                self._singles[name] = self._spawn(job)
            return self._singles[name]

    def _all_trackers(self) -> list[Tracker]:
        with self._lock:
            return list(self._trackers.values())

    def _nudge_trackers(self) -> None:
        for tracker in self._all_trackers():
            tracker.nudge()

    def _watch(self, watcher: CheckoutWatcher, root: Path) -> None:
        while root.is_dir():
            try:
                watcher.look()
            except Exception:  # the job's boundary
                log.exception("outcomes could not be gathered in %s", root)
            if self._stopping.wait(watcher.seconds_to_rest):
                return
        with self._engine.locked():
            self._singles.pop(root)
            self._engine.workbench.clear(root)
        again_if_lost(self._engine.code_cache.drop_removed_checkouts)()
