"""The memories that have yet to be compared, the pairs that wait, and what was merged."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from pmb_lsp.store.database import Table

# The indexes of the migration repeat these expressions, and serve only while the two agree.
_WITHOUT = " AND ".join(
    f"{each} NOT IN (SELECT value FROM json_each(?1))" for each in ("memory_id", "other_id")
)
_BY_URGENCY = "ORDER BY kind = 'duplicate', kind = 'conflict', cosine DESC"
_MERGED = """
    FROM revisions INDEXED BY merges CROSS JOIN memories ON id = memory_id AND revision = number
    WHERE state = 'merged'
"""


class Pair(NamedTuple):
    memory_id: str
    other_id: str
    kind: str
    cosine: float
    for_agent: bool


class PairTable(Table):
    def unchecked(self, limit: int) -> dict[str, int]:
        """The oldest, each with the number that `mark_checked` takes."""
        rows = self._execute("SELECT memory_id, sequence FROM unchecked ORDER BY sequence LIMIT ?", limit)
        return {row[0]: row[1] for row in rows}

    def count_unchecked(self) -> int:
        return int(self._value("SELECT count(*) FROM unchecked"))

    def mark_checked(self, sequence: int) -> None:
        """A memory that has been revised meanwhile has a new number, and stays."""
        self._execute("DELETE FROM unchecked WHERE sequence = ?", sequence)

    def check_again(self, ids: Sequence[str]) -> None:
        self._execute(
            "INSERT OR IGNORE INTO unchecked SELECT sequence, id FROM memories"
            " JOIN revisions ON memory_id = id AND number = revision"
            " WHERE state = 'live' AND id IN (SELECT value FROM json_each(?))",
            list(ids),
        )

    def partners(self, memory_id: str) -> list[str]:
        sql = "SELECT other_id FROM pairs WHERE memory_id = ?"
        sql += " UNION SELECT memory_id FROM pairs WHERE other_id = ?"
        return self._column(sql, memory_id, memory_id)

    def close_to_agents(self, memory_id: str) -> None:
        """The pairs in which a merge would archive this memory."""
        self._execute("UPDATE pairs SET for_agent = 0 WHERE memory_id = ?", memory_id)

    def save(self, pair: Pair) -> None:
        self._execute(
            "INSERT INTO pairs VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE"
            " SET kind = excluded.kind, cosine = excluded.cosine, for_agent = excluded.for_agent"
            " WHERE kind != 'revived'",
            *pair,
        )

    def between(self, one: str, other: str) -> Pair | None:
        sql = "SELECT * FROM pairs WHERE memory_id = ? AND other_id = ?"
        rows = self._execute(sql, one, other) or self._execute(sql, other, one)
        return Pair(*rows[0]) if rows else None

    def waiting(self, limit: int, without: Collection[str], *, for_agent: bool) -> list[Pair]:
        sql = f"SELECT * FROM pairs WHERE {_WITHOUT} AND for_agent >= ?2 {_BY_URGENCY} LIMIT ?3"
        return [Pair(*row) for row in self._execute(sql, [*without], for_agent, limit)]

    def count_waiting(self, without: Collection[str]) -> int:
        if not without:  # SQLite then counts pages, not rows
            return int(self._value("SELECT count(*) FROM pairs"))
        return int(self._value(f"SELECT count(*) FROM pairs WHERE {_WITHOUT}", [*without]))

    def merged(self, limit: int) -> list[str]:
        """The newest first."""
        return self._column(f"SELECT id {_MERGED} ORDER BY sequence DESC LIMIT ?", limit)

    def count_merged(self) -> int:
        return int(self._value(f"SELECT count(*) {_MERGED}"))

    def ever_merged_into(self, memory_id: str) -> list[str]:
        sql = "SELECT DISTINCT memory_id FROM revisions INDEXED BY merges WHERE state = 'merged'"
        return self._column(f"{sql} AND json_extract(details, '$.merged_into') = ?", memory_id)
