"""Each time that something called for a lesson, and what came of it."""

import time
from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from pmb_lsp.store.database import Table

# "annotate" is no call for a lesson: an agent was asked to give it triggers.
Cause = Literal["standing", "prompt", "file", "command", "broken", "reworded", "annotate"]

ALREADY_TOLD = "the agent had it already"

_KEPT = 20_000
_AMONG = "conversation IN (SELECT value FROM json_each(?))"


class CallRow(NamedTuple):
    turn_id: int | None
    why: str
    held_back: str | None
    at: float


class CallTable(Table):
    def add(
        self, memory_id: str, conversation: str, turn_id: int | None, cause: Cause, why: str, held: str | None
    ) -> None:
        where = {"memory_id": memory_id, "conversation": conversation, "turn_id": turn_id}
        added = self._insert("calls", **where, cause=cause, why=why, held_back=held, at=time.time())
        self._execute("DELETE FROM calls WHERE id <= ?", added - _KEPT)

    def of(self, memory_id: str, conversation: str) -> list[CallRow]:
        """Oldest first."""
        rows = self._execute(
            "SELECT turn_id, why, held_back, at FROM calls"
            " WHERE conversation = ? AND memory_id = ? AND cause != 'annotate' ORDER BY id",
            *(conversation, memory_id),
        )
        return [CallRow(*row) for row in rows]

    def kept_since(self) -> float:
        """Older calls have been dropped."""
        sql = "SELECT iif((SELECT max(id) FROM calls) > ?, (SELECT at FROM calls ORDER BY id LIMIT 1), 0)"
        return float(self._value(sql, _KEPT))

    def fired_in(self, conversations: Sequence[str]) -> Counter[str]:
        """For each lesson, in how many of these a prompt, a file or a command called for it."""
        rows = self._execute(
            f"SELECT memory_id, count(DISTINCT conversation) FROM calls WHERE {_AMONG}"
            " AND cause IN ('prompt', 'file', 'command') GROUP BY memory_id",
            list(conversations),
        )
        return Counter({row[0]: row[1] for row in rows})

    def asked_to_annotate(self) -> dict[str, float]:
        """When an agent was last asked about each lesson."""
        rows = self._execute("SELECT memory_id, max(at) FROM calls WHERE cause = 'annotate' GROUP BY 1")
        return {row[0]: row[1] for row in rows}
