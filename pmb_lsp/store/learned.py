"""What is learned about a memory between its revisions: the words that led to it, and where its code went."""

import json
from collections.abc import Iterator
from typing import Any

from pmb_lsp.domain.memory import Memory
from pmb_lsp.store.database import Table


class LearnedWordTable(Table):
    def all(self) -> Iterator[tuple[str, int, list[str]]]:
        """Each memory's id, the wording that they were learned for, and the stems."""
        for memory_id, wording, stems in self._execute("SELECT * FROM learned_words"):
            yield memory_id, wording, json.loads(stems)

    def put(self, memory: Memory, stems: list[str]) -> None:
        self._execute("REPLACE INTO learned_words VALUES (?, ?, ?)", memory.id, memory.wording, stems)


class TrailTable(Table):
    """Where each anchor's code has been seen since the anchor was made."""

    def load(self) -> dict[str, tuple[float, list[Any]]]:
        rows = self._execute("SELECT memory_id, anchored_at, sightings FROM trails")
        return {row[0]: (row[1], json.loads(row[2])) for row in rows}

    def save(self, memory_id: str, anchored_at: float, sightings: list[Any]) -> None:
        self._execute("INSERT OR REPLACE INTO trails VALUES (?, ?, ?)", memory_id, anchored_at, sightings)
