"""A still copy of a SQLite file in memory. The file and its folder stay as they are, byte for byte."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.store.database import own_format, require_recent_sqlite, upgrade
from pmb_lsp.store.foreign import open_untouched

Row = dict[str, Any]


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
    require_recent_sqlite()
    try:
        with closing(sqlite3.connect(":memory:")) as copy:
            with closing(open_untouched(path)) as source:
                source.execute("SELECT count(*) FROM sqlite_master")  # a copy would wait on a lock for ever
                source.backup(copy)
            copy.row_factory = sqlite3.Row
            copy.text_factory = lambda data: data.decode(errors="replace")
            yield Snapshot(path, copy)
    except sqlite3.DatabaseError as error:
        raise InvalidInputError(f"cannot read {path}: {error}") from error
