"""Randomised trials, and each conversation's lot in them."""

import time

from pmb_lsp.domain.evidence import Draw
from pmb_lsp.store.database import Database


class TrialTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def start(self, subject: str) -> None:
        sql = "INSERT INTO trials VALUES (?, ?, NULL) ON CONFLICT DO UPDATE SET stopped_at = NULL"
        self._database.execute(sql, subject, time.time())

    def stop(self, subject: str) -> None:
        sql = "UPDATE trials SET stopped_at = ? WHERE subject = ? AND stopped_at IS NULL"
        self._database.execute(sql, time.time(), subject)

    def all(self) -> dict[str, bool]:
        """For each subject that has a trial, whether nobody has stopped it."""
        rows = self._database.execute("SELECT subject, stopped_at IS NULL FROM trials ORDER BY started_at")
        return {row[0]: bool(row[1]) for row in rows}

    def add_draw(self, conversation: str, draw: Draw, probability: float) -> None:
        self._database.execute(
            "INSERT INTO draws VALUES (?, ?, ?, ?, ?, ?, ?)",
            *(conversation, draw.subject, draw.wording, draw.withheld, probability, draw.turn_id, draw.at),
        )

    def draws(self, conversation: str) -> list[Draw]:
        sql = "SELECT subject, wording, withheld, turn_id, at FROM draws WHERE conversation = ?"
        return [Draw(*row) for row in self._database.execute(sql, conversation)]
