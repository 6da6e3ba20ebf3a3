"""One SQLite file: opening, migrating, copying, transactions, and redacting all that is written."""

import json
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any, TypeVar, cast

from filelock import FileLock

from pmb_lsp.domain.errors import DamagedError, UnavailableError
from pmb_lsp.domain.redaction import redact_value
from pmb_lsp.domain.times import DAY
from pmb_lsp.workspace.mounts import remote_file_system
from pmb_lsp.workspace.projects import read_only_uri

# Each script is numbered by the format that it produces. The first makes a store from nothing.
MIGRATIONS = {
    int(script.name[:4]): script for script in sorted(Path(__file__).parent.glob("migrations/*.sql"))
}
FORMAT = max(MIGRATIONS)
_BUSY_SECONDS = 10
# EXTRA is FULL with a write-ahead log, and also syncs the removal of a rollback journal.
_FLUSHED = "synchronous = EXTRA"
# Checking a larger file would hold up the start. Its damage is found when it is read, or by `doctor`.
_CHECKED_AT_START_BYTES = 16 * 1024 * 1024

_Answer = TypeVar("_Answer")
_ADVICE = {
    sqlite3.SQLITE_FULL: ". Free some space and try again; what was stored before is safe",
    sqlite3.SQLITE_IOERR: ". The disk may be full or failing",
    sqlite3.SQLITE_READONLY: ". Make its folder writable, or choose another with PMB_LSP_HOME",
}
_SIDE_FILES = ("-wal", "-shm", "-journal")


def require_recent_sqlite() -> None:
    """An older one cannot parse the schema, and calls a sound store malformed."""
    if sqlite3.sqlite_version_info < (3, 35):
        raise UnavailableError(
            f"pmb-lsp needs SQLite 3.35 or later, and this Python has {sqlite3.sqlite_version}. Your memory "
            "was not touched. Install pmb-lsp with a Python that brings its own SQLite: "
            "`uv tool install --force --managed-python SOURCE`"
        )


def connect(path: Path | str) -> sqlite3.Connection:
    require_recent_sqlite()
    connection = sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False)
    # Only macOS has, and needs, a fuller sync than fsync.
    for pragma in (_FLUSHED, "fullfsync = ON", "secure_delete = ON"):
        connection.execute(f"PRAGMA {pragma}")
    return connection


def lock_of(path: Path) -> FileLock:
    """For making, migrating or replacing the file. Every engine opens the user-wide one."""
    return FileLock(f"{path}.lock", mode=0o600)


def own_format(connection: sqlite3.Connection, path: Path) -> int:
    found: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if found < 1:
        raise damaged(path, "it is not a pmb-lsp store")
    if found < min(MIGRATIONS):
        raise UnavailableError(
            f"{path} has format {found}, from before the first release. Run `pmb-lsp export` with the "
            "version that made it, move the file aside, and `pmb-lsp import` the export. "
            "The file was not changed."
        )
    if found > FORMAT:
        raise UnavailableError(
            f"{path} has format {found}, from a newer pmb-lsp; this one reads up to "
            f"{FORMAT}. Upgrade pmb-lsp. The file was not changed."
        )
    return found


def upgrade(connection: sqlite3.Connection, found: int) -> None:
    """All the way or not at all."""
    pending = (script for number, script in MIGRATIONS.items() if number > found)
    if scripts := "\n".join(script.read_text(encoding="utf-8") for script in pending):
        with connection:  # rolls back a script that fails
            connection.executescript(f"BEGIN IMMEDIATE;\n{scripts}\nPRAGMA user_version = {FORMAT};")


def find_damage(path: Path) -> DamagedError | None:
    """On a connection of its own, which cannot write."""
    try:
        with (
            explained(path),
            closing(sqlite3.connect(read_only_uri(path), _BUSY_SECONDS, uri=True)) as reader,
        ):
            require_intact(reader, path)
    except DamagedError as damage:
        return damage
    return None


class Database:
    """Not thread-safe: the engine's lock guards it."""

    def __init__(
        self, path: Path, *, may_migrate: bool = True, connection: sqlite3.Connection | None = None
    ) -> None:
        """A `connection` is to a copy, of the present format."""
        self.path = path
        self.on_replaced: Callable[[], None] = lambda: None
        self._damage: DamagedError | None = None
        with explained(path):
            self._connection = connection or _open(path, may_migrate)
        self._connection.row_factory = sqlite3.Row
        self.execute("PRAGMA foreign_keys = ON")
        self._data_version = self._pragma("data_version")
        self._identity = self._identify()
        self._has_log = self.execute("PRAGMA journal_mode")[0][0] == "wal"

    def execute(self, sql: str, *values: Any) -> list[sqlite3.Row]:
        """Every value passes redaction here. Lists and dicts are stored as JSON."""
        redacted = map(redact_value, values)
        bound = [json.dumps(v, ensure_ascii=False) if isinstance(v, dict | list) else v for v in redacted]
        try:
            return self._connection.execute(sql, bound).fetchall()
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise  # a bug in a statement, not a fault of the file
        except sqlite3.DatabaseError as error:
            if isinstance(fault := explanation(self.path, error), DamagedError):
                self._stop_writing(fault)
            raise self._damage or fault from error

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.execute("BEGIN IMMEDIATE")
        try:
            self.require_same_file()
            yield
            self.execute("COMMIT")
        finally:
            if self._connection.in_transaction:
                self.execute("ROLLBACK")

    @contextmanager
    def unflushed(self) -> Iterator[None]:
        """Commits in here outlive the process, but not a power cut before the next ordinary commit."""
        if self._has_log:  # without one, a power cut could damage the file
            self.execute("PRAGMA synchronous = NORMAL")
        try:
            yield
        finally:
            self.execute(f"PRAGMA {_FLUSHED}")

    def once(self, key: str | None, write: Callable[[], _Answer]) -> _Answer:
        """Commit `write`, unless this key was committed before. Its answer is kept, so keep it to ids."""
        with self.transaction():
            if key and (receipts := self.execute("SELECT answer FROM receipts WHERE key = ?", key)):
                return cast(_Answer, json.loads(receipts[0]["answer"])[0])
            answer = write()
            if key:
                self.execute("INSERT INTO receipts VALUES (?, ?, ?)", key, [answer], time.time())
            return answer

    def drop_old_receipts(self) -> None:
        """By the newest receipt as well as by the clock, which may just have jumped."""
        sql = "DELETE FROM receipts WHERE at < min(?, (SELECT max(at) FROM receipts)) - ?"
        self.execute(sql, time.time(), DAY)

    def changed_elsewhere(self) -> bool:
        """Whether another process has committed since the last call."""
        if (version := self._pragma("data_version")) == self._data_version:
            return False
        self.require_same_file()
        self._data_version = version
        return True

    def require_same_file(self) -> None:
        """After a restore, or a newer version's migration, nothing that was read from it holds."""
        if self._identify() != self._identity:
            self.on_replaced()
            raise UnavailableError(f"{self.path} was restored, upgraded or moved; start this program again")

    def empty_log(self) -> bool:
        """Drop the old pages in the write-ahead log. False if another process is still reading them."""
        return not self.execute("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]

    def require_intact(self, found: DamagedError | None) -> None:
        """`found` is what `find_damage` says of the file."""
        if found:
            self._stop_writing(found)
        if self._damage:
            raise self._damage

    def close(self) -> None:
        if not self._damage:  # closing moves the log's pages into the file
            self._connection.close()

    def _stop_writing(self, damage: DamagedError) -> None:
        self._damage = damage
        self._connection.execute("PRAGMA query_only = ON")

    def _identify(self) -> tuple[int, int] | None:
        try:
            return self.path.stat().st_ino, self._pragma("schema_version")
        except FileNotFoundError:
            return None

    def _pragma(self, name: str) -> int:
        return int(self.execute(f"PRAGMA {name}")[0][0])


class Table:
    """The queries about one subject."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def _execute(self, sql: str, *values: Any) -> list[sqlite3.Row]:
        return self._database.execute(sql, *values)

    def _column(self, sql: str, *values: Any) -> list[Any]:
        return [row[0] for row in self._execute(sql, *values)]

    def _value(self, sql: str, *values: Any) -> Any:
        """The first column of the first row, or None."""
        return next(iter(self._column(sql, *values)), None)

    def _insert(self, table: str, **columns: Any) -> int:
        """Returns the new row's id."""
        sql = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
        return int(self._value(f"{sql} RETURNING rowid", *columns.values()))


def _open(path: Path, may_migrate: bool) -> sqlite3.Connection:
    """Nothing is written to a file that is damaged, newer or not ours."""
    with lock_of(path):
        if not path.exists():
            _create(path)
        if not (size := path.stat().st_size):  # SQLite would take it for a new one, and drop its log
            raise damaged(path, "the file is empty")
        connection = connect(path)
        found = own_format(connection, path)
        if size <= _CHECKED_AT_START_BYTES:
            require_intact(connection, path, "quick_check")
        if found < FORMAT and not may_migrate:
            raise UnavailableError(f"{path} needs an upgrade: run `pmb-lsp stop` outside the sandbox")
        # The write-ahead log's index is shared memory, which a network mount does not keep coherent.
        connection.execute(f"PRAGMA journal_mode = {'DELETE' if remote_file_system(path) else 'WAL'}")
        if found < FORMAT:
            write_copy(connection, path.with_suffix(f".format-{found}.backup"))
            upgrade(connection, found)
        return connection


def _create(path: Path) -> None:
    """It appears whole, so an empty file is always a damaged one."""
    set_aside(path)
    with closing(connect(":memory:")) as blank:
        upgrade(blank, 0)
        write_copy(blank, path)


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
