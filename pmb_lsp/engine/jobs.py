"""Starts, owns and stops the engine's background threads."""

import logging
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from weakref import WeakValueDictionary

from pmb_lsp.domain.author import PERSON
from pmb_lsp.domain.evidence import Run
from pmb_lsp.engine.branches.upkeep import watch_branches
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.checkout.tracker import Tracker
from pmb_lsp.engine.duplicates import checker
from pmb_lsp.engine.evidence.runs import take_runs
from pmb_lsp.engine.evidence.turn_end import conclude_ended_turns
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.engine.team.settings import SettingsWatch
from pmb_lsp.engine.team.sync import SharedFileWatcher, try_shared_files
from pmb_lsp.engine.transfer.vault import VaultKeeper, Vaults
from pmb_lsp.outcomes.junit.watcher import ReportWatcher
from pmb_lsp.outcomes.same_run import JUNIT
from pmb_lsp.workspace.checkout import Checkout

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.5
_LESSONS_AT_ONCE = 200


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
        engine.on_memory_change = self._nudge_trackers

    def tracker_of(self, checkout: Checkout) -> Tracker:
        with self._lock:
            if (tracker := self._trackers.get(checkout)) is None:
                tracker = Tracker(self._engine, checkout, self._spawn, self._stopping)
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
            self._start_once(root, partial(self._watch, request, ReportWatcher(root)))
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

    def _watch(self, request: Request, reports: ReportWatcher) -> None:
        """Notices what nobody reports in a checkout: report files, ended turns and shared lessons."""
        root = request.checkout.root
        shared_settings, files = SettingsWatch(root), SharedFileWatcher()
        while root.is_dir():
            try:
                # A request caches, so each look gets its own.
                _look(replace(request), reports, shared_settings, files)
            except Exception:  # the job's boundary
                log.exception("outcomes could not be gathered in %s", root)
            if self._stopping.wait(_POLL_SECONDS):
                return
        with self._engine.locked():
            self._singles.pop(root)
            self._engine.workbench.clear(root)


def _look(
    request: Request, reports: ReportWatcher, shared_settings: SettingsWatch, files: SharedFileWatcher
) -> None:
    settings = request.engine.settings
    shared_globs = shared_settings.look(request.engine).report_globs(settings)
    for each in reports.poll(settings.checks_reports, shared_globs):
        run = Run(each.check, JUNIT, each.paths[0], None, each.excerpt, each.finished_at, each.seconds)
        take_runs(request, [run])
    conclude_ended_turns(request)
    watch_branches(request)
    files.poll(request)
    _read_triggers(request)


def _read_triggers(request: Request) -> None:
    """Thousands of lessons take seconds, which the first hook to ask would not have."""
    engine = request.engine
    while True:
        with engine.locked():
            if not request.catalog.triggers.read_ahead(_LESSONS_AT_ONCE):
                return
        engine.priority.give_way()
