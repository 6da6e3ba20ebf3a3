"""Keeps a vector for each live memory, on a thread of its own.

There is no job queue to lose: what the store has and the table lacks is the work to do.
"""

import logging
import threading
from collections.abc import Callable
from pathlib import Path

from pmb_lsp.domain.errors import PmbError
from pmb_lsp.domain.memory import Memory
from pmb_lsp.vectors.encoders import Encoder, Vector, load_encoder
from pmb_lsp.vectors.matrix import VectorMatrix
from pmb_lsp.vectors.model import Model, ModelState
from pmb_lsp.vectors.table import VectorTable

log = logging.getLogger(__name__)

_SAVE_AFTER_VECTORS = 512
_SAVE_AFTER_QUIET_SECONDS = 0.5
# A query waits this long for a few fresh memories, so that what was just written is found by meaning.
_CATCH_UP_SECONDS = 0.3
_CATCH_UP_BACKLOG = 16


class VectorIndex:
    def __init__(self, model: Model | None, folder: Path, on_state: Callable[[], None]) -> None:
        self.model = model
        self.state: ModelState = "idle" if model else "off"
        self.failure = ""
        self._folder = folder
        self._on_state = on_state
        self._changed = threading.Condition()
        self._encoder: Encoder | None = None
        self._matrix = VectorMatrix()
        self._live: dict[str, Memory] = {}
        self._pending: dict[str, Memory] = {}
        self._unsaved: dict[str, Vector | None] = {}
        self._saving = self._rebuilding = self._closing = False
        self._worker: threading.Thread | None = None

    @property
    def backlog(self) -> int:
        """Memories whose vector is not yet computed and saved."""
        with self._changed:
            waiting = len(self._pending) + len(self._unsaved)
            return max(waiting, int(self._saving or self._rebuilding)) if self.model else 0

    @property
    def busy(self) -> bool:
        return self.state in ("downloading", "loading") or (self.state == "ready" and self.backlog > 0)

    def track(self, memory: Memory) -> None:
        with self._changed:
            before = self._live.pop(memory.id, None)
            if memory.state == "live":
                self._live[memory.id] = memory
                if before and before.wording == memory.wording:
                    return
                self._pending[memory.id] = memory
            else:
                self._pending.pop(memory.id, None)
            if before:
                self._matrix.remove(memory.id)
                self._unsaved[_key(before)] = None
            self._changed.notify_all()

    def start(self, *, retry: bool = False) -> None:
        """Load the model in the background. After a failure, only an explicit retry tries again."""
        with self._changed:
            if self.model and (self.state == "idle" or (retry and self.state == "failed")):
                self.state = "loading" if self.model.folder.is_dir() else "downloading"
                self._worker = threading.Thread(target=self._run, args=[self.model], daemon=True)
                self._worker.start()

    def rebuild(self) -> None:
        with self._changed:
            self._rebuilding = True
            self._changed.notify_all()
        self.start(retry=True)

    def cosines(self, text: str) -> dict[str, float] | None:
        """Each memory's cosine with the text, or None while only words can answer."""
        if (encoder := self._encoder) is None:
            return None
        query = encoder(text)
        with self._changed:
            if len(self._pending) <= _CATCH_UP_BACKLOG:
                self._changed.wait_for(lambda: not self._pending, _CATCH_UP_SECONDS)
            return self._matrix.cosines(query)

    def close(self) -> None:
        """Save what is computed and stop. A download in progress is not waited for."""
        with self._changed:
            self._closing = True
            self._changed.notify_all()
            worker = self._worker if self.state == "ready" else None
        if worker:
            worker.join()

    def _run(self, model: Model) -> None:
        try:
            self._on_state()
            model.fetch()
            self.state = "loading"
            encoder = load_encoder(model)
            table = VectorTable(self._folder, model.key, len(encoder("")))
            if self._closing:
                return
            self._adopt(table.load())
            self._encoder, self.state = encoder, "ready"
            self._on_state()
            while not self._closing:
                self._work(encoder, table)
            self._save(table)
        except Exception as error:  # the job's boundary: recall goes on by words, and says why
            log.exception("search by meaning is unavailable")
            self.failure = str(error) if isinstance(error, PmbError) else repr(error)
            self._encoder, self.state = None, "failed"
            self._on_state()

    def _adopt(self, saved: dict[str, Vector]) -> None:
        with self._changed:
            self._pending = {}
            for memory in self._live.values():
                if (vector := saved.pop(_key(memory), None)) is None:
                    self._pending[memory.id] = memory
                else:
                    self._matrix.put(memory.id, vector)
            self._unsaved, self._saving = dict.fromkeys(saved), False

    def _work(self, encoder: Encoder, table: VectorTable) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._is_needed() or self._unsaved)
            self._changed.wait_for(self._is_needed, _SAVE_AFTER_QUIET_SECONDS)
            memory = next(iter(self._pending.values()), None)
        if self._rebuilding:
            table.clear()
            with self._changed:  # the matrix goes on answering until each row is replaced
                self._pending, self._unsaved, self._rebuilding = dict(self._live), {}, False
        elif memory is None or len(self._unsaved) >= _SAVE_AFTER_VECTORS:
            self._save(table)
        else:
            self._accept(memory, encoder(memory.content))

    def _is_needed(self) -> bool:
        return bool(self._pending) or self._rebuilding or self._closing

    def _accept(self, memory: Memory, vector: Vector) -> None:
        with self._changed:
            if self._pending.get(memory.id) is memory:  # else it changed while it was being encoded
                del self._pending[memory.id]
                self._matrix.put(memory.id, vector)
                # A user-wide memory leaves no trace in one repository's files.
                if memory.scope == "project":
                    self._unsaved[_key(memory)] = vector
                self._changed.notify_all()

    def _save(self, table: VectorTable) -> None:
        with self._changed:
            changes, self._unsaved = self._unsaved, {}
            self._saving = bool(changes)
        if changes:
            table.save(changes)
            self._saving = False


def _key(memory: Memory) -> str:
    return f"{memory.id}:{memory.wording}"
