"""The file that holds the code index. All of it can be rebuilt, so any fault is met by starting afresh.

What is read from a file's text is kept by the text's digest, so worktrees and branches share it.
"""

import json
import logging
import re
import sqlite3
import threading
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from pmb_lsp.domain.errors import UnavailableError
from pmb_lsp.domain.redaction import redact_value

log = logging.getLogger(__name__)

_PRAGMAS = (
    "locking_mode = EXCLUSIVE",  # then the log needs no shared memory, which a network mount lacks
    "auto_vacuum = FULL",
    "journal_mode = WAL",
    "journal_size_limit = 4000000",
    "synchronous = NORMAL",
    "cache_size = -8000",  # KiB
    "secure_delete = FAST",
)
_SCHEMA = """
CREATE TABLE checkouts (id INTEGER PRIMARY KEY AUTOINCREMENT, root BLOB UNIQUE);
CREATE TABLE files (
    checkout INTEGER, path, size, changed_at, is_settled, digest, name, generation,
    PRIMARY KEY (checkout, path)
) WITHOUT ROWID;
CREATE INDEX files_by_digest ON files (digest, checkout);
CREATE INDEX files_by_name ON files (checkout, name);
CREATE INDEX files_by_time ON files (checkout, changed_at);
CREATE INDEX files_by_generation ON files (checkout, generation);
CREATE INDEX unsettled_files ON files (checkout) WHERE NOT is_settled;
-- Digests are random. As primary keys, they would scatter these large rows over the whole file.
CREATE TABLE words (digest UNIQUE, words);
CREATE TABLE structures (digest UNIQUE, structure, names);
CREATE TABLE sites (digest UNIQUE, sites);
CREATE TABLE names (key, digest, value, PRIMARY KEY (key, digest, value)) WITHOUT ROWID;
CREATE TABLE new_names (key, digest, value);
CREATE TABLE calls (id INTEGER PRIMARY KEY AUTOINCREMENT, checkout, path, resolved);
CREATE INDEX calls_by_file ON calls (checkout, path);
"""
_FILE_COLUMNS = "path, size, changed_at, is_settled, digest"
_ROWS_AT_ONCE = 1_000
_JSON_STRING = re.compile(r'"((?:[^"\\]|\\.)*)"')


class CacheLostError(UnavailableError):
    """The cache has been emptied, and must be filled again."""

    def __init__(self) -> None:
        super().__init__("the code index is being rebuilt; ask again shortly")


class FileRow(NamedTuple):
    path: str
    size: int
    changed_at: float
    is_settled: bool  # False if a second write could have left the same size and time
    digest: int | None  # None if its text is not indexed


# A file's path, time, size, whether it is settled, and words. A class would slow down a scan of all.
WordsRow = tuple[str, float, int, bool, bytes]


class Content(NamedTuple):
    words: bytes  # their hashes
    structure: object
    names: list[tuple[str, str, str]]  # a kind and a name, which together are a key; and a value


class CodeCache:
    """Any thread may use it. With no path, or on a disk that will not take it, it is kept in memory."""

    def __init__(self, path: Path | None = None, version: Callable[[], int] = lambda: 1) -> None:
        """A file that was written with another `version` is discarded."""
        self.epoch = 0  # counts how often it has been emptied
        self._path, self._version = path, version
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None

    def checkout_id(self, root: Path) -> int:
        written = str(root).encode(errors="surrogatepass")
        with self._transaction() as sql:
            found = sql.execute("SELECT id FROM checkouts WHERE root = ?", [written]).fetchone()
            insert = "INSERT INTO checkouts (root) VALUES (?) RETURNING id"
            return int((found or sql.execute(insert, [written]).fetchall()[0])[0])

    def drop_removed_checkouts(self) -> None:
        for checkout, root in self._rows("SELECT id, root FROM checkouts") if self._connection else ():
            if not Path(root.decode(errors="surrogatepass")).is_dir():
                self.remove(checkout, [each.path for each in self.files(checkout)])
                self._rows("DELETE FROM checkouts WHERE id = ?", checkout)

    def file(self, checkout: int, path: str) -> FileRow | None:
        query = f"SELECT {_FILE_COLUMNS} FROM files WHERE checkout = ? AND path = ?"
        return next(map(FileRow._make, self._rows(query, checkout, _storable(path))), None)

    def files(self, checkout: int) -> Iterator[FileRow]:
        """In the order of their paths."""
        query = f"SELECT {_FILE_COLUMNS} FROM files WHERE checkout = ? AND path > ? ORDER BY path LIMIT ?"
        after = ""
        while rows := self._rows(query, checkout, after, _ROWS_AT_ONCE):
            yield from map(FileRow._make, rows)
            after = rows[-1][0]

    def unsettled(self, checkout: int) -> list[str]:
        query = "SELECT path FROM files INDEXED BY unsettled_files WHERE checkout = ? AND NOT is_settled"
        return [path for [path] in self._rows(query, checkout)]

    def count(self, checkout: int) -> int:
        return int(self._rows("SELECT count(digest) FROM files WHERE checkout = ?", checkout)[0][0])

    def newest_change(self, checkout: int) -> float:
        return self._rows("SELECT max(changed_at) FROM files WHERE checkout = ?", checkout)[0][0] or 0

    def generation(self, checkout: int) -> int:
        """Files that are saved from now on have a higher one."""
        return self._rows("SELECT max(generation) FROM files WHERE checkout = ?", checkout)[0][0] or 0

    def paths_named(self, checkout: int, name: str) -> list[str]:
        query = "SELECT path FROM files INDEXED BY files_by_name WHERE checkout = ? AND name = ?"
        return [path for [path] in self._rows(query, checkout, _storable(name))]

    def digests_at(self, paths: Iterable[str]) -> set[int]:
        """In any checkout."""
        query = "SELECT digest FROM checkouts CROSS JOIN files ON checkout = id AND path = ? WHERE digest"
        return {digest for path in paths for [digest] in self._rows(query, path)}

    def words(self, checkout: int, changed_after: float, after_generation: int) -> Iterator[list[WordsRow]]:
        """Some files at a time."""
        order, start = ("generation", after_generation) if after_generation else ("changed_at", changed_after)
        query = f"""
            SELECT path, changed_at, size, is_settled, words, {order}
            FROM files CROSS JOIN words USING (digest)
            WHERE checkout = ? AND ({order}, path) > (?, ?) AND +changed_at > ? AND +generation > ?
            ORDER BY {order}, path LIMIT ?"""
        after = (start, "")
        while rows := self._rows(query, checkout, *after, changed_after, after_generation, _ROWS_AT_ONCE):
            yield [row[:-1] for row in rows]
            after = (rows[-1][-1], rows[-1][0])

    def named(self, checkout: int, key: str) -> list[tuple[str, str]]:
        """The files that have this key, each with its value."""
        query = """
            SELECT path, value FROM names CROSS JOIN files INDEXED BY files_by_digest USING (digest)
            WHERE key = ? AND checkout = ? ORDER BY path, value"""
        return self._rows(query, _storable(key), checkout)

    def has_name(self, checkout: int, key: str) -> bool:
        query = """
            SELECT 1 FROM names CROSS JOIN files INDEXED BY files_by_digest USING (digest)
            WHERE key = ? AND checkout = ? LIMIT 1"""
        return bool(self._rows(query, _storable(key), checkout))

    def structure(self, digest: int) -> Any:
        return self._value("SELECT structure FROM structures WHERE digest = ?", digest)

    def sites(self, digest: int) -> Any:
        return self._value("SELECT sites FROM sites WHERE digest = ?", digest)

    def save_sites(self, digest: int, sites: object) -> None:
        query = "REPLACE INTO sites SELECT digest, ? FROM words WHERE digest = ?"
        self._rows(query, _packed(_redacted(sites)), digest)

    def calls(self, checkout: int, path: str) -> dict[int, Any]:
        """The batches of a file's calls that have been resolved, by their ids."""
        with self._guarded() as sql:
            query = "SELECT id, resolved FROM calls WHERE checkout = ? AND path = ?"
            return {key: _unpacked(each) for key, each in sql.execute(query, [checkout, path]).fetchall()}

    def has_calls(self, checkout: int) -> bool:
        return bool(self._rows("SELECT 1 FROM calls WHERE checkout = ? LIMIT 1", checkout))

    def save_calls(self, checkout: int, path: str, resolved: object) -> None:
        query = "INSERT INTO calls SELECT NULL, checkout, path, ? FROM files WHERE checkout = ? AND path = ?"
        self._rows(query, _packed(_redacted(resolved)), checkout, path)

    def drop_calls(self, batch_id: int) -> None:
        self._rows("DELETE FROM calls WHERE id = ?", batch_id)

    def save(self, checkout: int, files: Sequence[FileRow], contents: dict[int, Content]) -> None:
        """Their names are found only after `file_new_names`."""
        kept = {digest: (each.words, _redacted(each[1:])) for digest, each in contents.items()}
        with self._transaction() as sql:
            for digest, (words, (structure, names)) in kept.items():
                if sql.execute("INSERT OR IGNORE INTO words VALUES (?, ?)", [digest, words]).rowcount:
                    packed = [digest, _packed(structure), _packed(names)]
                    sql.execute("INSERT INTO structures VALUES (?, ?, ?)", packed)
                    sql.executemany(f"INSERT INTO new_names VALUES (? || ?, {digest}, ?)", names)
            generation = max(self.generation(checkout) + 1, time.time_ns())
            before = [self.file(checkout, file.path) for file in files]
            for old, new in zip(before, files, strict=True):
                self._replace(checkout, old, new, generation)
            self._drop_unused(each.digest for each in before if each)

    def file_new_names(self) -> None:
        """In sorted order. Putting each in its place at once would rewrite the table many times."""
        with self._transaction() as sql:
            sql.execute(
                "INSERT OR IGNORE INTO names SELECT * FROM new_names "
                "WHERE digest IN (SELECT digest FROM words) ORDER BY key, digest"
            )
            sql.execute("DELETE FROM new_names WHERE true")

    def remove(self, checkout: int, paths: Sequence[str]) -> None:
        query = "DELETE FROM files WHERE checkout = ? AND path = ? RETURNING digest"
        for start in range(0, len(paths), _ROWS_AT_ONCE):
            files = [(checkout, path) for path in paths[start : start + _ROWS_AT_ONCE]]
            with self._transaction() as sql:
                sql.executemany("DELETE FROM calls WHERE checkout = ? AND path = ?", files)
                self._drop_unused([digest for file in files for [digest] in sql.execute(query, file)])

    def notice_deletion(self) -> None:
        with self._lock:
            if self._connection and self._path and not self._path.exists():
                self.clear()

    def clear(self) -> None:
        with self._lock:
            self.close()
            self.epoch += 1
            try:
                self._delete()
            except OSError as error:
                log.warning("the code index is kept in memory: %s", error)
                self._path = None

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
                self._connection = None

    def _replace(self, checkout: int, old: FileRow | None, new: FileRow, generation: int) -> None:
        key = (checkout, new.path)
        if old and old._replace(is_settled=new.is_settled) == new:
            self._rows(
                "UPDATE files SET is_settled = ? WHERE checkout = ? AND path = ?", new.is_settled, *key
            )
            return
        if new.digest and not self._rows("SELECT 1 FROM words WHERE digest = ?", new.digest):
            new = new._replace(is_settled=False, digest=None)  # another checkout has just let go of it
        if old and old.digest != new.digest:
            self._rows("DELETE FROM calls WHERE checkout = ? AND path = ?", *key)
        name = new.path.rpartition("/")[2]
        self._rows("REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?)", checkout, *new, name, generation)

    def _drop_unused(self, digests: Iterable[int | None]) -> None:
        with self._guarded() as sql:
            for digest in filter(None, set(digests)):
                if not self._rows("SELECT 1 FROM files WHERE digest = ? LIMIT 1", digest):
                    names = self._value("SELECT names FROM structures WHERE digest = ?", digest) or ()
                    sql.executemany(
                        f"DELETE FROM names WHERE key = ? || ? AND digest = {digest} AND value = ?", names
                    )
                    for table in ("words", "structures", "sites"):
                        sql.execute(f"DELETE FROM {table} WHERE digest = ?", [digest])

    def _value(self, query: str, *values: object) -> Any:
        with self._guarded():
            return next((_unpacked(row[0]) for row in self._rows(query, *values)), None)

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._guarded() as sql:
            return sql.execute(query, values).fetchall()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._guarded() as sql:
            sql.execute("BEGIN")
            try:
                yield sql
                sql.execute("COMMIT")
            finally:
                if sql is self._connection and sql.in_transaction:
                    sql.execute("ROLLBACK")

    @contextmanager
    def _guarded(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                self._connection = self._connection or self._open()
                yield self._connection
            except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
                raise  # a bug in a statement, not a fault of the file
            except (sqlite3.DatabaseError, zlib.error, OSError) as error:
                code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
                is_damage = code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
                self.clear()  # on a full disk, this leaves its space to the store
                if isinstance(error, OSError) or not is_damage:
                    self._path = None
                log.warning("the code index is rebuilt%s: %s", "" if self._path else " in memory", error)
                raise CacheLostError from error

    def _open(self) -> sqlite3.Connection:
        version = self._version() % 0x7FFFFFFF + 1
        if self._path and self._path.exists():
            with closing(sqlite3.connect(self._path)) as old:
                old.execute(f"PRAGMA {_PRAGMAS[0]}")
                is_current = old.execute("PRAGMA user_version").fetchone()[0] == version
        else:
            is_current = False
        if self._path and not is_current:
            self._delete()
            self._path.touch(mode=0o600)
        self._connection = sqlite3.connect(
            self._path or ":memory:", isolation_level=None, check_same_thread=False
        )
        for pragma in _PRAGMAS:
            self._connection.execute(f"PRAGMA {pragma}")
        if not is_current:
            self._connection.executescript(f"BEGIN; {_SCHEMA} PRAGMA user_version = {version}; COMMIT;")
        return self._connection

    def _delete(self) -> None:
        for ending in ("-wal", "-journal", "") if self._path else ():
            with suppress(FileNotFoundError):
                Path(f"{self._path}{ending}").unlink()


def may_be_kept(name: str) -> bool:
    """It holds no secret. A path must pass, since it cannot be redacted and still name its file."""
    return bool(redact_value(name) == name)


def _storable(text: str) -> str:
    """SQLite refuses a lone surrogate, and nothing that is kept has one."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _redacted(value: Any) -> Any:
    """Names repeat, and seldom hold a secret, so each is first looked at only once."""
    names = set(_JSON_STRING.findall(json.dumps(value, ensure_ascii=False)))
    return value if all(map(may_be_kept, names)) else redact_value(value)


def _packed(value: object) -> bytes:
    """zlib's checksum also reveals damage that SQLite cannot see."""
    return zlib.compress(json.dumps(value, separators=(",", ":")).encode(), 1)


def _unpacked(data: bytes) -> Any:
    return json.loads(zlib.decompress(data))
