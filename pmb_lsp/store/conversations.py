"""What is known of each conversation, and the text that it was handed."""

import json
import time
from typing import Literal, NamedTuple, TypedDict

from pmb_lsp.store.database import Table

Flag = Literal["hooked", "informed", "read_web", "owed_brief", "has_standing"]

_KEPT_INJECTIONS = 200


class ToldMemory(TypedDict):
    id: str
    why: str
    surface_id: int | None


class Told(NamedTuple):
    id: int
    conversation: str
    agent: str
    channel: str
    text: str
    at: float
    memories: list[ToldMemory]
    subagent: str


class ConversationTable(Table):
    def has(self, conversation: str, flag: Flag) -> bool:
        return bool(self._execute(f"SELECT 1 FROM conversations WHERE id = ? AND {flag}", conversation))

    def set(self, conversation: str, flag: Flag, value: bool = True) -> None:
        self._execute(
            f"INSERT INTO conversations (id, {flag}) VALUES (?, ?) ON CONFLICT DO UPDATE SET {flag} = ?",
            *(conversation, value, value),
        )

    def loaded_from(self, conversation: str) -> tuple[str, float] | None:
        """The folder that its agent started in, and when it last read its rules files."""
        sql = "SELECT started_in, loaded_at FROM conversations WHERE id = ? AND loaded_at IS NOT NULL"
        return next(((row[0], row[1]) for row in self._execute(sql, conversation)), None)

    def set_loaded_from(self, conversation: str, folder: str, at: float) -> None:
        self._execute(
            "INSERT INTO conversations (id, started_in, loaded_at) VALUES (?, ?, ?)"
            " ON CONFLICT DO UPDATE SET started_in = excluded.started_in, loaded_at = excluded.loaded_at",
            *(conversation, folder, at),
        )

    def set_scheduled(self, conversation: str, digests: list[str]) -> None:
        sql = "UPDATE conversations SET scheduled = ? WHERE id = ?"
        self._execute(sql, digests, conversation)

    def is_scheduled(self, conversation: str, digest: str) -> bool:
        sql = "SELECT 1 FROM conversations c, json_each(c.scheduled) WHERE c.id = ? AND value = ?"
        return bool(self._execute(sql, conversation, digest))


class InjectionTable(Table):
    def add(
        self,
        conversation: str,
        agent: str,
        channel: str,
        text: str,
        memories: list[ToldMemory],
        *,
        delivered: bool = False,
        subagent: str = "",
    ) -> int:
        added: int = self._value(
            "INSERT INTO injections (conversation, agent, channel, text, memories, delivered, at, subagent)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
            *(conversation, agent, channel, text, memories, delivered, time.time(), subagent),
        )
        self._execute("DELETE FROM injections WHERE id <= ?", added - _KEPT_INJECTIONS)
        return added

    def deliver(self, injection_id: int) -> Told | None:
        self._execute("UPDATE injections SET delivered = 1 WHERE id = ?", injection_id)
        return next(iter(self._select("id = ?", injection_id)), None)

    def newest(self, limit: int) -> list[Told]:
        return self._select("delivered ORDER BY id DESC LIMIT ?", limit)

    def _select(self, clauses: str, value: int) -> list[Told]:
        rows = self._execute(f"SELECT {', '.join(Told._fields)} FROM injections WHERE {clauses}", value)
        return [Told(**dict(row) | {"memories": json.loads(row["memories"])}) for row in rows]
