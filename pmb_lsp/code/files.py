"""The files of a checkout that are worth reading."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path
from stat import S_ISREG
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from pmb_lsp.code.syntax.source import Source
from pmb_lsp.workspace.checkout import Checkout, git, submodules
from pmb_lsp.workspace.files import read_source

MAX_FILES = 100_000
MAX_INDEXED_BYTES = 1024 * 1024
_MINIFIED_LINE_LENGTH = 300
_GENERATED = re.compile(r"(?m)^\W*(?:.*@generated|(?:Code |Auto-?)?[gG]enerated\b.*\b(?i:do not edit))")
_PLAIN_PATH = re.compile(r'[^:"\\\x00-\x1f][^"\\\x00-\x1f]{0,249}')
_PATHS_PER_CALL = 100
_NEVER_SOURCE = ("node_modules", "__pycache__", "site-packages")

_shared_source = lru_cache(maxsize=32)(Source)


class Stamp(NamedTuple):
    size: int
    changed_at: float  # also moves when the file is renamed


def stamp_of(checkout: Checkout, path: str) -> Stamp | None:
    """None for what is missing, or is no plain file: links are not followed."""
    try:
        status = os.lstat(f"{checkout.root}/{path}")
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return None
    return Stamp(status.st_size, max(status.st_mtime, status.st_ctime)) if S_ISREG(status.st_mode) else None


def list_files(checkout: Checkout) -> dict[str, Stamp]:
    return {path: stamp for path in list_paths(checkout) if (stamp := stamp_of(checkout, path))}


def list_paths(checkout: Checkout) -> list[str]:
    """Honours .gitignore, inside git or not. Links are among them, and tracked files that are gone."""
    listed = git(checkout, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    if listed and submodules(checkout):  # git lists only their tracked files
        listed += git(checkout, "ls-files", "-z", "--recurse-submodules", "--", *submodules(checkout)) or ""
    paths = _walk(checkout.root, "", []) if listed is None else listed.split("\0")[:-1]
    kept = (path for path in paths if not any(f"/{name}/" in f"/{path}" for name in _NEVER_SOURCE))
    return list(islice(kept, MAX_FILES))


def git_names(checkout: Checkout, *arguments: str) -> list[str]:
    """What a git command lists with -z."""
    return (git(checkout, *arguments) or "").split("\0")[:-1]


def is_ignored(checkout: Checkout, path: str) -> bool:
    """It need not exist. A tracked file never is, and git's own always are."""
    ask = ("--no-literal-pathspecs", "check-ignore", "--", f"./{path}")
    return path.startswith(".git/") or bool(git(checkout, *ask))


def ignored_among(checkout: Checkout, paths: Iterable[str]) -> set[str]:
    """They need not exist. One that git cannot be asked about counts as ignored."""
    ask = ("--no-literal-pathspecs", "-c", "core.quotePath=false", "check-ignore", "--no-index", "--")
    # git answers nothing if one path leads through a link, and quotes some others.
    real = {path: checkout.relative(Path(path)) if _PLAIN_PATH.fullmatch(path) else None for path in paths}
    asked = [*filter(None, real.values())]
    parts = (asked[start : start + _PATHS_PER_CALL] for start in range(0, len(asked), _PATHS_PER_CALL))
    ignored = {None, *(path for part in parts for path in (git(checkout, *ask, *part) or "").split("\n"))}
    return {path for path in real if real[path] in ignored}


def sources_under(root: Path, paths: Iterable[str]) -> Iterator[Source]:
    return (Source(path, text) for path in paths if (text := read_source(root / path)) is not None)


def saved_source(checkout: Checkout, path: str) -> Source | None:
    text = read_source(checkout.root / path) if checkout.relative(Path(path)) else None
    return None if text is None else _shared_source(path, text)


def is_written_by_hand(source: Source) -> bool:
    minified = source.language and len(source.text) > _MINIFIED_LINE_LENGTH * (source.text.count("\n") + 3)
    top = source.text[:1_000]
    return not minified and not ("enerated" in top and _GENERATED.search(top))


def _walk(root: Path, folder: str, ignores: list[tuple[str, GitIgnoreSpec]]) -> Iterator[str]:
    if rules := read_source(root / folder / ".gitignore"):
        ignores = [(folder, GitIgnoreSpec.from_lines(rules.splitlines())), *ignores]
    for entry in os.scandir(root / folder) if os.access(root / folder, os.R_OK | os.X_OK) else ():
        is_folder = entry.is_dir(follow_symlinks=False)
        path = folder + entry.name + "/" * is_folder
        verdicts = (spec.check_file(path.removeprefix(base)).include for base, spec in ignores)
        if next((verdict for verdict in verdicts if verdict is not None), False):
            continue
        if not is_folder:
            yield path
        elif not entry.name.startswith(".") and entry.name not in _NEVER_SOURCE:
            yield from _walk(root, path, ignores)
