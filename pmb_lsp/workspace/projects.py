"""Finds the home, and a folder's project and store. Hooks run this, so paths are plain strings."""

from __future__ import annotations

import os
import sys

from pmb_lsp.domain.quick_imports import json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path
    from typing import Any

STORES = "stores"
LABEL_FILE = "repository.json"
ADDRESS_FILE = "engine.json"
DATABASE_FILE = "memory.sqlite"
USER_DATABASE_FILE = "user.sqlite"  # in the home
SETTINGS_FILE = "config.toml"
# A folder's inode, and when it was made, in nanoseconds. A rename keeps both. A copy has neither, and
# a folder that reuses a deleted one's inode is younger. The device is left out: remounts renumber it.
Identity = tuple[int, int | None]

# From Linux's <fcntl.h> and <linux/stat.h>, which are the same on every processor.
_AT_FDCWD, _STATX_BTIME, _STATX_BYTES, _BTIME_OFFSET = -100, 0x800, 256, 80

# What is found at the top of a project that git does not mark.
_PROJECT_FILES = (
    *(".git", ".hg", ".svn", ".jj"),
    *("pyproject.toml", "setup.py", "package.json", "Cargo.toml", "go.mod", "pom.xml", "Gemfile"),
    *("build.gradle", "build.gradle.kts", "composer.json", "mix.exs", "Package.swift"),
)
# These are also found in a project's subfolders, and in a folder of projects.
_AGENTS_FILES = (".pmb-lsp", "AGENTS.md", "CLAUDE.md", "GEMINI.md")
_USER_FOLDERS = ("Desktop", "Documents", "Downloads")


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


def own_git_folder(root: str) -> str:
    """Where a checkout's HEAD is, if it has one."""
    entry = os.path.join(root, ".git")
    return os.path.join(root, _pointer(entry).removeprefix("gitdir: ")) if os.path.isfile(entry) else entry


def common_git_folder(root: str) -> str | None:
    """Reads git's own pointer files: quicker than running git, and it needs none installed."""
    git_folder = own_git_folder(root)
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


def repositories_with_engines(folder: str) -> list[str]:
    """Below a folder."""
    running = (store for store in _stores() if os.path.exists(os.path.join(store, ADDRESS_FILE)))
    repositories = (str(_fields(os.path.join(store, LABEL_FILE)).get("repository")) for store in running)
    return [
        each for each in repositories if each.startswith(os.path.join(folder, "")) and os.path.isdir(each)
    ]


def labels() -> dict[str, dict[str, Any]]:
    """By their stores."""
    return {store: _fields(os.path.join(store, LABEL_FILE)) for store in _stores()}


def is_in_use(store: str) -> bool:
    """It has held a memory, or been given settings. A mere `list` or hook makes a store that is not."""
    if os.path.exists(os.path.join(store, SETTINGS_FILE)):
        return True
    return _may_have_rows(os.path.join(store, DATABASE_FILE), "memories")


def is_enforcing(repository: str | None) -> bool:
    """Whether a rule is enforced there, or with None anywhere. User-wide ones count. It needs no engine."""
    stores = _stores() if repository is None else _stores_of(repository, labels())
    own = (os.path.join(store, DATABASE_FILE) for store in stores)
    databases = (*own, os.path.join(home(), USER_DATABASE_FILE))
    return any(_may_have_rows(database, "enforcements") for database in databases)


def _may_have_rows(database: str, table: str) -> bool:
    if not os.path.exists(database):
        return False
    import sqlite3
    from contextlib import closing
    from pathlib import Path

    try:
        with closing(sqlite3.connect(read_only_uri(Path(database)), uri=True, timeout=1)) as reader:
            tables = reader.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [table]).fetchall()
            return bool(tables and reader.execute(f"SELECT 1 FROM {table} LIMIT 1").fetchall())
    except sqlite3.Error:  # it may hold anything, and its engine says what is wrong with it
        return True


def read_only_uri(database: Path) -> str:
    """For SQLite, which refuses a host in a URI. So the server of a Windows share goes into the path."""
    uri = database.as_uri()
    return f"{uri if uri.startswith('file:///') else uri.replace('file:', 'file://', 1)}?mode=ro"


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
    names = os.listdir(stores) if os.path.isdir(stores) else []
    return [os.path.join(stores, name) for name in sorted(names)]


def _fields(path: str) -> dict[str, Any]:
    try:
        with open(path, "rb") as file:
            return dict(json.loads(file.read()))
    except (OSError, ValueError, TypeError):
        return {}


def _pointer(path: str) -> str:
    with open(path, "rb") as file:
        return os.fsdecode(file.read()).strip()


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

    statx, status = getattr(ctypes.pythonapi, "statx", None), ctypes.create_string_buffer(_STATX_BYTES)
    if not statx or statx(_AT_FDCWD, os.fsencode(path), 0, _STATX_BTIME, status):
        return None
    (known,) = struct.unpack_from("I", status)
    seconds, nanoseconds = struct.unpack_from("qI", status, _BTIME_OFFSET)
    return (seconds * 10**9 + nanoseconds or None) if known & _STATX_BTIME else None


def project_roots(folder: str) -> tuple[str, str]:
    """The checkout that a folder belongs to, and its repository. Outside git they are one folder."""
    if roots := git_roots(folder):
        return _with_superproject(roots)
    root = _plain_project(folder)
    return root, root


def _with_superproject(roots: tuple[str, str]) -> tuple[str, str]:
    """A submodule is part of a superproject that has a store, unless it has a memory of its own."""
    root, repository = roots
    outer = git_roots(os.path.dirname(root))
    if not outer or not _is_submodule(root, outer[0]) or _has_memory(repository, known := labels()):
        return roots
    outer = _with_superproject(outer)
    return outer if _stores_of(outer[1], known) else roots


def _is_submodule(root: str, superproject: str) -> bool:
    return os.path.relpath(root, superproject).replace(os.sep, "/") in submodule_paths(superproject)


def submodule_paths(root: str) -> list[str]:
    if not os.path.isfile(modules := os.path.join(root, ".gitmodules")):
        return []
    with open(modules, "rb") as file:
        entries = [os.fsdecode(line).partition("=") for line in file]
    return [value.strip().strip('"') for key, _, value in entries if key.strip() == "path"]


def _plain_project(folder: str) -> str:
    """The nearest folder that has a memory, unless that is only a place where projects are kept."""
    lineage, known = [folder, *folders_above(folder)], labels()
    # The folder's own store comes last, so that a hook at a project's top opens no database.
    top = next((each for each in lineage[1:] if _has_memory(each, known)), None)
    if top is None or _has_memory(folder, known):
        return folder
    between = lineage[: lineage.index(top)]
    if _has_any(top, _PROJECT_FILES):
        return top
    if _has_any(top, _AGENTS_FILES):
        return folder if any(_has_any(each, _PROJECT_FILES) for each in between) else top
    return folder if any(map(is_project, between)) or _holds_repositories(top) else top


def folders_above(folder: str) -> list[str]:
    """Those that it could be a part of, the nearest first."""
    parent = os.path.dirname(folder)
    return [] if _is_common_ground(parent) else [parent, *folders_above(parent)]


def _is_common_ground(folder: str) -> bool:
    """The user's home, what is above it, its standard folders, and those that all users may write in."""
    user = os.path.realpath(os.path.expanduser("~"))
    parent, name = os.path.split(folder)
    return (
        parent == folder
        or (user + os.sep).startswith(folder + os.sep)
        or (parent == user and name in _USER_FOLDERS)
        or not os.access(folder, os.R_OK)
        or bool(os.stat(folder).st_mode & 0o1000)  # sticky, as /tmp is
    )


def is_project(folder: str) -> bool:
    return _has_any(folder, _PROJECT_FILES + _AGENTS_FILES)


def has_store(repository: str) -> bool:
    return bool(_stores_of(repository, labels()))


def only_holds_repositories(folder: str) -> bool:
    return not _has_any(folder, _PROJECT_FILES) and _holds_repositories(folder)


def _has_any(folder: str, names: tuple[str, ...]) -> bool:
    return any(os.path.exists(os.path.join(folder, name)) for name in names)


def _holds_repositories(folder: str) -> bool:
    return any(os.path.exists(os.path.join(folder, name, ".git")) for name in os.listdir(folder))


def _has_memory(folder: str, known: dict[str, dict[str, Any]]) -> bool:
    return any(map(is_in_use, _stores_of(folder, known)))


def _stores_of(folder: str, known: dict[str, dict[str, Any]]) -> list[str]:
    """Those whose labels name it, or knew it under another name. The registry decides which is its own."""
    if not os.path.isdir(folder):
        return []
    inode = os.stat(folder).st_ino

    def describes(label: dict[str, Any]) -> bool:
        identity = tuple(label.get("folder") or ())
        return is_same_folder(str(label.get("repository")), folder) or (
            identity[:1] == (inode,) and identity == folder_identity(folder)
        )

    return [store for store, label in known.items() if describes(label)]
