"""The durable copy of the vectors, in LanceDB. Only the engine that holds the lock opens it."""

import logging
import shutil
import warnings
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path

from pmb_lsp.vectors.encoders import Vector

log = logging.getLogger(__name__)

# Each write leaves a fragment and a version behind.
_MAX_VERSIONS = 16
# LanceDB warns that dropping every old version breaks other readers. There are none.
warnings.filterwarnings("ignore", message=r"optimize\(cleanup_older_than=0\)")


class VectorTable:
    """One model's vectors by key. Another model's, or damaged ones, are dropped on opening."""

    def __init__(self, folder: Path, model_key: str, dimensions: int) -> None:
        import pyarrow

        self._folder = folder
        self._model_key = model_key
        self._dimensions = dimensions
        self._schema = pyarrow.schema(
            [("key", pyarrow.string()), ("vector", pyarrow.list_(pyarrow.float32(), dimensions))]
        )
        self._keys: set[str] = set()

    def load(self) -> dict[str, Vector]:
        import lancedb

        if not (self._folder / f"{self._model_key}.lance").is_dir():
            self.clear()
            return {}
        try:
            self._table = lancedb.connect(self._folder).open_table(self._model_key)
            rows = self._table.to_arrow()
        except Exception:  # LanceDB has no one type for a damaged file
            log.exception("the vector index is damaged, and is being rebuilt")
            self.clear()
            return {}
        vectors = rows["vector"].combine_chunks().flatten().to_numpy().reshape(-1, self._dimensions)
        loaded = dict(zip(rows["key"].to_pylist(), vectors, strict=True))
        self._keys = set(loaded)
        return loaded

    def clear(self) -> None:
        import lancedb

        if self._folder.exists():
            shutil.rmtree(self._folder)
        self._table = lancedb.connect(self._folder).create_table(self._model_key, schema=self._schema)
        self._keys = set()

    def save(self, changes: Mapping[str, Vector | None]) -> None:
        """Add the vectors given, and remove the keys that map to None."""
        import pyarrow

        removed = {key for key, vector in changes.items() if vector is None and key in self._keys}
        added = {
            key: vector for key, vector in changes.items() if vector is not None and key not in self._keys
        }
        if removed:
            self._table.delete(f"key IN ({', '.join(map(repr, removed))})")
        if added:
            self._table.add(pyarrow.table([list(added), list(added.values())], schema=self._schema))
        self._keys -= removed
        self._keys.update(added)
        if len(self._table.list_versions()) > _MAX_VERSIONS:
            self._table.optimize(cleanup_older_than=timedelta(0))
