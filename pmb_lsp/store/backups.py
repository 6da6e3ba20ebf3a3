"""Backups: taking one while the store is in use, and erasing from them what `delete` erases."""

import sqlite3
from collections.abc import Collection, Mapping
from contextlib import closing
from pathlib import Path

from pmb_lsp.domain.author import PERSON
from pmb_lsp.domain.errors import UnavailableError
from pmb_lsp.store.database import Database, connect, own_format, upgrade
from pmb_lsp.store.erasure import Terms, erase_traces
from pmb_lsp.store.files import dated, explained, require_intact, write_copy
from pmb_lsp.store.foreign import open_untouched
from pmb_lsp.store.memories import MemoryTable


def take_backup(database: Path, folder: Path) -> Path:
    """It needs no engine, and writes nothing beside the store."""
    target = dated(folder / database.name, "backup")
    with explained(database), closing(open_untouched(database)) as source:
        own_format(source, database)
        require_intact(source, database)
        try:
            write_copy(source, target)
        except sqlite3.OperationalError as error:
            raise UnavailableError(f"cannot write {target}: {error}") from error
    return target


def backups_of(database: Path) -> list[Path]:
    """Those beside it, oldest first."""
    return sorted(database.parent.glob(f"{database.stem}.*.backup"), key=lambda file: file.name)


def erase_from_backups(database: Path, texts: Mapping[str, Collection[str]], terms: Terms) -> list[str]:
    """`texts` has each memory's wordings. Returns the copies that could not be reached."""
    for draft in database.parent.glob(f"{database.stem}.*.backup.draft*"):  # of one that was cut short
        draft.unlink(missing_ok=True)
    missed = [f"{file}, which is damaged" for file in database.parent.glob(f"{database.stem}.*.damaged*")]
    for backup in backups_of(database):
        try:
            _erase_from(backup, texts, terms)
        except (UnavailableError, OSError) as error:
            missed.append(f"{backup} ({error})")
    return missed


def erase_memory(copy: Database, memory_id: str, texts: Collection[str], terms: Terms) -> bool:
    """In a transaction. Whether the copy held more of it than traces."""
    table = MemoryTable(copy)
    history = table.history(memory_id)
    erase_traces(copy, memory_id, {*texts, *(each.content for each in history)}, terms)
    if held := bool(history and history[-1].state != "deleted"):
        table.erase(history[-1], "deleted", PERSON)
    return held


def _erase_from(backup: Path, texts: Mapping[str, Collection[str]], terms: Terms) -> None:
    """One from before a migration is of use only in its old format, so it goes whole."""
    if ".format-" in backup.name:
        if _holds_any(backup, texts):
            backup.unlink()
        return
    with explained(backup), closing(connect(backup)) as connection:
        upgrade(connection, own_format(connection, backup))
        copy = Database(backup, connection=connection)
        with copy.transaction():
            for memory_id, wordings in texts.items():
                erase_memory(copy, memory_id, wordings, terms)


def _holds_any(backup: Path, ids: Collection[str]) -> bool:
    sql = (
        "SELECT 1 FROM memories WHERE id = ?1 UNION ALL SELECT 1 FROM surfacings WHERE memory_id = ?1 "
        "UNION ALL SELECT 1 FROM injections WHERE instr(memories, ?1)"  # the only trace of a user-wide fact
    )
    with explained(backup), closing(open_untouched(backup)) as connection:
        own_format(connection, backup)
        return any(connection.execute(sql, [memory_id]).fetchone() for memory_id in ids)
