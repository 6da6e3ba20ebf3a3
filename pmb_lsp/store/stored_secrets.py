"""Applies today's redaction to what a store took in before, such as before a pattern was added."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from pmb_lsp.domain.redaction import redact_value
from pmb_lsp.store.database import Database, connect, explained
from pmb_lsp.store.erasure import Terms
from pmb_lsp.store.foreign import read_only
from pmb_lsp.store.memories import MemoryTable

_TEXT_COLUMNS = """
    SELECT tables.name, columns.name FROM sqlite_master AS tables, pragma_table_info(tables.name) AS columns
    WHERE tables.type = 'table' AND columns.type = 'TEXT'
"""


def find_secrets(path: Path) -> tuple[list[str], int]:
    """The memories that hold one in any revision, and how many other records do."""
    with read_only(path) as connection:
        tests = _tests_by_table(connection)
        counts = (
            f"SELECT count(*) FROM {table} WHERE {test}"
            for table, test in tests.items()
            if table != "revisions"
        )
        return _memories_with_secrets(connection), sum(
            connection.execute(sql).fetchone()[0] for sql in counts
        )


def redact_store(path: Path, terms: Terms, file_names: dict[str, str], *, is_backup: bool = False) -> bool:
    """False if another process keeps the old pages in the write-ahead log. A backup may be of any format."""
    with explained(path), closing(connect(path)) as connection:
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            memory_ids, changed = _memories_with_secrets(connection), set()
            columns = connection.execute(_TEXT_COLUMNS).fetchall()
            # A shared file's old name may spell the secret in a form that no pattern finds.
            if ("changes", "record") in columns:
                sql = "DELETE FROM changes WHERE instr(record, ?)"
                connection.executemany(sql, [[each] for each in {*memory_ids, *file_names}])
            for table in (each for each in ("shares", "holdings") if (each, "name") in columns):
                sql = f"UPDATE OR REPLACE {table} SET name = ?2 WHERE memory_id = ?1"
                connection.executemany(sql, file_names.items())
            for table, column in columns:
                update = f'UPDATE OR REPLACE {table} SET "{column}" = redacted("{column}")'
                if connection.execute(f"{update} WHERE {_differs(column)}").rowcount:
                    changed.add(table)
            if "messages" in changed:
                _index_messages_again(connection, terms)
            if not is_backup:
                _derive_again(Database(path, connection=connection), memory_ids)
            if changed:
                # A changed schema restarts each engine, which holds the old texts in its memory.
                connection.execute("CREATE TABLE redacted (at)")
                connection.execute("DROP TABLE redacted")
        return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]


def _tests_by_table(connection: sqlite3.Connection) -> dict[str, str]:
    """For each table, the condition in SQL under which a row holds a secret."""
    connection.create_function("redacted", 1, _redacted, deterministic=True)
    tests: dict[str, list[str]] = {}
    for table, column in connection.execute(_TEXT_COLUMNS):
        tests.setdefault(table, []).append(_differs(column))
    return {table: " OR ".join(each) for table, each in tests.items()}


def _differs(column: str) -> str:
    return f'"{column}" != redacted("{column}")'


def _memories_with_secrets(connection: sqlite3.Connection) -> list[str]:
    sql = f"SELECT DISTINCT memory_id FROM revisions WHERE {_tests_by_table(connection)['revisions']}"
    return [memory_id for (memory_id,) in connection.execute(sql)]


def _redacted(cell: Any) -> Any:
    """JSON is redacted string by string, as when it was written, so that it stays JSON."""
    if not isinstance(cell, str) or not cell.startswith(("{", "[")):
        return redact_value(cell)
    try:
        value = json.loads(cell)
    except (ValueError, RecursionError):  # a text that only starts like JSON
        return redact_value(cell)
    cleaned = redact_value(value)
    return cell if cleaned == value else json.dumps(cleaned, ensure_ascii=False)


def _index_messages_again(connection: sqlite3.Connection, terms: Terms) -> None:
    connection.create_function("terms_of", 1, lambda text: " ".join(terms(text)))
    connection.execute("INSERT INTO message_terms (message_terms) VALUES ('delete-all')")
    connection.execute("INSERT INTO message_terms (rowid, terms) SELECT id, terms_of(text) FROM messages")


def _derive_again(database: Database, memory_ids: list[str]) -> None:
    """The digests of the old texts would confirm a guess, and no longer find a duplicate."""
    for memory_id in memory_ids:
        database.execute("DELETE FROM learned_words WHERE memory_id = ?", memory_id)
        for each in MemoryTable(database).history(memory_id):
            sql = "UPDATE revisions SET identity = ? WHERE memory_id = ? AND number = ?"
            database.execute(sql, each.identity, memory_id, each.revision)
