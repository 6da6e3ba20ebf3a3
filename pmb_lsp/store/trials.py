"""Randomised trials, and each conversation's lot in them."""

import time

from pmb_lsp.domain.evidence import Draw
from pmb_lsp.store.database import Table


class TrialTable(Table):
    def put(self, subject: str, running: bool | None) -> bool | None:
        """None removes the trial, but only stops one that has drawn. Returns what it is now, as in `all`."""
        if running:
            sql = "INSERT INTO trials VALUES (?, ?, NULL) ON CONFLICT DO UPDATE SET stopped_at = NULL"
            self._execute(sql, subject, time.time())
        elif running is None and not self._execute("SELECT 1 FROM draws WHERE subject = ? LIMIT 1", subject):
            self._execute("DELETE FROM trials WHERE subject = ?", subject)
        else:
            sql = "UPDATE trials SET stopped_at = ? WHERE subject = ? AND stopped_at IS NULL"
            self._execute(sql, time.time(), subject)
            self.close_draws(subject, time.time(), but_newest=0)
        return self.all().get(subject)

    def all(self) -> dict[str, bool]:
        """For each subject that has a trial, whether nobody has stopped it."""
        rows = self._execute("SELECT subject, stopped_at IS NULL FROM trials ORDER BY started_at")
        return {row[0]: bool(row[1]) for row in rows}

    def add_draw(self, conversation: str, draw: Draw, probability: float) -> None:
        self._execute(
            "INSERT INTO draws VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL)",
            *(conversation, draw.subject, draw.wording, draw.withheld, probability, draw.turn_id, draw.at),
            draw.rule,
        )

    def close_draws(self, subject: str, at: float, *, but_newest: int) -> None:
        """From now on, a breach in their conversations no longer counts."""
        self._execute(
            "UPDATE draws SET closed_at = ?1 WHERE subject = ?2 AND conversation IN ("
            " SELECT conversation FROM draws WHERE subject = ?2 AND rule != '' AND closed_at IS NULL"
            " ORDER BY at DESC LIMIT -1 OFFSET ?3)",
            *(at, subject, but_newest),
        )

    def draws(self, conversation: str) -> list[Draw]:
        columns = "subject, wording, withheld, turn_id, at, rule, closed_at"
        sql = f"SELECT {columns} FROM draws WHERE conversation = ?"
        return [Draw(*row) for row in self._execute(sql, conversation)]
