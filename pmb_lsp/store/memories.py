"""Memories and their revisions."""

import json
import sqlite3
import time
from dataclasses import asdict, fields, replace
from typing import Any

from ulid import ULID

from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.memory import Draft, Memory
from pmb_lsp.store.database import Database

_REVISIONS = """
    SELECT id, kind, author, session, parent_id, occurred_at, number AS revision, wording, action, reason,
           revised_by, revised_at, state, scope, content, details, anchor, pinned, importance
    FROM revisions JOIN memories ON id = memory_id
"""
_CURRENT = f"{_REVISIONS} AND number = memories.revision"


class MemoryTable:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._last_read = 0

    def add(self, draft: Draft, author: str) -> Memory:
        drafted = {spec.name: getattr(draft, spec.name) for spec in fields(Draft)}
        memory = Memory(**drafted, id=str(ULID()), author=author, revised_by=author, revised_at=time.time())
        self.database.execute(
            "INSERT INTO memories VALUES (?, ?, ?, ?, ?, ?, 1)",
            *(memory.id, memory.kind, author, memory.session, memory.parent_id, memory.occurred_at),
        )
        self._add_revision(memory)
        return memory

    def revise(self, memory: Memory, action: str, by: str, reason: str | None = None, **changes: Any) -> None:
        number = memory.revision + 1
        if _meaning(changes.get("content", memory.content)) != _meaning(memory.content):
            changes["wording"] = number
        changes.update(revision=number, action=action, reason=reason, revised_by=by, revised_at=time.time())
        self._add_revision(replace(memory, **changes))
        self.database.execute("UPDATE memories SET revision = ? WHERE id = ?", number, memory.id)

    def get(self, memory_id: str) -> Memory:
        return self._select(f"{_CURRENT} WHERE id = ?", memory_id)[0]

    def history(self, memory_id: str) -> list[Memory]:
        return self._select(f"{_REVISIONS} WHERE id = ? ORDER BY number", memory_id)

    def ever_identical(self, identity: str) -> list[Memory]:
        """Memories that have or once had this identity, as they are now, in order of occurrence."""
        return self._select(
            f"{_CURRENT} WHERE id IN (SELECT memory_id FROM revisions WHERE identity = ?)"
            " ORDER BY occurred_at, id",
            identity,
        )

    def read_changes(self) -> list[Memory]:
        """The memories that were written since the last call, by any process."""
        newest = self.database.execute("SELECT coalesce(max(sequence), 0) FROM revisions")[0][0]
        changed = self._select(
            f"{_CURRENT} WHERE sequence > ? AND sequence <= ? ORDER BY sequence", self._last_read, newest
        )
        self._last_read = newest
        return changed

    def _add_revision(self, memory: Memory) -> None:
        self.database.execute(
            "INSERT INTO revisions (memory_id, number, wording, action, reason, revised_by, revised_at,"
            " state, scope, content, details, anchor, pinned, importance, identity)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(memory.id, memory.revision, memory.wording, memory.action, memory.reason, memory.revised_by),
            *(memory.revised_at, memory.state, memory.scope, memory.content, memory.details),
            *(memory.anchor and asdict(memory.anchor), memory.pinned, memory.importance, memory.identity),
        )

    def _select(self, sql: str, *values: Any) -> list[Memory]:
        return [_memory(row) for row in self.database.execute(sql, *values)]


def _meaning(text: str) -> str:
    """Spacing and a closing full stop change no meaning. Anything else may."""
    return " ".join(text.split()).rstrip(".")


def _memory(row: sqlite3.Row) -> Memory:
    decoded = {
        "details": json.loads(row["details"]),
        "anchor": Anchor(**json.loads(row["anchor"])) if row["anchor"] else None,
        "pinned": bool(row["pinned"]),
    }
    return Memory(**dict(row) | decoded)
