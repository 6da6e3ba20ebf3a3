"""A still copy of a SQLite file in memory. The file and its folder stay as they are, byte for byte."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.store.database import MIGRATIONS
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
        found = self._connection.execute("PRAGMA user_version").fetchone()[0]
        if found > len(MIGRATIONS):
            raise InvalidInputError(
                f"{self.path} has format {found}, from a newer pmb-lsp; this one reads up to "
                f"{len(MIGRATIONS)}. Upgrade pmb-lsp"
            )
        for script in MIGRATIONS[found:]:
            self._connection.executescript(script.read_text(encoding="utf-8"))


@contextmanager
def snapshot(path: Path) -> Iterator[Snapshot]:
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
