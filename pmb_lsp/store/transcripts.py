"""Past conversations, and what has been imported."""

from itertools import accumulate
from typing import NamedTuple

from pmb_lsp.store.database import Table
from pmb_lsp.store.foreign import read_only

_MAX_TERMS = 48
_MAX_POSTINGS = 40_000
_SEARCH = """
    SELECT conversation, agent, transcript, speaker, at, text, -best.rank
    FROM (SELECT rowid, rank FROM message_terms WHERE message_terms MATCH ? ORDER BY rank LIMIT ?) AS best
    JOIN messages ON messages.id = best.rowid JOIN transcripts ON transcripts.id = conversation
    ORDER BY best.rank, at DESC
"""

StoredMessage = tuple[str, str, float, str]  # key, speaker, time and text


class Hit(NamedTuple):
    conversation: str
    agent: str
    transcript: str
    speaker: str
    at: float
    text: str
    score: float


class TranscriptTable(Table):
    def note_transcript(self, conversation: str, agent: str, path: str) -> None:
        """Writes nothing when that is known already. An empty path means the agent's usual place."""
        self._execute(
            "INSERT INTO transcripts VALUES (?, ?, ?) ON CONFLICT (id)"
            " DO UPDATE SET transcript = excluded.transcript"
            " WHERE excluded.transcript NOT IN (transcript, '')",
            *(conversation, agent.removeprefix("agent:"), path),
        )

    def transcript_of(self, conversation: str) -> tuple[str, str] | None:
        """Its agent, and its file."""
        rows = self._execute("SELECT agent, transcript FROM transcripts WHERE id = ?", conversation)
        return (rows[0][0], rows[0][1]) if rows else None

    def keys_of(self, conversation: str) -> set[str]:
        return set(self._column("SELECT key FROM messages WHERE conversation = ?", conversation))

    def add(self, conversation: str, message: StoredMessage, terms: list[str]) -> None:
        added = self._execute(
            "INSERT OR IGNORE INTO messages (conversation, key, speaker, at, text) VALUES (?, ?, ?, ?, ?)"
            " RETURNING id",
            *(conversation, *message),
        )
        for (row,) in added:
            self._execute("INSERT INTO message_terms (rowid, terms) VALUES (?, ?)", row, " ".join(terms))

    def messages_near(self, conversation: str, moment: float, each_way: int) -> list[StoredMessage]:
        select = "SELECT key, speaker, at, text FROM messages WHERE conversation = ? AND at"
        values = (conversation, moment, each_way)
        before = self._execute(f"{select} <= ? ORDER BY at DESC, id DESC LIMIT ?", *values)
        after = self._execute(f"{select} > ? ORDER BY at, id LIMIT ?", *values)
        return [tuple(row) for row in [*reversed(before), *after]]

    def stamps(self) -> dict[str, str]:
        return {row[0]: row[1] for row in self._execute("SELECT source, stamp FROM imports")}

    def note_import(self, source: str, stamp: str) -> None:
        self._execute("INSERT OR REPLACE INTO imports VALUES (?, ?)", source, stamp)

    def search(self, terms: list[str], limit: int) -> list[Hit]:
        """On a connection of its own, so call it outside the engine's lock."""
        with read_only(self._database.path) as connection:
            counting = "SELECT count(*) FROM message_terms WHERE message_terms MATCH ?"
            phrases = map(_phrase, list(dict.fromkeys(terms))[:_MAX_TERMS])
            holders = sorted((connection.execute(counting, [each]).fetchone()[0], each) for each in phrases)
            found = [(number, phrase) for number, phrase in holders if number]
            # The commonest words cost the most to score, and change the order least.
            totals = accumulate(number for number, _ in found)
            chosen = found[: max(2, sum(total <= _MAX_POSTINGS for total in totals))]
            query = " OR ".join(phrase for _, phrase in chosen)
            return [Hit(*row) for row in connection.execute(_SEARCH, [query, limit])] if chosen else []


def _phrase(term: str) -> str:
    # Scripts without spaces are indexed in pairs, so a character alone is the start of a term.
    prefix = "*" if len(term) == 1 and not term.isascii() else ""
    return '"{}"{}'.format(term.replace('"', '""'), prefix)
