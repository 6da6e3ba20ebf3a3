"""Where each anchor's code has been seen since the anchor was made."""

import json
from typing import Any

from pmb_lsp.store.database import Database


class TrailTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def load(self) -> dict[str, tuple[float, list[Any]]]:
        rows = self._database.execute("SELECT memory_id, anchored_at, sightings FROM trails")
        return {row[0]: (row[1], json.loads(row[2])) for row in rows}

    def save(self, memory_id: str, anchored_at: float, sightings: list[Any]) -> None:
        self._database.execute(
            "INSERT OR REPLACE INTO trails VALUES (?, ?, ?)", memory_id, anchored_at, sightings
        )
