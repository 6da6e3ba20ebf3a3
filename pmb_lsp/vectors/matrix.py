"""The vectors in memory, where one product answers a query sooner than LanceDB's flat search."""

from array import array
from typing import NamedTuple

import numpy as np

from pmb_lsp.vectors.encoders import Vector

# The matrix grows by blocks, so growing never copies it.
_BLOCK = 4096
_NONE = np.empty(0, np.float32)


class Cosines(NamedTuple):
    """A query's, by row. A row without such a vector has minus infinity, or lies past the end."""

    text: Vector  # with the memory's best passage
    phrase: Vector = _NONE  # with the best of a lesson's phrases
    whole: Vector = _NONE  # with the mean of its text and its phrases


class MemoryVectors:
    """Phrases are kept apart from the texts, since duplicates are judged by the text alone."""

    def __init__(self) -> None:
        self.texts, self._phrases, self._wholes = VectorMatrix(), VectorMatrix(), VectorMatrix()

    def put(self, row: int, vectors: Vector, phrases: int = 0) -> None:
        """The vectors of a memory's passages, followed by those of so many phrases."""
        self.remove(row)
        text, of_phrases = vectors[: len(vectors) - phrases], vectors[len(vectors) - phrases :]
        self.texts.put(row, text)
        if phrases:
            whole = text.mean(axis=0) + of_phrases.sum(axis=0)
            self._phrases.put(row, of_phrases)
            self._wholes.put(row, np.array([whole / np.linalg.norm(whole)]))

    def remove(self, row: int) -> None:
        for matrix in (self.texts, self._phrases, self._wholes):
            matrix.remove(row)

    def cosines(self, query: Vector) -> Cosines:
        return Cosines(*(matrix.cosines(query) for matrix in (self.texts, self._phrases, self._wholes)))


class VectorMatrix:
    """Each memory's row owns a slot for each of its vectors."""

    def __init__(self) -> None:
        self._blocks: list[Vector] = []
        self._owners = array("i")  # -1 in a free slot
        self._slots: dict[int, tuple[int, ...]] = {}
        self._free: list[int] = []

    def put(self, row: int, vectors: Vector) -> None:
        self.remove(row)
        self._slots[row] = tuple(self._store(row, vector) for vector in vectors)

    def remove(self, row: int) -> None:
        for slot in self._slots.pop(row, ()):
            self._owners[slot] = -1
            self._free.append(slot)

    def first_vector(self, row: int) -> Vector | None:
        slots = self._slots.get(row)
        return self._blocks[slots[0] // _BLOCK][slots[0] % _BLOCK] if slots else None

    def cosines(self, query: Vector) -> Vector:
        """By row, with its best vector. A row without any has minus infinity, or lies past the end."""
        owners = np.array(self._owners)
        best = np.full(owners.max(initial=-1) + 2, -np.inf, np.float32)  # free slots fall on the extra one
        for start, block in zip(range(0, len(owners), _BLOCK), self._blocks, strict=True):
            rows = owners[start : start + _BLOCK]
            np.maximum.at(best, rows, block[: len(rows)] @ query)
        return best[:-1]

    def nearest(self, queries: Vector, limit: int) -> list[list[int]]:
        """The rows of each query's closest passages. It takes no lock, so a row may be out of date."""
        owners = np.array(self._owners[:])
        slots, cosines = [], []
        for start, block in zip(range(0, len(owners), _BLOCK), self._blocks, strict=False):
            rows = owners[start : start + _BLOCK]
            products = queries @ block[: len(rows)].T
            products[:, rows < 0] = -np.inf
            best = np.argpartition(products, -min(limit, len(rows)))[:, -limit:]
            slots.append(best + start)
            cosines.append(np.take_along_axis(products, best, 1))
        best = np.take_along_axis(np.hstack(slots), np.argsort(-np.hstack(cosines))[:, :limit], 1)
        return [[row for row in rows if row >= 0] for rows in owners[best].tolist()]

    def _store(self, row: int, vector: Vector) -> int:
        if not self._free:
            if len(self._owners) % _BLOCK == 0:
                self._blocks.append(np.empty((_BLOCK, len(vector)), np.float32))
            self._free.append(len(self._owners))
            self._owners.append(-1)
        slot = self._free.pop()
        self._owners[slot] = row
        self._blocks[slot // _BLOCK][slot % _BLOCK] = vector
        return slot
