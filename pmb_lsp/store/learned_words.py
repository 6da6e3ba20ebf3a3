"""The words that have led to each memory."""

import json
from collections.abc import Iterator

from pmb_lsp.domain.memory import Memory
from pmb_lsp.store.database import Database


class LearnedWordTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> Iterator[tuple[str, int, list[str]]]:
        """Each memory's id, the wording that they were learned for, and the stems."""
        for memory_id, wording, stems in self._database.execute("SELECT * FROM learned_words"):
            yield memory_id, wording, json.loads(stems)

    def put(self, memory: Memory, stems: list[str]) -> None:
        self._database.execute(
            "REPLACE INTO learned_words VALUES (?, ?, ?)", memory.id, memory.wording, stems
        )
