"""Backups: taking one of a store in use, restoring one, and erasing from them what `delete` erases."""

import sqlite3
from collections.abc import Collection, Mapping
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pmb_lsp.domain.author import PERSON
from pmb_lsp.domain.errors import DamagedError, InvalidInputError, UnavailableError
from pmb_lsp.domain.memory import Scope
from pmb_lsp.store.database import (
    Database,
    connect,
    dated,
    explained,
    lock_of,
    own_format,
    require_intact,
    set_aside,
    upgrade,
    write_copy,
)
from pmb_lsp.store.erasure import Terms, erase_traces
from pmb_lsp.store.foreign import open_untouched, table_names
from pmb_lsp.store.memories import MemoryTable

_ALWAYS_THERE = {"memories", "revisions", "receipts"}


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


class Restored(NamedTuple):
    kept: Path | None  # what it replaced
    was_damaged: bool
    left_out: int  # memories that were deleted after the backup


class Backup:
    """Read into memory, checked and upgraded. Its file stays as it is."""

    def __init__(self, path: Path) -> None:
        if not table_names(path) >= _ALWAYS_THERE:
            raise InvalidInputError(f"{path} is not a pmb-lsp backup. For an export, use `pmb-lsp import`")
        try:
            self._connection = _read(path)
        except DamagedError as error:
            raise InvalidInputError(f"the backup {path} is damaged; nothing was changed") from error
        self._database = Database(path, connection=self._connection)
        scopes = self._database.execute(
            "SELECT scope FROM revisions JOIN memories ON id = memory_id AND number = revision LIMIT 1"
        )
        self.scope: Scope = scopes[0][0] if scopes else "user" if path.name[:5] == "user." else "project"

    def restore(self, target: Path, other_scope: Path, terms: Terms) -> Restored:
        """Engines that have `target` open see the change as one transaction, and start over."""
        with suppress(FileNotFoundError, DamagedError), closing(_read(other_scope)) as other:
            self._leave_out_deleted(Database(other_scope, connection=other), terms)
        with lock_of(target):
            try:
                with closing(_read(target)) as present:
                    left_out = self._succeed(Database(target, connection=present), terms)
            except (FileNotFoundError, DamagedError):
                aside = set_aside(target)
                with explained(target):
                    write_copy(self._connection, target)
                return Restored(aside if aside.exists() else None, aside.exists(), 0)
            return Restored(self._overwrite(target), False, left_out)

    def _succeed(self, present: Database, terms: Terms) -> int:
        """Take over what must outlast a restore: deletions, and the ids that agents were given."""
        left_out = self._leave_out_deleted(present, terms)
        ours, theirs = MemoryTable(self._database), MemoryTable(present)
        with self._database.transaction():
            for key in theirs.keys():  # noqa: SIM118 - it is no mapping
                ours.adopt_key(key)
            for blank, digests in theirs.deletions():
                ours.adopt_deleted(replace(blank, parent_id=None), digests)
            for name, last in present.execute("SELECT name, seq FROM sqlite_sequence"):
                sql = "DELETE FROM sqlite_sequence WHERE name = ? RETURNING seq"
                last = max([last, *(row[0] for row in self._database.execute(sql, name))])
                self._database.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", name, last)
        return left_out

    def _leave_out_deleted(self, present: Database, terms: Terms) -> int:
        with self._database.transaction():
            deleted = MemoryTable(present).deletions()
            return sum(erase_memory(self._database, blank.id, (), terms) for blank, _ in deleted)

    def _overwrite(self, target: Path) -> Path:
        kept = dated(target, "replaced.backup")

        def keep_what_is_replaced(status: int, _remaining: int, _total: int) -> None:
            """After the first page the store is locked against writers, and readers still see it whole."""
            if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
                raise UnavailableError(f"{target} is locked by another program; nothing was changed")
            if not kept.exists():
                with closing(connect(target)) as reader:
                    write_copy(reader, kept)

        with explained(target), closing(connect(target)) as live:
            if live.execute("PRAGMA journal_mode").fetchone()[0] != "wal":  # a writer then locks readers out
                live.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT;")
                write_copy(live, kept)
            self._connection.backup(live, pages=1, progress=keep_what_is_replaced)
        return kept


def _read(path: Path) -> sqlite3.Connection:
    copy = connect(":memory:")
    with explained(path), closing(open_untouched(path)) as source:
        found = own_format(source, path)
        source.backup(copy)
        require_intact(copy, path)
        upgrade(copy, found)
    return copy
