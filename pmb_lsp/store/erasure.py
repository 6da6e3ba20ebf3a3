"""Removes the copies of a deleted memory's text that a store holds outside its revisions."""

from collections.abc import Callable, Collection

from pmb_lsp.store.database import Database

# How the history's index splits a message.
Terms = Callable[[str], list[str]]

_GONE = "[deleted]"
# A shorter text would be found in messages and output that have nothing to do with it.
_MIN_QUOTED_LENGTH = 12


def erase_traces(database: Database, memory_id: str, texts: Collection[str], terms: Terms) -> None:
    """In a transaction."""
    shown = "SELECT id FROM surfacings WHERE memory_id = ?"
    database.execute(f"UPDATE follow_marks SET note = NULL WHERE surfacing_id IN ({shown})", memory_id)
    database.execute("DELETE FROM injections WHERE instr(memories, ?)", memory_id)
    database.execute("DELETE FROM proposals WHERE memory_id = ?", memory_id)
    for text in (each for each in texts if len(each) >= _MIN_QUOTED_LENGTH):
        for column in ("excerpt", "command", "error"):
            sql = f"UPDATE outcomes SET {column} = replace({column}, ?, ?) WHERE instr({column}, ?)"
            database.execute(sql, text, _GONE, text)
        quoting = database.execute("SELECT id, text FROM messages WHERE instr(text, ?)", text)
        for number, message in quoting:
            rest = message.replace(text, _GONE)
            database.execute("UPDATE messages SET text = ? WHERE id = ?", rest, number)
            sql = "INSERT INTO message_terms (message_terms, rowid, terms) VALUES (?, ?, ?)"
            database.execute(sql, "delete", number, " ".join(terms(message)))
            database.execute(sql, None, number, " ".join(terms(rest)))
        if quoting:  # until its segments are merged, the index keeps what was deleted from it
            database.execute("INSERT INTO message_terms (message_terms) VALUES ('optimize')")
