"""Keeps a vector for each live memory, on a thread of its own.

There is no job queue to lose: what the store has and the table lacks is the work to do.
"""

import json
import logging
import threading
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np

from pmb_lsp.domain.errors import PmbError
from pmb_lsp.domain.memory import Memory, text_identity
from pmb_lsp.vectors.encoders import Vector, load_encoder
from pmb_lsp.vectors.matrix import MemoryVectors
from pmb_lsp.vectors.meaning import Closeness, Meaning
from pmb_lsp.vectors.model import Model, ModelState
from pmb_lsp.vectors.passages import passages, phrases_of
from pmb_lsp.vectors.rows import Rows
from pmb_lsp.vectors.successor import Successor
from pmb_lsp.vectors.table import Saver, VectorTable

log = logging.getLogger(__name__)

_QUIET_SECONDS = 0.5
# A query waits this long for a few fresh memories, so that what was just written is found by meaning.
_CATCH_UP_SECONDS = 0.3
_CATCH_UP_BACKLOG = 32
# Before each passage the worker gives way to queries, but no longer than this: they must not starve it.
_GIVE_WAY_SECONDS = 0.02


class VectorIndex:
    def __init__(self, model: Model | None, folder: Path, rows: Rows, on_state: Callable[[], None]) -> None:
        self.model = model
        self.state: ModelState = "idle" if model else "off"
        self.failure = ""
        self._rows = rows
        self._on_state = on_state
        self._changed = threading.Condition()
        self._meaning: Meaning | None = None
        self._matrix = MemoryVectors()
        self._saver = Saver(VectorTable(folder, model.key if model else ""))
        self._successor = Successor(model)
        self._live: dict[str, Memory] = {}
        self._pending: OrderedDict[str, Memory] = OrderedDict()
        self._queries = 0
        self._rebuilding = self._closing = False
        self._worker: threading.Thread | None = None
        self._saved: Future[dict[str, Vector]] | None = None

    @property
    def backlog(self) -> int:
        """Memories whose vectors are not yet computed, and at least one while a save is awaited."""
        with self._changed:
            return max(len(self._pending), int(self._saver.busy or self._rebuilding)) if self.model else 0

    @property
    def is_complete(self) -> bool:
        """Every live memory has its vector, whether or not that is saved yet."""
        with self._changed:
            return self.state == "ready" and not self._pending

    @property
    def busy(self) -> bool:
        is_loading = self.state in ("downloading", "loading") or self._successor.is_downloading
        return is_loading or (self.state == "ready" and self.backlog > 0)

    @property
    def trouble(self) -> str:
        """Why the vectors cannot be kept on disk, or are not the chosen model's, if so."""
        return self._saver.trouble or self._successor.trouble

    def track(self, memory: Memory) -> None:
        with self._changed:
            before = self._live.pop(memory.id, None)
            row = self._rows.of(memory.id)
            if memory.state == "live":
                self._live[memory.id] = memory
                if before and (_key(before), before.scope) == (_key(memory), memory.scope):
                    return
                self._pending[memory.id] = memory
            else:
                self._pending.pop(memory.id, None)
            if memory.state == "deleted" and self.state != "idle":
                self._saver.scrub()
            if before:
                self._matrix.remove(row)
                self._saver.remove([_key(before)])
            self._changed.notify_all()

    def take_over(self, closed: "VectorIndex") -> None:
        """Track what another model's index did. Tracking each memory anew would hold up hooks."""
        with self._changed, closed._changed:
            self._live, self._pending = closed._live.copy(), OrderedDict(closed._live)

    def read_ahead(self) -> None:
        """Begin to read the saved vectors, which takes a child process longer than all else at a start."""
        if self.model and self._saved is None:
            beside = ThreadPoolExecutor(1)
            self._saved = beside.submit(self._saver.load)
            beside.shutdown(wait=False)

    def start(self, *, retry: bool = False) -> None:
        """Load the model in the background. A `retry` also follows a failure, and saves all it can."""
        with self._changed:
            if self.model and (self.state == "idle" or (retry and self.state == "failed")):
                self.state = "loading" if self.model.folder.is_dir() else "downloading"
                self._worker = threading.Thread(target=self._run, args=[self.model], daemon=True)
                self._worker.start()
            self._successor.download(retry=retry)
            if retry:
                self._saver.save_soon()
                self._changed.notify_all()

    def rebuild(self) -> None:
        with self._changed:
            self._rebuilding = True
        self.start(retry=True)

    def closeness(self, text: str) -> Closeness | None:
        """None while only words can answer."""
        if (meaning := self._meaning) is None or self.model is None:
            return None
        with self._changed:
            self._queries += 1
            is_alone = self._queries == 1 and not self._pending
        try:
            query = meaning.centred(meaning.encode(text, two_cores=is_alone))
        finally:
            with self._changed:
                self._queries -= 1
                if self._pending:
                    self._changed.notify_all()
        with self._changed:
            if len(self._pending) <= _CATCH_UP_BACKLOG and not self._saver.saving:
                self._changed.wait_for(lambda: not self._pending, _CATCH_UP_SECONDS)
            return Closeness(self._matrix.cosines(query), meaning.is_small_talk(query), self.model.name)

    def vector(self, memory_id: str) -> Vector | None:
        """That of the memory's first passage."""
        with self._changed:
            vector = self._first_vector(memory_id)
            return None if vector is None else vector.copy()  # its slot may go to another memory

    def encode(self, text: str) -> Vector | None:
        """The vector of a text's first passage."""
        meaning = self._meaning
        return None if meaning is None else meaning.centred(meaning.encode(passages(text)[0]))

    def nearest(self, ids: list[str], limit: int) -> dict[str, list[str]]:
        """For those that have a vector, the other memories closest to their start. One scan serves all."""
        with self._changed:
            known = {each: vector for each in ids if (vector := self._first_vector(each)) is not None}
            queries = np.array(list(known.values()))
        found = self._matrix.texts.nearest(queries, limit + 1) if known else []
        return {
            own: [other for row in dict.fromkeys(rows) if (other := self._rows.ids[row]) != own]
            for own, rows in zip(known, found, strict=True)
        }

    def close(self) -> None:
        """Save what is worth it and stop. A download in progress is not waited for."""
        with self._changed:
            self._closing = True
            self._changed.notify_all()
            worker = self._worker if self.state == "ready" else None
        if worker:
            worker.join()

    def _first_vector(self, memory_id: str) -> Vector | None:
        row = self._rows.find(memory_id)
        return None if row is None else self._matrix.texts.first_vector(row)

    def _run(self, model: Model) -> None:
        try:
            self._on_state()
            if not model.is_ready:
                self.state = "downloading"  # also if it is there, but damaged
                model.fetch()
            self.state = "loading"
            self.read_ahead()
            saved, self._saved = self._saved, None
            assert saved is not None
            meaning = Meaning(load_encoder(model))
            wait([saved])
            if self._closing:
                return
            self._adopt(meaning, saved.result())
            del saved
            self._meaning, self.state = meaning, "ready"
            self._on_state()
            while not self._closing:
                self._work(meaning)
            if self._saver.due:
                self._saver.save()
        except Exception as error:  # the job's boundary: recall goes on by words, and says why
            log.exception("search by meaning is unavailable")
            self.failure = str(error) if isinstance(error, PmbError) else repr(error)
            self._meaning, self.state = None, "failed"
            self._on_state()

    def _adopt(self, meaning: Meaning, saved: dict[str, Vector]) -> None:
        """One memory at a time: a write waits for this lock while it holds the engine's."""
        with self._changed:
            live = [*self._live.values()]
        # The last is encoded first, and hooks wait for lessons.
        for memory in sorted(live, key=lambda memory: memory.kind == "lesson"):
            key = _key(memory)
            vectors = meaning.centred(saved[key]) if key in saved else None
            with self._changed:
                if (now := self._live.get(memory.id)) is None or (now is not memory and _key(now) != key):
                    continue
                self._pending.pop(memory.id, None)
                if vectors is None:
                    self._pending[memory.id] = now
                else:
                    del saved[key]
                    self._matrix.put(self._rows.of(memory.id), vectors, len(phrases_of(memory)))
        if saved:  # some may have been erased while the table was closed
            self._saver.remove(saved)
            self._saver.scrub()

    def _work(self, meaning: Meaning) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._is_needed() or self._saver.due)
            self._changed.wait_for(lambda: self._is_needed() or self._saver.busy, _QUIET_SECONDS)
            if self._rebuilding:  # the matrix goes on answering until each row is replaced
                self._saver.start_over()
                self._pending, self._rebuilding = OrderedDict(self._live), False
            # The newest is the likeliest to be asked for.
            memory = next(reversed(self._pending.values()), None)
        if memory and not self._saver.overdue:
            self._embed(meaning, memory)
        elif self._saver.due and not self._saver.save():
            self._rebuilding = True

    def _is_needed(self) -> bool:
        return bool(self._pending) or self._rebuilding or self._closing

    def _embed(self, meaning: Meaning, memory: Memory) -> None:
        encoded = []
        for passage in [*passages(memory.content), *phrases_of(memory)]:
            with self._changed:
                self._changed.wait_for(lambda: not self._queries, _GIVE_WAY_SECONDS)
            if self._closing:
                return
            encoded.append(meaning.encode(passage))
        vectors = np.array(encoded)
        with self._changed:
            if self._pending.get(memory.id) is memory:  # else it changed while it was being encoded
                del self._pending[memory.id]
                self._matrix.put(self._rows.of(memory.id), meaning.centred(vectors), len(phrases_of(memory)))
                # A user-wide memory leaves no trace in one repository's files.
                if memory.scope == "project":
                    self._saver.add(_key(memory), vectors)
                self._changed.notify_all()


def _key(memory: Memory) -> str:
    """A change of a lesson's phrases leaves its wording as it was."""
    key = f"{memory.id}:{memory.wording}"
    return f"{key}:{text_identity(json.dumps(phrases))}" if (phrases := phrases_of(memory)) else key
