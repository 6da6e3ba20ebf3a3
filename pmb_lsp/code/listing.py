"""A checkout's paths, listed again only when one of its folders has changed."""

import os
import threading
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from pmb_lsp.code.files import list_paths
from pmb_lsp.workspace.checkout import Checkout

_FOLDERS_PER_SECOND = 500  # a larger tree rests between looks, for a second with each so many
_MAX_AGE_SECONDS = 60  # what is put in an empty or ignored folder changes none that is known
_CLOCK_TICK_NS = 20_000_000  # a change within it may leave a folder's time as it was


class Paths(NamedTuple):
    all: frozenset[str]
    folders: frozenset[str]
    wanted: tuple[str, ...]


class Listing:
    def __init__(self, checkout: Checkout, is_wanted: Callable[[str], bool]) -> None:
        self._checkout, self._is_wanted = checkout, is_wanted
        self._lock = threading.Lock()
        self._paths = Paths(frozenset(), frozenset(), ())
        self._listed_ns = self._newest_ns = 0
        self._rests_until = self._expires_at = 0.0

    def expire(self) -> None:
        """For a caller that must not miss a file."""
        with self._lock:
            self._rests_until = self._expires_at = 0.0

    def paths(self) -> Paths:
        with self._lock:
            if (now := time.monotonic()) >= self._rests_until:
                if now >= self._expires_at or self._has_changed():
                    self._list()
                self._rests_until = now + len(self._paths.folders) // _FOLDERS_PER_SECOND
            return self._paths

    def _has_changed(self) -> bool:
        was_changing = abs(self._newest_ns - self._listed_ns) < _CLOCK_TICK_NS
        return was_changing or self._newest_change() != self._newest_ns

    def _list(self) -> None:
        self._listed_ns, before = time.time_ns(), self._newest_change()
        paths = list_paths(self._checkout)
        self._paths = Paths(frozenset(paths), folders_of(paths), tuple(filter(self._is_wanted, paths)))
        self._newest_ns, self._expires_at = before, time.monotonic() + _MAX_AGE_SECONDS

    def _newest_change(self) -> int:
        return max(_changed_at(f"{self._checkout.root}/{each}") for each in ("", *self._paths.folders))


def folders_of(paths: Iterable[str]) -> frozenset[str]:
    folders: set[str] = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in folders:
            folders.add(path)
    return frozenset(folders)


def _changed_at(folder: str) -> int:
    try:
        status = os.lstat(folder)
    except OSError:
        return 0  # its parent has changed
    return status.st_mtime_ns if os.name == "nt" else status.st_ctime_ns
