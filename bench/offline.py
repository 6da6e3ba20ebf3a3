"""Search without an engine, on vectors kept in .cache/bench, for measurements that try many variants."""

import sqlite3
import time
from datetime import datetime
from functools import cache
from typing import Any

import numpy as np

from bench.systems import CACHE, MODEL
from pmb_lsp.domain.memory import Memory
from pmb_lsp.recall.fusion import Fusion
from pmb_lsp.recall.index import SearchIndex
from pmb_lsp.recall.query import Query
from pmb_lsp.recall.search import Search
from pmb_lsp.vectors.encoders import Vector, load_encoder
from pmb_lsp.vectors.matrix import MemoryVectors
from pmb_lsp.vectors.meaning import Closeness, Meaning
from pmb_lsp.vectors.passages import passages


@cache
def cached_meaning() -> Meaning:
    MODEL.fetch()
    encode = load_encoder(MODEL)
    CACHE.mkdir(parents=True, exist_ok=True)
    known = sqlite3.connect(CACHE / f"{MODEL.key}.sqlite", timeout=60, isolation_level=None)
    known.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF")
    known.execute("CREATE TABLE IF NOT EXISTS vectors (text PRIMARY KEY, vector)")

    def encode_once(text: str, *, two_cores: bool = False) -> Vector:
        if row := known.execute("SELECT vector FROM vectors WHERE text = ?", [text]).fetchone():
            return np.frombuffer(row[0], np.float32)
        vector = encode(text)
        known.execute("INSERT OR IGNORE INTO vectors VALUES (?, ?)", [text, vector.tobytes()])
        return vector

    return Meaning(encode_once)


class OfflineStore:
    """A memory's id is its position among the items."""

    def __init__(self, items: list[dict[str, Any]], *, split=passages) -> None:  # noqa: ANN001
        self.index, self._matrix, self._meaning = SearchIndex(), MemoryVectors(), cached_meaning()
        now = time.time()
        for number, item in enumerate(items):
            when = datetime.fromisoformat(item["timestamp"]).timestamp() if "timestamp" in item else now
            fields = {"kind": item["type"], "content": item["content"], "session": item.get("session")}
            phrases = item.get("when", [])
            fields["details"] = {"when": phrases} if phrases else {}
            self.index.track(
                Memory(id=str(number), occurred_at=when, author="", revised_by="", revised_at=now, **fields)
            )
            vectors = np.array([self._meaning.encode(text) for text in [*split(item["content"]), *phrases]])
            self._matrix.put(number, self._meaning.centred(vectors), len(phrases))

    def search(self, query: Query, to_encode: str | None, fusion: Fusion = Fusion()) -> Search:  # noqa: B008
        """With nothing to encode, it is by words alone."""
        closeness = None
        if to_encode:
            vector = self._meaning.centred(self._meaning.encode(to_encode))
            closeness = Closeness(
                self._matrix.cosines(vector), self._meaning.is_small_talk(vector), MODEL.name
            )
        return Search(self.index, query, closeness, fusion)
