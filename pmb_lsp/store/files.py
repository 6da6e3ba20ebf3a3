"""A store as files: saying what is wrong with one, copying it whole, and moving it out of the way."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from pmb_lsp.domain.errors import DamagedError, UnavailableError

_ADVICE = {
    sqlite3.SQLITE_FULL: ". Free some space and try again; what was stored before is safe",
    sqlite3.SQLITE_IOERR: ". The disk may be full or failing",
    sqlite3.SQLITE_READONLY: ". Make its folder writable, or choose another with PMB_LSP_HOME",
}
_SIDE_FILES = ("-wal", "-shm", "-journal")


def damaged(path: Path, fault: str) -> DamagedError:
    return DamagedError(
        f"the store {path} is damaged ({' '.join(fault.split())}). It was left as it is. "
        "`pmb-lsp restore-backup` puts a backup in its place. Without one, try `pmb-lsp export`, "
        "move the file aside, and `pmb-lsp import` what was saved"
    )


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
        raise  # a bug in a statement, not a fault of the file
    except sqlite3.DatabaseError as error:
        raise explanation(path, error) from error


def explanation(path: Path, error: sqlite3.DatabaseError) -> UnavailableError:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return damaged(path, str(error))
    return UnavailableError(f"cannot use the store {path}: {error}{_ADVICE.get(code, '')}")


def require_intact(connection: sqlite3.Connection, path: Path, check: str = "integrity_check") -> None:
    if (fault := connection.execute(f"PRAGMA {check}(1)").fetchone()[0]) != "ok":
        raise damaged(path, fault)


def write_copy(source: sqlite3.Connection, target: Path) -> None:
    """One moment's state, without free pages. It appears whole or not at all."""
    draft = target.with_name(f"{target.name}.draft")
    try:
        draft.unlink(missing_ok=True)
        draft.touch(mode=0o600)
        source.execute("VACUUM INTO ?", [str(draft)])
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def dated(path: Path, suffix: str) -> Path:
    """A name beside `path` that is not taken."""
    stem = f"{path.stem}.{datetime.now(UTC):%Y-%m-%dT%H%M%SZ}"
    names = (path.with_name(f"{stem}{f'_{n}' if n > 1 else ''}.{suffix}") for n in count(1))
    return next(name for name in names if not name.exists())


def set_aside(path: Path) -> Path:
    """With its logs, which SQLite would else apply to the next file of that name."""
    aside = dated(path, "damaged")
    for ending in ("", *_SIDE_FILES):
        if (file := Path(f"{path}{ending}")).exists():
            file.rename(f"{aside}{ending}")
    return aside
