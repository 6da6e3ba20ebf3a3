"""Reading a checkout's files, and telling those that are worth it."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from stat import S_ISREG
from typing import NamedTuple

from pmb_lsp.code.syntax.source import Source
from pmb_lsp.workspace.checkout import Checkout, git
from pmb_lsp.workspace.files import read_source

MAX_INDEXED_BYTES = 1024 * 1024
_MINIFIED_LINE_LENGTH = 300
_GENERATED = re.compile(r"(?m)^\W*(?:.*@generated|(?:Code |Auto-?)?[gG]enerated\b.*\b(?i:do not edit))")

# Each version of a file is parsed once, however many anchors are looked for in it.
shared_source = lru_cache(maxsize=32)(Source)


class Stamp(NamedTuple):
    size: int
    changed_at: float  # also moves when the file is renamed


def stamp_of(checkout: Checkout, path: str) -> Stamp | None:
    """None for what is missing, or is no plain file: links are not followed."""
    try:
        status = os.lstat(f"{checkout.root}/{path}")
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return None
    return stamp_from(status) if S_ISREG(status.st_mode) else None


def stamp_from(status: os.stat_result) -> Stamp:
    return Stamp(status.st_size, max(status.st_mtime, status.st_ctime))


def git_names(checkout: Checkout, *arguments: str) -> list[str]:
    """What a git command lists with -z."""
    return (git(checkout, *arguments) or "").split("\0")[:-1]


def sources_under(root: Path, paths: Iterable[str]) -> Iterator[Source]:
    return (shared_source(path, text) for path in paths if (text := read_source(root / path)) is not None)


def saved_source(checkout: Checkout, path: str) -> Source | None:
    text = read_source(checkout.root / path) if checkout.relative(Path(path)) else None
    return None if text is None else shared_source(path, text)


def is_written_by_hand(source: Source) -> bool:
    minified = source.language and len(source.text) > _MINIFIED_LINE_LENGTH * (source.text.count("\n") + 3)
    top = source.text[:1_000]
    return not minified and not ("enerated" in top and _GENERATED.search(top))
