"""One SQLite file: opening, migrating, transactions, and the door that redacts all that is written."""

import json
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast

from filelock import FileLock

from pmb_lsp.domain.errors import UnavailableError
from pmb_lsp.domain.redaction import redact_value
from pmb_lsp.domain.times import DAY

MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))
_BUSY_SECONDS = 10

_Answer = TypeVar("_Answer")


class Database:
    """Not thread-safe: the engine's lock guards it."""

    def __init__(self, path: Path, *, may_migrate: bool = True) -> None:
        self.path = path
        if not path.exists():
            path.touch(mode=0o600)
        with self._explained():
            self._connection = sqlite3.connect(
                path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
        self._connection.row_factory = sqlite3.Row
        if self._format() < len(MIGRATIONS):
            if not may_migrate:
                raise UnavailableError(f"{path} needs an upgrade: run `pmb-lsp stop` outside the sandbox")
            self._migrate()
        for pragma in ("synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
            self.execute(f"PRAGMA {pragma}")
        self._data_version = self._pragma("data_version")

    def execute(self, sql: str, *values: Any) -> list[sqlite3.Row]:
        """Every value passes redaction here. Lists and dicts are stored as JSON."""
        redacted = map(redact_value, values)
        bound = [json.dumps(v, ensure_ascii=False) if isinstance(v, dict | list) else v for v in redacted]
        with self._explained():
            return self._connection.execute(sql, bound).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.execute("BEGIN IMMEDIATE")
        try:
            yield
            self.execute("COMMIT")
        finally:
            if self._connection.in_transaction:
                self.execute("ROLLBACK")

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
        self.execute("DELETE FROM receipts WHERE at < ?", time.time() - DAY)

    def changed_elsewhere(self) -> bool:
        """Whether another process has committed since the last call."""
        seen, self._data_version = self._data_version, self._pragma("data_version")
        return seen != self._data_version

    def empty_log(self) -> bool:
        """Drop the old pages in the write-ahead log. False if another process is still reading them."""
        return not self.execute("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]

    def backups(self) -> list[Path]:
        """Those that were taken before migrations."""
        return sorted(self.path.parent.glob(f"{self.path.stem}.format-*.backup"))

    def damage(self) -> list[str]:
        return [row[0] for row in self.execute("PRAGMA integrity_check") if row[0] != "ok"]

    def close(self) -> None:
        self._connection.close()

    def _format(self) -> int:
        found = self._pragma("user_version")
        if found > len(MIGRATIONS):
            raise UnavailableError(
                f"{self.path} has format {found}, from a newer pmb-lsp; this one reads up to "
                f"{len(MIGRATIONS)}. Upgrade pmb-lsp. The file was not changed."
            )
        return found

    def _migrate(self) -> None:
        # Every engine opens the user-wide file, so the engine's own lock is not enough.
        with FileLock(f"{self.path}.lock"), self._explained():
            self.execute("PRAGMA journal_mode = WAL")
            if 0 < (found := self._format()) < len(MIGRATIONS):
                backup = self.path.with_suffix(f".format-{found}.backup")
                backup.unlink(missing_ok=True)
                backup.touch(mode=0o600)
                self._connection.execute("VACUUM INTO ?", [str(backup)])
            for number in range(found, len(MIGRATIONS)):
                script = MIGRATIONS[number].read_text(encoding="utf-8")
                with self._connection:  # rolls back a script that fails
                    self._connection.executescript(f"BEGIN;\n{script}\nPRAGMA user_version = {number + 1};")

    def _pragma(self, name: str) -> int:
        return int(self.execute(f"PRAGMA {name}")[0][0])

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise  # a bug in a statement, not a fault of the file
        except sqlite3.DatabaseError as error:
            damaged = not isinstance(error, sqlite3.OperationalError)
            advice = ". It was left as it is; to start afresh, move it aside" if damaged else ""
            raise UnavailableError(f"cannot use the store {self.path}: {error}{advice}") from error
