"""Finds the home, a folder's checkout and its store. Hooks run this, so paths are plain strings."""

from __future__ import annotations

import json
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

STORES = "stores"
LABEL_FILE = "repository.json"
ADDRESS_FILE = "engine.json"
DATABASE_FILE = "memory.sqlite"
SETTINGS_FILE = "config.toml"


def home() -> str:
    if override := os.environ.get("PMB_LSP_HOME"):
        return os.path.realpath(os.path.expanduser(override))
    if sys.platform == "win32":
        data = os.environ.get("LOCALAPPDATA") or "~/AppData/Local"
    elif not os.path.isabs(data := os.environ.get("XDG_DATA_HOME", "")):
        data = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share"
    return os.path.abspath(os.path.join(os.path.expanduser(data), "pmb-lsp"))


def git_roots(folder: str) -> tuple[str, str] | None:
    """The checkout around a folder, and its repository."""
    if (common := common_git_folder(folder)) is None:
        parent = os.path.dirname(folder)
        return None if parent == folder else git_roots(parent)
    # Named by its folder, so that a project keeps its memory through `git init`.
    return folder, os.path.dirname(common) if os.path.basename(common) == ".git" else common


def common_git_folder(root: str) -> str | None:
    """Reads git's own pointer files: quicker than running git, and it needs none installed."""
    git_folder = os.path.join(root, ".git")
    if os.path.isfile(git_folder):
        git_folder = os.path.join(root, _pointer(git_folder).removeprefix("gitdir: "))
    if not os.path.exists(os.path.join(git_folder, "HEAD")):
        return None
    if os.path.isfile(pointer := os.path.join(git_folder, "commondir")):
        git_folder = os.path.join(git_folder, _pointer(pointer))
    return os.path.realpath(git_folder)


def address_of_engine(repository: str) -> dict[str, Any] | None:
    """What this path's engine has published, and its `store`. It turns away a project that took the path."""
    for store in _stores():
        # Few stores have an engine running, so few labels are read.
        if address := _fields(os.path.join(store, ADDRESS_FILE)):
            label = _fields(os.path.join(store, LABEL_FILE))
            if is_same_folder(str(label.get("repository")), repository):
                return address | {"store": store}
    return None


def labels() -> dict[str, dict[str, Any]]:
    """By their stores."""
    return {store: _fields(os.path.join(store, LABEL_FILE)) for store in _stores()}


def is_in_use(store: str) -> bool:
    """It has held a memory, or been given settings. A mere `list` or hook makes a store that is not."""
    if os.path.exists(os.path.join(store, SETTINGS_FILE)):
        return True
    if not os.path.exists(database := os.path.join(store, DATABASE_FILE)):
        return False
    import sqlite3
    from contextlib import closing
    from pathlib import Path

    try:
        with closing(sqlite3.connect(f"{Path(database).as_uri()}?mode=ro", uri=True, timeout=1)) as reader:
            tables = reader.execute("SELECT 1 FROM sqlite_master WHERE name = 'memories'").fetchall()
            return bool(tables and reader.execute("SELECT 1 FROM memories LIMIT 1").fetchall())
    except sqlite3.Error:  # it may hold anything, and its engine says what is wrong with it
        return True


def is_same_folder(one: str, other: str) -> bool:
    """macOS ignores case, yet `realpath` keeps it. Unlike paths are not touched: a mount may hang."""
    if one == other:
        return True
    try:
        return one.casefold() == other.casefold() and os.path.samefile(one, other)
    except OSError:  # one of them is gone
        return False


def _stores() -> list[str]:
    stores = os.path.join(home(), STORES)
    return (
        [os.path.join(stores, name) for name in sorted(os.listdir(stores))] if os.path.isdir(stores) else []
    )


def _fields(path: str) -> dict[str, Any]:
    try:
        with open(path, "rb") as file:
            return dict(json.load(file))
    except (OSError, ValueError, TypeError):
        return {}


def _pointer(path: str) -> str:
    with open(path, "rb") as file:
        return os.fsdecode(file.read()).strip()
