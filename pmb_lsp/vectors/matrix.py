"""The vectors in memory, where one product answers a query sooner than LanceDB's flat search."""

import numpy as np

from pmb_lsp.vectors.encoders import Vector


class VectorMatrix:
    def __init__(self) -> None:
        self._ids: list[str] = []
        self._rows: dict[str, int] = {}
        self._matrix = np.empty((0, 0), np.float32)

    def put(self, memory_id: str, vector: Vector) -> None:
        row = self._rows.setdefault(memory_id, len(self._ids))
        if row == len(self._ids):
            self._ids.append(memory_id)
        if row == len(self._matrix):
            self._matrix = np.resize(self._matrix, (max(64, 2 * row), len(vector)))
        self._matrix[row] = vector

    def remove(self, memory_id: str) -> None:
        row = self._rows.pop(memory_id, None)
        if row is None:
            return
        last = self._ids.pop()
        if last != memory_id:
            self._ids[row], self._rows[last] = last, row
            self._matrix[row] = self._matrix[len(self._ids)]

    def cosines(self, query: Vector) -> dict[str, float]:
        if not self._ids:
            return {}
        return dict(zip(self._ids, (self._matrix[: len(self._ids)] @ query).tolist(), strict=True))
