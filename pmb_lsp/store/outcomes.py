"""The runs of checks, and what fixed the errors in them."""

import json
import sqlite3
from collections.abc import Iterable
from typing import Any, NamedTuple

from pmb_lsp.domain.evidence import Check, Run
from pmb_lsp.store.database import Table

_RUN_COLUMNS = ("source", "command", "exit_code", "at", "seconds", "error")
_CHECK_COLUMNS = ("kind", "runner", "selection", "result")


class Outcome(NamedTuple):
    id: int
    turn_id: int | None
    run: Run  # its source names every source that reported it
    checkout: str


class Fix(NamedTuple):
    places: list[str]
    commands: list[str]
    at: float


class OutcomeTable(Table):
    def save(self, run: Run, checkout: str, turn_id: int | None, replacing: int | None = None) -> int:
        if replacing:
            self._execute("DELETE FROM outcomes WHERE id = ?", replacing)
        columns = {name: getattr(run, name) for name in _RUN_COLUMNS}
        columns |= {name: getattr(run.check, name) for name in _CHECK_COLUMNS}
        columns |= {"excerpt": run.excerpt or "", "saw_output": run.excerpt is not None}
        return self._insert("outcomes", id=replacing, turn_id=turn_id, checkout=checkout, **columns)

    def since(self, checkout: str, moment: float) -> list[Outcome]:
        return self._select("checkout = ? AND at >= ?", checkout, moment)

    def of(self, turn_id: int) -> list[Outcome]:
        return self._select("turn_id = ?", turn_id)

    def contest(self, outcome_id: int, turn_ids: Iterable[int]) -> None:
        for turn_id in turn_ids:
            self._execute("INSERT INTO contests VALUES (?, ?)", turn_id, outcome_id)

    def lift_contest(self, outcome_id: int) -> list[int]:
        """Returns the turns that contested it."""
        sql = "DELETE FROM contests WHERE outcome_id = ? RETURNING turn_id"
        return self._column(sql, outcome_id)

    def save_fix(self, error: str, fix: Fix) -> None:
        self._execute("INSERT OR REPLACE INTO fixes VALUES (?, ?, ?, ?)", error, *fix)

    def fix_for(self, error: str) -> Fix | None:
        rows = self._execute("SELECT places, commands, at FROM fixes WHERE error = ?", error)
        return Fix(json.loads(rows[0][0]), json.loads(rows[0][1]), rows[0][2]) if rows else None

    def _select(self, condition: str, *values: Any) -> list[Outcome]:
        rows = self._execute(f"SELECT * FROM outcomes WHERE {condition} ORDER BY at, id", *values)
        return [Outcome(row["id"], row["turn_id"], _run(row), row["checkout"]) for row in rows]


def _run(row: sqlite3.Row) -> Run:
    return Run(
        Check(**{name: row[name] for name in _CHECK_COLUMNS}),
        excerpt=row["excerpt"] if row["saw_output"] else None,
        **{name: row[name] for name in _RUN_COLUMNS},
    )
