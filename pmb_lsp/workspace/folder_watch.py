"""Says what has changed in some folders since it was last asked."""

import logging
import os
import sys
import time
from pathlib import Path
from typing import NamedTuple

from pmb_lsp.workspace.inotify import Inotify, WatchBudget

log = logging.getLogger(__name__)

# A folder that changed this recently may change again within the same tick of its clock.
_COARSEST_TICK_NS = 2 * 10**9


class Changes(NamedTuple):
    folders: set[str]  # anything in them may have changed. Add each again before listing it
    entries: set[str]  # the paths in other folders that have come, gone or been written


class _FolderStamp(NamedTuple):
    device: int
    inode: int
    changed_ns: int


class FolderWatch:
    """By the system's notifications where those can be relied on, and else by each folder's time.

    Paths are from the root, which is "". Use it from one thread at a time.
    """

    def __init__(self, root: Path, budget: WatchBudget | None = None) -> None:
        self._root = root
        self._stamps: dict[str, _FolderStamp | None] = {}
        self._unsettled: set[str] = set()
        self._notifier: Inotify | None = None
        try:
            self._notifier = Inotify(root, budget or WatchBudget()) if sys.platform == "linux" else None
        except OSError as error:
            self._do_without_notifications(error)

    @property
    def is_notified(self) -> bool:
        """Otherwise it does not see writes to a file that stays, and each call costs a `stat` a folder."""
        return self._notifier is not None

    def add(self, folder: str) -> None:
        """Call it before reading the folder. Its subfolders are not included."""
        self._stamps[folder] = stamp = self._stamp(folder)
        if stamp and abs(time.time_ns() - stamp.changed_ns) < _COARSEST_TICK_NS:
            self._unsettled.add(folder)
        else:
            self._unsettled.discard(folder)
        try:
            if stamp and self._notifier:
                self._notifier.add(folder, stamp.device)
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return  # the folder above it will tell when that changes
        except OSError as error:
            self._do_without_notifications(error)

    def discard(self, folder: str) -> None:
        self._stamps.pop(folder, None)
        self._unsettled.discard(folder)
        if self._notifier:
            self._notifier.discard(folder)

    def changes(self) -> Changes:
        if self._notifier is None:
            changed = {folder for folder, stamp in self._stamps.items() if stamp != self._stamp(folder)}
            return Changes(changed | self._unsettled, set())
        notifications = self._notifier.read()
        if notifications is None or self._has_another_root():
            return Changes({*self._stamps}, set())
        paths = {each: f"{each.folder}/{each.name}".lstrip("/") for each in notifications if each.name}
        folders = {each.folder for each in notifications if not each.name}
        # A watch stays with a folder that moves, and so do those below it.
        if moved := tuple(
            f"{p}/" for each, p in paths.items() if each.is_a_moved_folder and p in self._stamps
        ):
            folders |= {each for each in self._stamps if f"{each}/".startswith(moved)}
        return Changes(folders, {*paths.values()})

    def _has_another_root(self) -> bool:
        """Nothing is notified when a folder above it is renamed."""
        before, now = (each and (each.device, each.inode) for each in (self._stamps.get(""), self._stamp("")))
        return before != now

    def _do_without_notifications(self, reason: OSError) -> None:
        log.info("changes in %s are found by polling: %s", self._root, str(reason))
        if self._notifier:
            self._notifier.close()
        self._notifier = None

    def _stamp(self, folder: str) -> _FolderStamp | None:
        try:
            status = os.stat(f"{self._root}/{folder}")  # noqa: PTH116 (a Path would double the cost)
        except OSError:
            return None
        changed_ns = max(status.st_mtime_ns, status.st_ctime_ns) if os.name == "nt" else status.st_ctime_ns
        return _FolderStamp(status.st_dev, status.st_ino, changed_ns)
