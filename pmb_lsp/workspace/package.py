"""Tells which of two installs is the newer. Hooks run this, so paths are plain strings."""

import os

from pmb_lsp import __version__
from pmb_lsp.domain.quick_imports import re

PACKAGE = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))


def last_change(folder: str) -> int:
    """When the newest of a package's files was written, in nanoseconds. 0 if it has none."""
    try:
        with os.scandir(folder) as entries:
            own = (each for each in entries if not each.name.startswith((".", "__pycache__")))
            return max(
                (last_change(each.path) if each.is_dir() else each.stat().st_mtime_ns for each in own),
                default=0,
            )
    except FileNotFoundError:  # it is being replaced
        return 0


def is_newer(version: str, than: str) -> bool:
    return [*map(int, re.findall(r"\d+", version)[:3])] > [*map(int, re.findall(r"\d+", than)[:3])]


def is_outdated(version: str, package: str, changed_at: int) -> bool:
    """Whether this install should replace the engine that published these."""
    if version != __version__:
        return is_newer(__version__, version)
    ours = last_change(PACKAGE)
    # In one place, any change counts: an installer's cache may bring back older files.
    return ours != changed_at if package == PACKAGE else ours > changed_at
