"""A person's edits that later runs may still judge."""

import json
import math
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from pmb_lsp.store.database import Database


class CheckoutState(NamedTuple):
    last_saved_at: float
    head: str


@dataclass(slots=True)
class Edit:
    """A saved change of one lesson's code, which a run has seen. Its result is that of its turn."""

    turn_id: int
    lesson_id: str
    path: str
    digest: int
    saved_at: float
    replaced_at: float = math.inf
    outcomes: dict[int, CheckoutState] = field(default_factory=dict)  # those that saw it, by id


class OpenEditTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, checkout: str) -> list[Edit]:
        rows = self._database.execute(
            "SELECT turn_id, lesson_id, path, digest, started_at AS saved_at, replaced_at, outcomes"
            " FROM open_edits CROSS JOIN turns ON id = turn_id WHERE checkout = ?",  # CROSS: no scan of turns
            checkout,
        )
        return [_edit(row) for row in rows]

    def save(self, edits: Iterable[Edit]) -> None:
        for edit in edits:
            self._database.execute(
                "INSERT INTO open_edits VALUES (?, ?, ?, ?, ?, ?)",
                *(edit.turn_id, edit.lesson_id, edit.path, edit.digest, edit.replaced_at),
                [[outcome_id, *state] for outcome_id, state in edit.outcomes.items()],
            )

    def close(self, edits: Iterable[Edit]) -> None:
        """Their turns keep the results that they have."""
        for edit in edits:
            self._database.execute("DELETE FROM open_edits WHERE turn_id = ?", edit.turn_id)


def _edit(row: sqlite3.Row) -> Edit:
    outcomes = {outcome_id: CheckoutState(*state) for outcome_id, *state in json.loads(row["outcomes"])}
    return replace(Edit(**dict(row)), outcomes=outcomes)
