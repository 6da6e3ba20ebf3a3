"""The commands and edits of imported conversations."""

from typing import NamedTuple

from pmb_lsp.domain.acts import Act
from pmb_lsp.store.database import Table

_AT_HAND = 5_000


class Imported(NamedTuple):
    conversation: str
    agent: str
    transcript: str
    has_acts: bool  # an earlier version, or an export, gave it only messages
    ended_at: float


class ActTable(Table):
    def results_of(self, conversation: str) -> dict[str, tuple[bool, int | None]]:
        rows = self._execute("SELECT key, has_run, exit_code FROM acts WHERE conversation = ?", conversation)
        return {row[0]: (bool(row[1]), row[2]) for row in rows}

    def save(self, conversation: str, act: Act) -> None:
        """Of one that is known only the result changes, so that what was erased from it stays so."""
        self._execute(
            f"INSERT INTO acts (conversation, {', '.join(Act._fields)}) VALUES (?{', ?' * len(act)})"
            " ON CONFLICT (conversation, key)"
            " DO UPDATE SET has_run = excluded.has_run, exit_code = excluded.exit_code",
            *(conversation, *act),
        )

    def ids_of(self, conversation: str) -> list[int]:
        """Of those that ran, in order."""
        sql = "SELECT id FROM acts WHERE conversation = ? AND has_run ORDER BY at, id"
        return self._column(sql, conversation)

    def get(self, ids: list[int]) -> list[Act]:
        sql = f"SELECT {', '.join(Act._fields)} FROM acts WHERE id IN (SELECT value FROM json_each(?))"
        return [Act(*row) for row in self._execute(f"{sql} ORDER BY at, id", ids)]

    def newest_commands(self, word: str, length: int, limit: int) -> list[str]:
        """Short ones with this word, among the last acts that were imported."""
        return self._column(
            "SELECT subject FROM acts WHERE id > (SELECT max(id) FROM acts) - ? AND kind = 'command'"
            " AND has_run AND length(subject) <= ? AND instr(subject, ?) ORDER BY at DESC LIMIT ?",
            *(_AT_HAND, length, word, limit),
        )

    def conversations(self) -> list[Imported]:
        """Those of agents that were imported, the newest first."""
        rows = self._execute(
            "SELECT id, agent, transcript,"
            " EXISTS (SELECT 1 FROM acts WHERE conversation = transcripts.id) AS has_acts,"
            " coalesce((SELECT max(at) FROM messages WHERE conversation = transcripts.id), -1) AS ended_at"
            " FROM transcripts WHERE has_acts"
            " OR EXISTS (SELECT 1 FROM messages WHERE conversation = transcripts.id AND speaker = 'tool')"
            " ORDER BY ended_at DESC, id"
        )
        return [Imported(*row) for row in rows]

    def stamp(self) -> tuple[int | None, ...]:
        """Changes with each import that adds anything."""
        return tuple(self._execute("SELECT (SELECT max(id) FROM acts), (SELECT max(id) FROM messages)")[0])
