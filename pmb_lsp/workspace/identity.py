"""Recognises a folder on disk, under whatever name. Hooks run this, so paths are plain strings."""

import os
import sys

# A folder's inode, and when it was made, in nanoseconds. A rename keeps both. A copy has neither, and
# a folder that reuses a deleted one's inode is younger. The device is left out: remounts renumber it.
Identity = tuple[int, int | None]

# From Linux's <fcntl.h> and <linux/stat.h>, which are the same on every processor.
_AT_FDCWD, _STATX_BTIME, _STATX_BYTES, _BTIME_OFFSET = -100, 0x800, 256, 80


def folder_identity(folder: str) -> Identity | None:
    """None if no folder is there."""
    if not os.path.isdir(folder):
        return None
    try:
        return os.stat(folder).st_ino, _birth_time(folder)
    except FileNotFoundError:  # it has only just gone
        return None


def git_identity(repository: str) -> Identity | None:
    """Of a repository's git folder. None outside git."""
    for folder in (os.path.join(repository, ".git"), repository):
        config = os.path.join(folder, "config")
        if os.path.exists(os.path.join(folder, "HEAD")) and (identity := folder_identity(folder)):
            # Where the disk keeps no birth time, a file that git seldom writes stands in.
            is_dated = identity[1] or not os.path.exists(config)
            return identity if is_dated else (identity[0], os.stat(config).st_mtime_ns)
    return None


def _birth_time(path: str) -> int | None:
    if sys.platform == "win32":
        return os.stat(path).st_ctime_ns
    if sys.platform != "linux":
        return int(getattr(os.stat(path), "st_birthtime", 0) * 1e9) or None
    import ctypes  # Python has no call for it on Linux
    import struct

    statx, status = getattr(ctypes.CDLL(None), "statx", None), ctypes.create_string_buffer(_STATX_BYTES)
    if not statx or statx(_AT_FDCWD, os.fsencode(path), 0, _STATX_BTIME, status):
        return None
    (known,), (seconds, nanoseconds) = (
        struct.unpack_from("I", status),
        struct.unpack_from("qI", status, _BTIME_OFFSET),
    )
    return (seconds * 10**9 + nanoseconds or None) if known & _STATX_BTIME else None
