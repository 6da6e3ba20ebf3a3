"""Erasures that are under way, and the copies of a text that a store holds outside its revisions."""

import re
from collections.abc import Callable, Collection

from pmb_lsp.store.database import Database, Table

# How the transcripts' index splits a message.
Terms = Callable[[str], list[str]]

_GONE = "[deleted]"
# A shorter text would be found in messages and output that have nothing to do with it.
_MIN_QUOTED_LENGTH = 12
_WORDS_SOUGHT = 4
_QUOTING = {
    "outcomes": ("excerpt", "command", "error"),
    "acts": ("subject", "old", "new"),
    "remarks": ("words",),
}
_AMONG = "memory_id IN (SELECT value FROM json_each(?))"


class ErasureTable(Table):
    def add(self, ids: Collection[str], by: str) -> None:
        self._execute("REPLACE INTO erasures SELECT value, ?, 'texts' FROM json_each(?)", by, list(ids))

    def count(self) -> int:
        return int(self._value("SELECT count(*) FROM erasures"))

    def awaiting_texts(self) -> list[tuple[str, str]]:
        """Each memory's id, and who erased it."""
        rows = self._execute("SELECT memory_id, author FROM erasures WHERE awaits = 'texts'")
        return [(row[0], row[1]) for row in rows]

    def awaiting_vectors(self) -> list[str]:
        return self._column("SELECT memory_id FROM erasures WHERE awaits = 'vectors'")

    def await_vectors(self, ids: Collection[str]) -> None:
        self._execute(f"UPDATE erasures SET awaits = 'vectors' WHERE {_AMONG}", list(ids))

    def finish(self, ids: Collection[str]) -> None:
        self._execute(f"DELETE FROM erasures WHERE {_AMONG}", list(ids))


def erase_traces(database: Database, memory_id: str, texts: Collection[str], terms: Terms) -> None:
    """In a transaction."""
    shown = "SELECT id FROM surfacings WHERE memory_id = ?"
    database.execute(f"UPDATE follow_marks SET note = NULL WHERE surfacing_id IN ({shown})", memory_id)
    database.execute("DELETE FROM injections WHERE instr(memories, ?)", memory_id)
    database.execute("DELETE FROM calls WHERE memory_id = ?", memory_id)
    database.execute("DELETE FROM changes WHERE instr(record, ?)", memory_id)
    database.execute("DELETE FROM proposals WHERE memory_id = ?", memory_id)
    said = database.execute("DELETE FROM remarks WHERE memory_id = ? RETURNING words", memory_id)
    texts = {*texts, *(row[0] for row in said)}
    for table in ("shares", "holdings"):  # its file is named after the text
        database.execute(f"DELETE FROM {table} WHERE memory_id = ?", memory_id)
    for text in (each for each in texts if len(each.strip()) >= _MIN_QUOTED_LENGTH):
        for table, column in ((name, each) for name, columns in _QUOTING.items() for each in columns):
            _erase_quotes(database, table, column, text.split())
        quoting = database.execute("SELECT id, text FROM messages WHERE instr(text, ?)", text)
        for number, message in quoting:
            rest = message.replace(text, _GONE)
            database.execute("UPDATE messages SET text = ? WHERE id = ?", rest, number)
            sql = "INSERT INTO message_terms (message_terms, rowid, terms) VALUES (?, ?, ?)"
            database.execute(sql, "delete", number, " ".join(terms(message)))
            database.execute(sql, None, number, " ".join(terms(rest)))
        if quoting:  # until its segments are merged, the index keeps what was deleted from it
            database.execute("INSERT INTO message_terms (message_terms) VALUES ('optimize')")


def _erase_quotes(database: Database, table: str, column: str, words: list[str]) -> None:
    """However they are spaced, since a rules file wraps its lines."""
    quote, longest = re.compile(r"\s+".join(map(re.escape, words))), sorted(words, key=len)[-_WORDS_SOUGHT:]
    tests = " AND ".join(f"instr({column}, ?)" for _ in longest)
    for row, cell in database.execute(f"SELECT rowid, {column} FROM {table} WHERE {tests}", *longest):
        if (rest := quote.sub(_GONE, cell)) != cell:
            database.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", rest, row)
