"""Linux's file notifications.

The kernel queues one before the write that causes it returns, so a reader of the queue misses nothing that
has happened so far. Libraries hide that behind a thread, and put watches on ignored folders too.
"""

import ctypes
import os
import struct
import weakref
from collections.abc import Iterator
from contextlib import suppress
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
_WATCH_LIMIT = Path("/proc/sys/fs/inotify/max_user_watches")
_SHARE_OF_WATCHES = 4  # the user's editor needs its own


class Notification(NamedTuple):
    folder: str
    name: str  # empty if the folder is no longer watched
    is_a_moved_folder: bool = False


class Inotify:
    """Raises OSError wherever it cannot promise to hear of every change."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._max_watches = int(_WATCH_LIMIT.read_text()) // _SHARE_OF_WATCHES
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
        if len(self._folders) >= self._max_watches:
            raise OSError(f"it has over {self._max_watches:,} folders, a quarter of {_WATCH_LIMIT}")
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
