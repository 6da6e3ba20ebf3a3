"""The links between lessons and the files that share them."""

import json
from typing import NamedTuple

from pmb_lsp.store.database import Database


class Share(NamedTuple):
    name: str
    memory_id: str
    digests: list[str]


class ShareTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> dict[str, Share]:
        rows = self._database.execute("SELECT * FROM shares")
        return {name: Share(name, memory_id, json.loads(digests)) for name, memory_id, digests in rows}

    def name_of(self, memory_id: str) -> str | None:
        """Its file, if that was last seen in some worktree."""
        rows = self._database.execute(
            "SELECT name FROM shares WHERE memory_id = ? AND digests != '[]'", memory_id
        )
        return rows[0][0] if rows else None

    def shared_ids(self) -> set[str]:
        return {
            row[0] for row in self._database.execute("SELECT memory_id FROM shares WHERE digests != '[]'")
        }

    def save(self, share: Share) -> None:
        self._database.execute("DELETE FROM shares WHERE memory_id = ?", share.memory_id)
        self._database.execute("INSERT OR REPLACE INTO shares VALUES (?, ?, ?)", *share)
