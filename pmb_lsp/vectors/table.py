"""The durable copy of the vectors, in LanceDB, and when to save to it.

Only the engine that holds the lock opens the table. Each use is a short-lived child process, since LanceDB's
import takes over 100 MB, and kills the process on a processor that lacks the instructions it was built for.
"""

import logging
import pickle
import shutil
import sys
import threading
from collections.abc import Iterable, Mapping
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import Any

import numpy as np

from pmb_lsp.domain.errors import DamagedError, UnavailableError
from pmb_lsp.domain.features import SAVED_VECTORS
from pmb_lsp.domain.text import headline
from pmb_lsp.vectors.encoders import Vector

_JOB_SECONDS = 600
# Rounding to half precision stays within this, and so does only damage too slight to change a search.
_LENGTH_TOLERANCE = 0.01

log = logging.getLogger(__name__)

# A save costs about as much as computing this many vectors, so a smaller batch waits.
_WORTH_SAVING = 32
_OVERDUE = 2048


class VectorTable:
    """One model's vectors: under each key, one for each passage. Another model's are dropped."""

    def __init__(self, folder: Path, model_key: str) -> None:
        self._folder = folder
        self._model_key = model_key
        self._keys: set[str] = set()

    def __contains__(self, key: str) -> bool:
        return key in self._keys

    def __len__(self) -> int:
        return len(self._keys)

    @property
    def exists(self) -> bool:
        return not SAVED_VECTORS.absence and (self._folder / f"{self._model_key}.lance").is_dir()

    def load(self) -> dict[str, Vector]:
        """Nothing, if the table is missing."""
        self._keys = set()
        if not self.exists:
            return {}
        if (rows := self._in_child("read")) is None:
            raise DamagedError(f"the vectors in {self._folder} are damaged")
        keys, vectors = rows
        places: dict[str, list[int]] = {}
        for place, key in enumerate(keys):
            places.setdefault(key, []).append(place)
        self._keys = set(places)
        return {key: vectors[each] for key, each in places.items()}

    def load_checked(self) -> dict[str, Vector]:
        """LanceDB has no checksums, and reads a zeroed block as data. But each vector's length is 1."""
        saved = self.load()
        if not all(_is_sound(key, vectors) for key, vectors in saved.items()):
            raise DamagedError(f"the vectors in {self._folder} are damaged")
        return saved

    def discard(self) -> None:
        self.clear()
        if self._folder.exists():
            shutil.rmtree(self._folder)

    def clear(self) -> None:
        """The files go with the next `save`."""
        self._keys = set()

    def save(self, changes: Mapping[str, Vector | None], *, scrub: bool = False) -> bool:
        """Add the vectors given, and remove the keys that map to None. Whether that changed anything."""
        if SAVED_VECTORS.absence:
            return False
        removed = {key for key, vectors in changes.items() if vectors is None and key in self}
        added = {key: vectors for key, vectors in changes.items() if vectors is not None and key not in self}
        if changed := bool(removed or added or (scrub and self._keys)):
            keys = [key for key, vectors in added.items() for _ in vectors]
            rows = np.concatenate(list(added.values()), dtype=np.float16) if added else None
            mode = "anew" if not self._keys else "scrub" if scrub else "append"
            self._in_child("write", mode, removed, keys, rows)
            self._keys -= removed
            self._keys.update(added)
        return changed

    def _in_child(self, job: str, *arguments: object) -> Any:
        command = [sys.executable, "-P", "-m", "pmb_lsp.vectors.lance_job"]
        try:
            # Its input stays open, as it exits when that closes: it must not outlive the engine.
            with Popen(command, cwd=sys.prefix, stdin=PIPE, stdout=PIPE, stderr=DEVNULL) as child:
                assert child.stdin is not None
                assert child.stdout is not None
                pickle.dump((job, self._folder, self._model_key, *arguments), child.stdin)
                child.stdin.flush()
                deadline = threading.Timer(_JOB_SECONDS, child.kill)
                deadline.start()
                reply, status = child.stdout.read(), child.wait()
                deadline.cancel()
        except OSError as error:
            raise UnavailableError(f"LanceDB could not be run ({error})") from error
        if status:
            cause = f"signal {-status}" if status < 0 else f"code {status}"
            raise UnavailableError(f"LanceDB crashed with {cause}")
        failure, result = pickle.loads(reply)
        if failure:
            raise UnavailableError(f"LanceDB failed ({headline(failure, 200)})")
        return result


def _is_sound(key: str, vectors: Vector) -> bool:
    lengths = np.linalg.norm(vectors.astype(np.float32), axis=1)
    return bool(key and key.isprintable() and abs(lengths - 1).max() <= _LENGTH_TOLERANCE)


class Saver:
    """Decides when vectors go to LanceDB. Whatever a kill loses, the next engine computes again."""

    def __init__(self, table: VectorTable) -> None:
        self.trouble = ""
        self._table = table
        self._lock = threading.Lock()
        self._changes: dict[str, Vector | None] = {}
        self._unsaved = 0  # vectors, of which a long memory has many
        self._urgent = self._scrub = self.saving = False

    @property
    def busy(self) -> bool:
        return self.saving or self._urgent

    @property
    def due(self) -> bool:
        return self._urgent or self._unsaved >= _WORTH_SAVING

    @property
    def overdue(self) -> bool:
        return self._unsaved >= _OVERDUE

    def load(self) -> dict[str, Vector]:
        if not self._table.exists:  # erasing a memory would not reach another model's table
            self._table.discard()
        try:
            return self._table.load_checked()
        except DamagedError as error:
            log.warning("%s, and will be computed again", error)
            self._table.discard()
        except UnavailableError as error:
            self._report(error)
        return {}

    def add(self, key: str, vectors: Vector) -> None:
        with self._lock:
            self._changes[key] = vectors
            self._unsaved += len(vectors)

    def remove(self, keys: Iterable[str]) -> None:
        with self._lock:
            for key in keys:
                self._changes[key] = None
                self._urgent |= self.saving or key in self._table

    def scrub(self) -> None:
        """Have the next save leave no trace of what was removed."""
        with self._lock:
            self._scrub = self._urgent = True

    def save_soon(self) -> None:
        self._urgent = True

    def start_over(self) -> None:
        with self._lock:
            self._changes, self._unsaved = {}, 0
            self._table.clear()

    def save(self) -> bool:
        """False if a table that had been working has just been lost, and must be filled again."""
        with self._lock:
            changes, self._changes, self.saving, self._urgent = self._changes, {}, True, False
            scrub, self._scrub, self._unsaved = self._scrub, False, 0
        was_working = len(self._table) > 0 and not self.trouble
        try:
            if self._table.save(changes, scrub=scrub):
                self.trouble = ""
        except UnavailableError as error:
            self._report(error)
            self._table.clear()
            self._urgent = was_working
            return not was_working
        finally:
            self.saving = False
        return True

    def _report(self, error: UnavailableError) -> None:
        log.warning("%s", error)
        self.trouble = f"{error}. Search works, but each start computes the vectors again."
