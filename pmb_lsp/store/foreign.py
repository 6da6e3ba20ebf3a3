"""Reads SQLite files that other programs or engines own, and never writes to them."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.store.database import own_format, require_recent_sqlite, upgrade
from pmb_lsp.workspace.projects import read_only_uri

_MAGIC = b"SQLite format 3\0"
_LOG_HEADER_BYTES = 32
_NO_LOCKS = "win32-none" if os.name == "nt" else "unix-none"
Row = dict[str, Any]


def _open(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(read_only_uri(path.absolute()), uri=True)


@contextmanager
def read_only(
    path: Path, opener: Callable[[Path], sqlite3.Connection] = _open
) -> Iterator[sqlite3.Connection]:
    try:
        with closing(opener(path)) as connection:
            connection.text_factory = lambda data: data.decode(errors="replace")
            yield connection
    except sqlite3.DatabaseError as error:
        raise InvalidInputError(f"cannot read {path}: {error}") from error


def open_untouched(path: Path) -> sqlite3.Connection:
    """Even a reader would create a write-ahead log and its index, which only exist while a file is in use."""
    address = read_only_uri(path.absolute())
    has_log = _is_in_use(path) or _header(path)[18:] == b"\2"
    log = Path(f"{path}-wal")
    with suppress(FileNotFoundError):
        # A writer was killed before its first page. SQLite reads such a log only by rebuilding its index.
        if log.stat().st_size == _LOG_HEADER_BYTES and _is_in_use(path):
            return _open(path)
    if not has_log or _is_in_use(path):
        return sqlite3.connect(f"{address}&readonly_shm=1", uri=True, timeout=10)
    if not log.exists():
        return sqlite3.connect(f"{address}&immutable=1", uri=True)
    connection = sqlite3.connect(f"{address}&vfs={_NO_LOCKS}", uri=True)  # a copy, with writes in its log
    connection.execute("PRAGMA locking_mode = EXCLUSIVE")
    return connection


def table_names(path: Path) -> set[str]:
    """Empty if it is no SQLite file."""
    if not (_is_in_use(path) or _header(path).startswith(_MAGIC)):
        return set()
    with read_only(path, open_untouched) as connection:
        return {name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}


def _is_in_use(path: Path) -> bool:
    """Then only SQLite may open it: closing a file drops every lock that this process holds on it."""
    return Path(f"{path}-shm").exists()


def _header(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(19)


class Snapshot:
    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self.path = path
        self._connection = connection
        self.tables = {row["name"] for row in self.rows("SELECT name FROM sqlite_master")}

    def rows(self, sql: str, *values: object) -> Iterator[Row]:
        return map(dict, self._connection.execute(sql, values))

    def upgrade(self) -> None:
        """For one of our own stores."""
        upgrade(self._connection, own_format(self._connection, self.path))


@contextmanager
def snapshot(path: Path) -> Iterator[Snapshot]:
    """A still copy in memory. The file and its folder stay as they are, byte for byte."""
    require_recent_sqlite()
    with read_only(path, _copy_into_memory) as copy:
        copy.row_factory = sqlite3.Row
        yield Snapshot(path, copy)


def _copy_into_memory(path: Path) -> sqlite3.Connection:
    with closing(open_untouched(path)) as source:
        source.execute("SELECT count(*) FROM sqlite_master")  # a copy would wait on a lock for ever
        source.backup(copy := sqlite3.connect(":memory:"))
    return copy
