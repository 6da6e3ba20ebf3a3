"""The showings of lessons, and the marks that say whether each was followed."""

import time

from pmb_lsp.domain.author import is_agent
from pmb_lsp.domain.evidence import Follow, Surfacing
from pmb_lsp.domain.memory import Memory
from pmb_lsp.store.database import Database

_LARGEST_ID = 2**63 - 1


class SurfacingTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, lesson: Memory, channel: str, conversation: str | None, turn_id: int | None) -> int:
        """Showing the same words again in one turn is the same surfacing."""
        rows = self._database.execute(
            "SELECT id FROM surfacings WHERE conversation = ? AND turn_id IS ? AND memory_id = ?"
            " AND revision >= ?",
            *(conversation, turn_id, lesson.id, lesson.wording),
        ) or self._database.execute(
            "INSERT INTO surfacings (memory_id, revision, conversation, turn_id, channel, at)"
            " VALUES (?, ?, ?, ?, ?, ?) RETURNING id",
            *(lesson.id, lesson.revision, conversation, turn_id, channel, time.time()),
        )
        return int(rows[0]["id"])

    def exists(self, surfacing_id: int) -> bool:
        return 0 < surfacing_id <= _LARGEST_ID and bool(
            self._database.execute("SELECT 1 FROM surfacings WHERE id = ?", surfacing_id)
        )

    def latest(self, memory_id: str) -> int | None:
        rows = self._database.execute("SELECT max(id) AS id FROM surfacings WHERE memory_id = ?", memory_id)
        return rows[0]["id"] and int(rows[0]["id"])

    def mark(self, surfacing_id: int, status: Follow, author: str, note: str | None) -> None:
        self._database.execute(
            "INSERT INTO follow_marks (surfacing_id, status, source, author, note, at)"
            " VALUES (?, ?, ?, ?, ?, ?)",
            *(surfacing_id, status, "agent" if is_agent(author) else "person", author, note, time.time()),
        )

    def surfaced_ids(self) -> list[str]:
        return [row[0] for row in self._database.execute("SELECT DISTINCT memory_id FROM surfacings")]

    def of(self, memory_id: str) -> list[Surfacing]:
        """Oldest first. A person's mark outranks an agent's, and a later mark an earlier one."""
        rows = self._database.execute(
            """
            SELECT s.id, s.revision, s.conversation, s.at, (
                SELECT status FROM follow_marks WHERE surfacing_id = s.id
                ORDER BY source = 'person' DESC, id DESC LIMIT 1
            ), judged.id, judged.result = 'pass'
            FROM surfacings s LEFT JOIN turns judged ON judged.id = (
                SELECT min(t.id) FROM turns t
                WHERE t.conversation = s.conversation AND (t.id = s.turn_id OR t.started_at >= s.at)
                  AND t.result != 'unknown' AND t.doubt IS NULL)
            WHERE s.memory_id = ? ORDER BY s.id
            """,
            memory_id,
        )
        return [Surfacing(*row) for row in rows]
