"""Turns reports that appear in a checkout into checks, each run once."""

import hashlib
import os
import stat
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pmb_lsp.domain.evidence import Check, Result
from pmb_lsp.outcomes.junit.finder import ReportFinder
from pmb_lsp.outcomes.junit.reader import Tests, read_report
from pmb_lsp.outcomes.output import excerpt
from pmb_lsp.outcomes.selection import PART
from pmb_lsp.workspace.checkout import Checkout, git
from pmb_lsp.workspace.inotify import WatchBudget

MAX_REPORT_BYTES = 32 * 1024 * 1024
_SETTLE_SECONDS = 1.0
_SETTLE_SECONDS_PER_CLASS = 3.0  # Maven writes each class's file as that class ends


@dataclass(frozen=True, slots=True)
class Report:
    check: Check
    paths: tuple[str, ...]  # relative to the checkout
    finished_at: float
    seconds: float
    excerpt: str


class _Stamp(NamedTuple):
    modified_at: float
    size: int


class _Failure(NamedTuple):
    tests: frozenset[str]
    n_run: int
    files: frozenset[tuple[str, _Stamp]]


class ReportWatcher:
    def __init__(self, root: Path, budget: WatchBudget | None = None) -> None:
        self._root = root
        self._finder = ReportFinder(root, budget)
        self._started_at, self._started = time.time(), time.monotonic()
        self._stamps: dict[str, _Stamp] = {}
        self._digests: dict[str, bytes] = {}
        self._unsettled: dict[str, tuple[float, set[str]]] = {}  # by place: when it last changed, and what
        self._failures: dict[str, _Failure] = {}

    @property
    def is_settling(self) -> bool:
        """A report has changed, and may still be being written."""
        return bool(self._unsettled)

    def poll(self, extra_globs: Sequence[str] = (), shared_globs: Sequence[str] = ()) -> list[Report]:
        """The runs whose reports have settled since the last call, oldest first."""
        self._look(extra_globs, shared_globs)
        reports = []
        for place, (changed_at, files) in list(self._unsettled.items()):
            per_class = len(files) > 1 or any(Path(file).name.startswith("TEST-") for file in files)
            if time.monotonic() - changed_at >= (_SETTLE_SECONDS_PER_CLASS if per_class else _SETTLE_SECONDS):
                del self._unsettled[place]
                if report := self._report(place, sorted(files & self._stamps.keys())):
                    reports.append(report)
        return sorted(reports, key=lambda report: report.finished_at)

    def _look(self, extra_globs: Sequence[str], shared_globs: Sequence[str]) -> None:
        earlier, self._stamps = self._stamps, {}
        # After the clock is set back, new reports would seem older than this watcher.
        self._started_at = min(self._started_at, time.time() - (time.monotonic() - self._started))
        for file, place in self._finder.find(extra_globs, shared_globs).items():
            if (stamp := self._stamp(file)) is None:
                continue
            self._stamps[file] = stamp
            if stamp == earlier.get(file):
                continue
            if stamp.modified_at < self._started_at:
                self._digests[file] = _digest(self._content(file))
            else:
                _, files = self._unsettled.get(place, (0.0, set()))
                files.add(file)
                self._unsettled[place] = (time.monotonic(), files)

    def _report(self, place: str, files: list[str]) -> Report | None:
        listed = git(Checkout(self._root, self._root), "ls-files", "-z", "--", place) or ""
        tracked, known = set(listed.split("\0")), set(self._digests.values())
        tests, fresh, failing = Tests(), [], set()
        for file in files:
            content = self._content(file)
            self._digests[file] = _digest(content)
            # A checkout, a copy or a touch is no run. What cannot be read may hide a failure.
            if file not in tracked and (not content or self._digests[file] not in known):
                part = read_report(content)
                tests.add(part)
                fresh.append(file)
                if part.failed:
                    failing.add((file, self._stamps[file]))
        if not (tests.passed or tests.failed):
            return None
        result: Result = "fail" if tests.failed else "pass" if tests.complete else "unknown"
        selection = place if self._settles(place, tests, failing) else f"{place} {PART}"
        summary = f"{len(tests.failed)} failed, {len(tests.passed - tests.failed)} passed"
        finished_at = min(time.time(), max(self._stamps[file].modified_at for file in fresh))
        check, text = Check("test", "junit", selection, result), "\n".join([*tests.messages, summary])
        return Report(check, tuple(fresh), finished_at, tests.seconds, excerpt(text))

    def _settles(self, place: str, tests: Tests, failing: set[tuple[str, _Stamp]]) -> bool:
        """Whether this run replaces the last at its place. A pass that left out a failed test does not."""
        n_run = len(tests.passed | tests.failed)
        last = self._failures.get(place, _Failure(frozenset(), 0, frozenset()))
        untouched = last.files & self._stamps.items()
        # A failing test may be renamed or removed: then a run of the same size stands in for it.
        as_wide = n_run >= last.n_run and not untouched
        remaining = frozenset() if as_wide else last.tests - tests.passed
        if tests.failed:
            files = frozenset(untouched | failing)
            self._failures[place] = _Failure(remaining | tests.failed, max(n_run, last.n_run), files)
        elif tests.complete and not remaining:
            self._failures.pop(place, None)
        return bool(tests.failed) or not remaining

    def _stamp(self, file: str) -> _Stamp | None:
        try:
            status = os.lstat(f"{self._root}/{file}")
        except OSError:  # removed since it was listed
            return None
        return _Stamp(status.st_mtime, status.st_size) if stat.S_ISREG(status.st_mode) else None

    def _content(self, file: str) -> bytes:
        """Empty, which reads as broken, if the file is too large or cannot be read."""
        try:
            return (self._root / file).read_bytes() if self._stamps[file].size <= MAX_REPORT_BYTES else b""
        except OSError:
            return b""


def _digest(content: bytes) -> bytes:
    return hashlib.blake2b(content, digest_size=16).digest()
