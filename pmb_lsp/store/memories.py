"""Memories and their revisions."""

import hashlib
import json
import sqlite3
import time
from collections.abc import Sequence
from dataclasses import asdict, fields, replace
from typing import Any, NamedTuple

from ulid import ULID

from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.memory import (
    ANNOTATE,
    CHECKOUT,
    FOLLOW_BRANCH,
    Draft,
    Memory,
    State,
    text_identity,
    without_heading,
)
from pmb_lsp.domain.redaction import redact
from pmb_lsp.store.database import Database

_REVISIONS = """
    SELECT id, kind, author, session, parent_id, occurred_at, number AS revision, wording, action, reason,
           revised_by, revised_at, state, scope, content, details, anchor, pinned, importance,
           iif(wording > 1, (
               SELECT nullif(worded.revised_by, author) FROM revisions AS worded
               WHERE worded.memory_id = id AND worded.number = revisions.wording
           ), NULL) AS corrected_by
    FROM revisions JOIN memories ON id = memory_id
"""
_CURRENT = f"{_REVISIONS} AND number = memories.revision"
_BY_THE_WAY = (ANNOTATE, CHECKOUT, FOLLOW_BRANCH)  # by these, nobody has dealt with a memory
UNDO_OF = "of the "  # an undo's reason, before the action that it takes back
# The index `rejections` repeats the first condition, and serves only while the two agree.
# `forget-auto` judges no text, and may take thousands.
_REJECTED_SINCE = """
    SELECT now.sequence, was.memory_id, was.content, now.revised_at,
           json_extract(was.details, '$.heading') AS heading
    FROM (
        SELECT * FROM revisions
        WHERE (state = 'forgotten' OR action = 'edit') AND revised_by GLOB 'person*' AND sequence > ?
    ) AS now
    JOIN revisions AS was ON was.memory_id = now.memory_id AND was.number = now.number - 1
    WHERE (now.state = 'forgotten' OR was.content != now.content) AND now.reason IS NOT 'forget-auto'
    ORDER BY now.sequence
"""


class MemoryTable:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._last_read = 0

    def add(self, draft: Draft, author: str, state: State = "live", memory_id: str | None = None) -> Memory:
        drafted = {spec.name: getattr(draft, spec.name) for spec in fields(Draft)}
        memory = Memory(
            **drafted,
            id=memory_id or str(ULID()),
            state=state,
            author=author,
            revised_by=author,
            revised_at=time.time(),
        )
        self.database.execute(
            "INSERT INTO memories VALUES (?, ?, ?, ?, ?, ?, 1)",
            *(memory.id, memory.kind, author, memory.session, memory.parent_id, memory.occurred_at),
        )
        self._add_revision(memory)
        return memory

    def revise(self, memory: Memory, action: str, by: str, reason: str | None = None, **changes: Any) -> None:
        number = memory.revision + 1
        if meaning_of(changes.get("content", memory.content)) != meaning_of(memory.content):
            changes.setdefault("wording", number)
        changes.update(revision=number, action=action, reason=reason, revised_by=by, revised_at=time.time())
        self.append(replace(memory, **changes))

    def append(self, revision: Memory) -> None:
        self._add_revision(revision)
        self.database.execute("UPDATE memories SET revision = ? WHERE id = ?", revision.revision, revision.id)

    def get(self, memory_id: str) -> Memory:
        return self._select(f"{_CURRENT} WHERE id = ?", memory_id)[0]

    def history(self, memory_id: str) -> list[Memory]:
        return self._select(f"{_REVISIONS} WHERE id = ? ORDER BY number", memory_id)

    def in_effect(self, memory: Memory) -> list[Memory]:
        return [memory] if memory.revision == 1 else in_effect(self.history(memory.id))

    def last_in_effect(self, memory: Memory) -> Memory:
        """The revision that says who last dealt with the memory, how and when."""
        may_not_count = memory.action in _BY_THE_WAY or _undone_action(memory)
        return self.in_effect(memory)[-1] if may_not_count else memory

    def under(self, parent_id: str) -> list[Memory]:
        return self._select(f"{_CURRENT} WHERE parent_id = ?", parent_id)

    def ever_identical(self, identity: str) -> list[Memory]:
        """Memories that have or once had this identity, as they are now, in order of occurrence."""
        digests = [identity, *self._keyed(identity)]
        return self._select(
            f"{_CURRENT} WHERE id IN (SELECT memory_id FROM revisions"
            f" WHERE identity IN ({', '.join('?' * len(digests))})) ORDER BY occurred_at, id",
            *digests,
        )

    def adopt(self, revisions: Sequence[Memory]) -> None:
        """Store a memory that was made elsewhere, with its whole history, in place of any with its id."""
        memory = revisions[-1]
        self._clear(memory.id)
        self.database.execute(
            "INSERT INTO memories VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE"
            " SET kind = excluded.kind, author = excluded.author, session = excluded.session,"
            " occurred_at = excluded.occurred_at, revision = excluded.revision",
            *(memory.id, memory.kind, memory.author, memory.session, memory.parent_id),
            *(memory.occurred_at, memory.revision),
        )
        for revision in revisions:
            self._add_revision(revision)

    def erase(self, memory: Memory, state: State, by: str) -> None:
        """Leave an empty memory, from which indexes and other engines learn that this one has gone.

        A deleted one is still found by `ever_identical`, through a keyed digest of each text that it had.
        """
        texts = {
            text_identity(text) for each in self.history(memory.id) for text in (each.content, each.words)
        }
        digests = [self._keyed(each)[0] for each in texts] if state == "deleted" else [""]
        self._clear(memory.id)
        self.database.execute("DELETE FROM enforcements WHERE memory_id = ?", memory.id)
        blank = Memory(
            id=memory.id,
            kind="fact",
            content="",
            author=by,
            scope=memory.scope,
            occurred_at=memory.occurred_at,
            state=state,
            action="delete" if state == "deleted" else "move",
            revised_by=by,
            revised_at=time.time(),
        )
        for number, digest in enumerate(digests, memory.revision + 1):
            self._add_revision(replace(blank, revision=number), digest)
        self.database.execute(
            "UPDATE memories SET kind = ?, author = ?, session = NULL, revision = ? WHERE id = ?",
            *(blank.kind, by, memory.revision + len(digests), memory.id),
        )

    def adopt_deleted(self, blank: Memory, digests: Sequence[str]) -> None:
        """Store what `erase` left elsewhere."""
        self.adopt([blank])
        self._clear(blank.id)
        for number, digest in enumerate(digests, blank.revision - len(digests) + 1):
            self._add_revision(replace(blank, revision=number), digest)

    def adopt_key(self, key: bytes) -> bool:
        """The key of such digests. False if it is known."""
        sql = "INSERT INTO erasure_key SELECT ? WHERE ? NOT IN (SELECT key FROM erasure_key) RETURNING 1"
        return bool(self.database.execute(sql, key, key))

    def deletions(self) -> list[tuple[Memory, list[str]]]:
        """What `erase` left of each deleted memory, as `adopt_deleted` takes it."""
        sql = "SELECT identity FROM revisions WHERE memory_id = ? ORDER BY number"
        return [
            (blank, [row[0] for row in self.database.execute(sql, blank.id)])
            for blank in self._select(f"{_CURRENT} WHERE state = 'deleted'")
        ]

    def keys(self) -> list[bytes]:
        """This store's own, and then those that came with imported deletions."""
        return [key for (key,) in self.database.execute("SELECT key FROM erasure_key ORDER BY rowid")]

    def read_changes(self) -> list[Memory]:
        """The memories that were written since the last call, by any process."""
        newest = self.database.execute("SELECT coalesce(max(sequence), 0) FROM revisions")[0][0]
        changed = self._select(
            f"{_CURRENT} WHERE sequence > ? AND sequence <= ? ORDER BY sequence", self._last_read, newest
        )
        self._last_read = newest
        return changed

    def _keyed(self, identity: str) -> list[str]:
        return [
            hashlib.blake2b(identity.encode(), key=key, digest_size=16).hexdigest() for key in self.keys()
        ]

    def _clear(self, memory_id: str) -> None:
        for table in ("revisions", "trails"):
            self.database.execute(f"DELETE FROM {table} WHERE memory_id = ?", memory_id)

    def _add_revision(self, memory: Memory, identity: str | None = None) -> None:
        self.database.execute(
            "INSERT INTO revisions (memory_id, number, wording, action, reason, revised_by, revised_at,"
            " state, scope, content, details, anchor, pinned, importance, identity)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(memory.id, memory.revision, memory.wording, memory.action, memory.reason, memory.revised_by),
            *(memory.revised_at, memory.state, memory.scope, redact(memory.content), memory.details),
            *(memory.anchor and asdict(memory.anchor), memory.pinned, memory.importance),
            memory.identity if identity is None else identity,
        )

    def _select(self, sql: str, *values: Any) -> list[Memory]:
        return [_memory(row) for row in self.database.execute(sql, *values)]


def in_effect(history: Sequence[Memory]) -> list[Memory]:
    """The revisions by which someone dealt with the memory."""
    kept = not_undone(history)
    return kept[:1] + [each for each in kept[1:] if each.action not in _BY_THE_WAY]


def not_undone(history: Sequence[Memory]) -> list[Memory]:
    """Without the revisions that their own authors undid, and those undos: it is as if neither was made."""
    earlier, kept = [*history], []
    while earlier:
        revision = earlier.pop()
        action = _undone_action(revision)
        undone = next((each for each in earlier[:0:-1] if each.action == action), None) if action else None
        if undone and undone.revised_by == revision.revised_by:
            earlier.remove(undone)
        else:
            kept.append(revision)
    return kept[::-1]


def _undone_action(revision: Memory) -> str | None:
    """A change of scope is undone by another move."""
    reason = revision.reason if revision.action in ("undo", "move") else None
    return reason.removeprefix(UNDO_OF) if reason else None


def meaning_of(text: str) -> str:
    """Spacing and a closing full stop change no meaning. Anything else may."""
    return " ".join(text.split()).rstrip(".")


def _memory(row: sqlite3.Row) -> Memory:
    decoded = {
        "details": json.loads(row["details"]),
        "anchor": Anchor(**json.loads(row["anchor"])) if row["anchor"] else None,
        "pinned": bool(row["pinned"]),
    }
    return Memory(**dict(row) | decoded)


class Rejection(NamedTuple):
    """The person may since have changed their mind."""

    memory_id: str
    text: str
    at: float


class RejectionFeed:
    """The texts that a person forgot, or replaced with others."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._last_read = 0

    def read_new(self) -> list[Rejection]:
        """Those since the last call, by any process, oldest first."""
        rows = self._database.execute(_REJECTED_SINCE, self._last_read)
        if rows:
            self._last_read = rows[-1]["sequence"]
        return [
            Rejection(memory_id, text, at)
            for _, memory_id, content, at, heading in rows
            for text in dict.fromkeys((content, without_heading(content, heading)))
        ]
