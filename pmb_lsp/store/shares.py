"""The links between lessons and the files that share them."""

import json
from typing import NamedTuple

from pmb_lsp.store.database import Table


class Share(NamedTuple):
    name: str
    memory_id: str
    digests: list[str]


class ShareTable(Table):
    def all(self) -> dict[str, Share]:
        rows = self._execute("SELECT * FROM shares")
        return {name: Share(name, memory_id, json.loads(digests)) for name, memory_id, digests in rows}

    def name_of(self, memory_id: str) -> str | None:
        """Its file, if that was last seen in some worktree."""
        rows = self._execute("SELECT name FROM shares WHERE memory_id = ? AND digests != '[]'", memory_id)
        return rows[0][0] if rows else None

    def shared_ids(self) -> set[str]:
        return set(self._column("SELECT memory_id FROM shares WHERE digests != '[]'"))

    def save(self, share: Share) -> None:
        if self._column("SELECT name FROM shares WHERE memory_id = ?", share.memory_id) == [share.name]:
            # Written again, a name that a new pattern matches would be redacted, and lead to no file.
            self._execute("UPDATE shares SET digests = ? WHERE memory_id = ?", share.digests, share.memory_id)
            return
        self._execute("DELETE FROM shares WHERE memory_id = ?", share.memory_id)
        self._execute("INSERT OR REPLACE INTO shares VALUES (?, ?, ?)", *share)
