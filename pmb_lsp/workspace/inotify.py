"""Linux's file notifications.

The kernel queues one before the write that causes it returns, so a reader of the queue misses nothing that
has happened so far. Libraries hide that behind a thread, and put watches on ignored folders too.
"""

import ctypes
import os
import struct
import threading
import weakref
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import psutil

_MODIFY, _ATTRIB, _CLOSE_WRITE, _MOVED, _CREATE, _DELETE = 0x2, 0x4, 0x8, 0xC0, 0x100, 0x200
_OVERFLOW, _WATCH_ENDED, _ONLY_FOLDERS, _IS_FOLDER = 0x4000, 0x8000, 0x1000000, 0x40000000
_WANTED = _MODIFY | _ATTRIB | _CLOSE_WRITE | _MOVED | _CREATE | _DELETE | _ONLY_FOLDERS
_HEADER = struct.Struct("iIII")
_READ_BYTES = 65_536
# Another machine, or the host of a container, can write to any other kind without this kernel's knowing.
_LOCAL_DISKS = {"bcachefs", "btrfs", "ext2", "ext3", "ext4", "f2fs", "overlay", "tmpfs", "xfs", "zfs"}
_LIMITS = Path("/proc/sys/fs/inotify")


class Notification(NamedTuple):
    folder: str
    name: str  # empty if the folder is no longer watched
    is_a_moved_folder: bool = False


class WatchBudget:
    """Keeps an engine to a quarter of the user's queues and watches, since their editor needs its own."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._watches: weakref.WeakKeyDictionary[Inotify, int] = weakref.WeakKeyDictionary()

    def claim(self, queue: "Inotify", watches: int) -> None:
        """So many in all, for this queue."""
        with self._lock:
            self._watches[queue] = watches
            used = {"max_user_instances": len(self._watches), "max_user_watches": sum(self._watches.values())}
            for name, limit in self._limits.items():
                if used[name] > limit:
                    del self._watches[queue]
                    raise OSError(f"this engine has had its quarter of {_LIMITS / name}")

    @cached_property
    def _limits(self) -> dict[str, int]:
        names = ("max_user_instances", "max_user_watches")
        return {name: int((_LIMITS / name).read_text()) // 4 for name in names}


class Inotify:
    """Raises OSError wherever it cannot promise to hear of every change."""

    def __init__(self, root: Path, budget: WatchBudget) -> None:
        self._root, self._budget = root, budget
        budget.claim(self, 0)
        self._libc = ctypes.CDLL(None, use_errno=True)
        self._queue = _checked(self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC))
        self.close = weakref.finalize(self, os.close, self._queue)
        self._watches: dict[str, int] = {}
        self._folders: dict[int, set[str]] = {}  # links give one folder several paths
        self._local_devices: set[int] = set()

    def add(self, folder: str, device: int) -> None:
        path = f"{self._root}/{folder}"
        if device not in self._local_devices:
            _require_local_disk(os.path.realpath(path))
            self._local_devices.add(device)
        self._budget.claim(self, len(self._folders) + 1)
        watch = _checked(self._libc.inotify_add_watch(self._queue, os.fsencode(path), _WANTED))
        if watch != self._watches.get(folder):
            self.discard(folder)
            self._watches[folder] = watch
            self._folders.setdefault(watch, set()).add(folder)

    def discard(self, folder: str) -> None:
        if (watch := self._watches.pop(folder, None)) is not None:
            self._folders[watch].remove(folder)
            if not self._folders[watch]:
                del self._folders[watch]
                self._libc.inotify_rm_watch(self._queue, watch)  # it fails if the folder is gone

    def read(self) -> set[Notification] | None:
        """All since the last call. None if there were too many for the queue."""
        notifications, has_overflowed = set(), False
        for watch, mask, name in self._events():
            has_overflowed |= bool(mask & _OVERFLOW)
            if name or mask & _WATCH_ENDED:
                is_moved = bool(mask & _IS_FOLDER and mask & (_MOVED | _ATTRIB))  # or made unreadable
                notifications |= {Notification(each, name, is_moved) for each in self._folders.get(watch, ())}
        return None if has_overflowed else notifications

    def _events(self) -> Iterator[tuple[int, int, str]]:
        with suppress(BlockingIOError):  # the queue is empty
            while data := os.read(self._queue, _READ_BYTES):
                end = 0
                while end < len(data):
                    watch, mask, _, length = _HEADER.unpack_from(data, end)
                    end += _HEADER.size + length
                    yield watch, mask, os.fsdecode(data[end - length : end].rstrip(b"\0"))


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _require_local_disk(path: str) -> None:
    kinds = {each.mountpoint.rstrip("/"): each.fstype for each in psutil.disk_partitions(all=True)}
    mount = max((each for each in kinds if f"{path}/".startswith(f"{each}/")), key=len, default="")
    if (kind := kinds.get(mount, "unknown")) not in _LOCAL_DISKS:
        raise OSError(f"{path} is on a disk of the kind {kind}")
