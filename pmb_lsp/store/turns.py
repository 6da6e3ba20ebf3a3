"""Turns and the outcomes that belong to them."""

import time

from pmb_lsp.domain.evidence import Check, JudgedTurn, Result
from pmb_lsp.store.database import Database


class TurnTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def begin(self, conversation: str, actor: str, checkout: str) -> None:
        self.end(conversation, "next_turn")
        now = time.time()
        self._database.execute(
            "INSERT INTO turns (conversation, actor, checkout, started_at, active_at) VALUES (?, ?, ?, ?, ?)",
            *(conversation, actor, checkout, now, now),
        )

    def touch(self, turn_id: int) -> None:
        self._database.execute("UPDATE turns SET active_at = ? WHERE id = ?", time.time(), turn_id)

    def end(self, conversation: str, ending: str) -> None:
        self._database.execute(
            "UPDATE turns SET ending = ? WHERE conversation = ? AND ending IS NULL", ending, conversation
        )

    def end_idle(self, idle_seconds: float) -> None:
        self._database.execute(
            "UPDATE turns SET ending = 'idle' WHERE ending IS NULL AND active_at < ?",
            time.time() - idle_seconds,
        )

    def cut_short(self) -> None:
        """Turns that a dead engine left open may have had outcomes that nobody saw."""
        self._database.execute("UPDATE turns SET ending = 'cut', doubt = 'cut_short' WHERE ending IS NULL")

    def doubt(self, turn_id: int, reason: str) -> None:
        self._database.execute("UPDATE turns SET doubt = ? WHERE id = ?", reason, turn_id)

    def open_in_conversation(self, conversation: str) -> int | None:
        rows = self._database.execute(
            "SELECT id FROM turns WHERE conversation = ? AND ending IS NULL", conversation
        )
        return rows[0]["id"] if rows else None

    def open_in_checkout(self, checkout: str) -> dict[int, str]:
        """Each open turn's actor, by its id."""
        sql = "SELECT id, actor FROM turns WHERE checkout = ? AND ending IS NULL"
        return {row["id"]: row["actor"] for row in self._database.execute(sql, checkout)}

    def add_outcome(
        self,
        check: Check,
        *,
        turn_id: int | None,
        checkout: str,
        source: str,
        command: str,
        exit_code: int | None,
        excerpt: str,
    ) -> None:
        self._database.execute(
            "INSERT INTO outcomes (turn_id, checkout, source, command, exit_code, excerpt, kind, runner,"
            " selection, result, at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(turn_id, checkout, source, command, exit_code, excerpt),
            *(check.kind, check.runner, check.selection, check.result, time.time()),
        )

    def checks(self, turn_id: int) -> list[Check]:
        rows = self._database.execute(
            "SELECT kind, runner, selection, result FROM outcomes WHERE turn_id = ? ORDER BY id", turn_id
        )
        return [Check(*row) for row in rows]

    def set_result(self, turn_id: int, result: Result) -> None:
        self._database.execute("UPDATE turns SET result = ? WHERE id = ?", result, turn_id)

    def judged(self) -> list[JudgedTurn]:
        """Turns with a known result. A lesson shown earlier in the conversation is still present."""
        rows = self._database.execute(
            """
            SELECT conversation, started_at, result = 'pass', EXISTS (
                SELECT 1 FROM surfacings s
                WHERE s.conversation = t.conversation AND (s.turn_id = t.id OR s.at <= t.started_at))
            FROM turns t WHERE result != 'unknown' AND doubt IS NULL ORDER BY id
            """
        )
        return [JudgedTurn(row[0], row[1], bool(row[2]), bool(row[3])) for row in rows]
