"""Which lesson each shared file is, and what each checkout's files say."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pmb_lsp.store.database import Table

REMOVED = ""  # the version of a file that is gone


class Holding(NamedTuple):
    """A lesson's file in one checkout."""

    name: str
    version: str


class Link(NamedTuple):
    name: str
    file_id: str  # empty for a file without one


class ShareTable(Table):
    def by_id(self, file_id: str, name: str = "") -> str | None:
        """A copy of a file stays the lesson that it became, under its own name."""
        sql = (
            "SELECT memory_id FROM shares WHERE file_id = ?1 ORDER BY name != ?2, memory_id != ?1, memory_id"
        )
        found: str | None = self._value(sql, file_id, name)
        return found

    def by_name(self, name: str, *, without_id: bool = False) -> list[str]:
        """The lessons that a file of this name has been, the likeliest for a file without an id first."""
        sql = "SELECT memory_id FROM shares WHERE name = ? AND (file_id = '' OR NOT ?)"
        return self._column(f"{sql} ORDER BY file_id != '', rowid DESC", name, without_id)

    def file_ids_of(self, memory_id: str) -> list[str]:
        sql = "SELECT file_id FROM shares WHERE memory_id = ? AND file_id != '' ORDER BY rowid"
        return self._column(sql, memory_id)

    def names_of(self, memory_id: str) -> list[str]:
        """The latest last."""
        return self._column("SELECT name FROM shares WHERE memory_id = ? ORDER BY rowid", memory_id)

    def memory_ids(self) -> list[str]:
        return self._column("SELECT DISTINCT memory_id FROM shares")

    def link(self, name: str, file_id: str, memory_id: str) -> None:
        self._execute("REPLACE INTO shares VALUES (?, ?, ?)", name, file_id, memory_id)

    def link_copy(self, name: str, file_id: str, memory_id: str) -> None:
        """Of a file whose id another file has. If this name has been that lesson, it may be so again."""
        self.link(name, "", memory_id)
        self._execute("INSERT OR IGNORE INTO shares VALUES (?, ?, ?)", name, file_id, memory_id)

    def add_earlier(self, memory_id: str, links: Sequence[Link]) -> bool:
        """From another store. The links here stay, as the latest. Returns whether any was new."""
        sql = "SELECT name, file_id FROM shares WHERE memory_id = ? ORDER BY rowid"
        own = self._execute(sql, memory_id) if links else []
        sql = "INSERT OR IGNORE INTO shares VALUES (?, ?, ?) RETURNING 1"
        added = [link for link in links if self._execute(sql, *link, memory_id)]
        for name, file_id in own if added else ():
            self.link(name, file_id, memory_id)
        return bool(added)

    def hand_over(self, memory_id: str, heir: str | None) -> None:
        if heir:
            self._execute("UPDATE shares SET memory_id = ? WHERE memory_id = ?", heir, memory_id)
        else:
            self._execute("DELETE FROM shares WHERE memory_id = ?", memory_id)


class HoldingTable(Table):
    def all(self) -> dict[Path, dict[str, Holding]]:
        found: defaultdict[Path, dict[str, Holding]] = defaultdict(dict)
        for root, memory_id, name, version in self._execute("SELECT * FROM holdings"):
            found[Path(root)][memory_id] = Holding(name, version)
        return found

    def of(self, root: Path, memory_id: str) -> Holding | None:
        sql = "SELECT name, version FROM holdings WHERE checkout = ? AND memory_id = ?"
        return next((Holding(*row) for row in self._execute(sql, str(root), memory_id)), None)

    def save(self, root: Path, memory_id: str, holding: Holding | None) -> None:
        if holding:
            self._execute("REPLACE INTO holdings VALUES (?, ?, ?, ?)", str(root), memory_id, *holding)
        else:
            self._execute("DELETE FROM holdings WHERE checkout = ? AND memory_id = ?", str(root), memory_id)

    def drop(self, root: Path) -> None:
        self._execute("DELETE FROM holdings WHERE checkout = ?", str(root))
