"""The durable copy of the vectors, in LanceDB. Only the engine that holds the lock opens it.

Each use is a short-lived child process. LanceDB's import takes over 100 MB, and kills the process on a
processor that lacks the instructions it was built for.
"""

import pickle
import shutil
import subprocess
import sys
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pmb_lsp.domain.errors import DamagedError, UnavailableError
from pmb_lsp.domain.text import headline
from pmb_lsp.vectors.encoders import Vector

_JOB_SECONDS = 600
# Rounding to half precision stays within this, and so does only damage too slight to change a search.
_LENGTH_TOLERANCE = 0.01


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
        return (self._folder / f"{self._model_key}.lance").is_dir()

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
        shutil.rmtree(self._folder)

    def clear(self) -> None:
        """The files go with the next `save`."""
        self._keys = set()

    def save(self, changes: Mapping[str, Vector | None], *, scrub: bool = False) -> bool:
        """Add the vectors given, and remove the keys that map to None. Whether that changed anything."""
        removed = {key for key, vectors in changes.items() if vectors is None and key in self}
        added = {key: vectors for key, vectors in changes.items() if vectors is not None and key not in self}
        if changed := bool(removed or added or (scrub and self._keys)):
            keys = [key for key, vectors in added.items() for _ in vectors]
            rows = np.concatenate(list(added.values()), dtype=np.float16) if added else None
            self._in_child(
                "write", "anew" if not self._keys else "scrub" if scrub else "append", removed, keys, rows
            )
            self._keys -= removed
            self._keys.update(added)
        return changed

    def _in_child(self, job: str, *arguments: object) -> Any:
        command, pipe = [sys.executable, "-P", "-m", "pmb_lsp.vectors.lance_job"], subprocess.PIPE
        try:
            # Its input stays open, as it exits when that closes: it must not outlive the engine.
            with subprocess.Popen(
                command, cwd=sys.prefix, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
            ) as child:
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
            raise UnavailableError(
                f"LanceDB crashed with {f'signal {-status}' if status < 0 else f'code {status}'}"
            )
        failure, result = pickle.loads(reply)
        if failure:
            raise UnavailableError(f"LanceDB failed ({headline(failure, 200)})")
        return result


def _is_sound(key: str, vectors: Vector) -> bool:
    lengths = np.linalg.norm(vectors.astype(np.float32), axis=1)
    return bool(key and key.isprintable() and abs(lengths - 1).max() <= _LENGTH_TOLERANCE)
