"""One query's score for every memory, in arrays by row."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pmb_lsp.recall.age import freshness
from pmb_lsp.recall.bm25 import Scores
from pmb_lsp.recall.index import GONE, SearchIndex
from pmb_lsp.recall.query import Query
from pmb_lsp.vectors.meaning import Closeness

_LEARNED_SHARE = 0.7
_NEWER_WINS_TIES = 1e-18
_SORTED_AT_FIRST = 128

SIGNALS = ("bm25", "vector", "graph")

# Far below the customary 60, which lets a memory that is mediocre twice beat the best match of either list.
_RANK_OFFSET = 5
_DEPTH = 100
# The BM25 score at which the best match gets half of the words' vote. In another language a few words match
# by accident, and must not get a full one.
_HALF_VOTE = 6.0


@dataclass(frozen=True, slots=True)
class Fusion:
    method: str = "scores"  # or "ranks"
    words: float = 1.0
    meaning: float = 1.3
    entities: float = 0.08
    # Shares of the word score of a memory's neighbours in its conversation, and of the best there.
    previous: float = 0.36
    before_previous: float = 0.28
    following: float = 0.2
    conversation: float = 0.4

    def votes(self, words: Scores, cosines: Scores | None, entities: Scores, context: Scores) -> list[Scores]:
        """One array for each of SIGNALS, whose sum is at most 1."""
        scale = self.words / (words.max(initial=0) + _HALF_VOTE)
        bm25, graph = words * scale, context * scale + self.entities * np.minimum(entities, 1)
        vector = np.zeros_like(words)
        if cosines is not None:
            vector = self.meaning * np.maximum(cosines, 0)
            if bm25.any():  # a memory that awaits its vector must not lose for it
                bm25 = np.where(np.isinf(cosines), bm25 * (1 + vector.max() / bm25.max()), bm25)
        votes = [bm25, vector, graph]
        if self.method == "ranks":
            votes = [_by_rank(each) for each in votes]
        most = max(
            self.words + (0 if cosines is None else self.meaning), sum(votes, words * 0).max(initial=0)
        )
        return [each / (most or 1) for each in votes]


class RowScores:
    def __init__(self, index: SearchIndex, query: Query, closeness: Closeness | None, fusion: Fusion) -> None:
        self._index = index
        self.groups = np.array(index.groups)
        size = len(self.groups)

        words, self._by_stretch = index.words.scores(query.weights, size)
        self.cosines = None
        if closeness:
            self.cosines = np.full(size, -np.inf)
            self.cosines[: len(closeness.cosines)] = closeness.cosines
        else:
            words += _LEARNED_SHARE * index.learned.scores(query.weights, size)[0]
        self.entities = np.zeros(size)
        for memory_id, score in index.entities.match(query.text, query.code).items():
            self.entities[index.rows.of(memory_id)] = score
        self.votes = fusion.votes(words, self.cosines, self.entities, index.conversations.lend(words, fusion))

        times, paces = np.array(index.times), np.array(index.paces)
        fading, self.freshness = np.flatnonzero(paces), np.ones(size)
        self.freshness[fading] = freshness((time.time() - times[fading]) * paces[fading])
        self.scores = sum(self.votes) * self.freshness
        self._order = self.scores + times * _NEWER_WINS_TIES

    def ranked(self, group: int | None = None) -> Iterator[int]:
        """The rows of a group, or of all live memories. What matches nothing comes last, newest first."""
        rows = np.flatnonzero(self.groups != GONE if group is None else self.groups == group)
        order = self._order[rows]
        first = rows[_best_first(order, _SORTED_AT_FIRST)].tolist()
        yield from first
        if len(rows) > len(first):  # seldom reached
            seen = set(first)
            yield from (row for row in rows[_best_first(order, len(rows))].tolist() if row not in seen)

    def cosine(self, row: int) -> float | None:
        return None if self.cosines is None or self.cosines[row] == -np.inf else float(self.cosines[row])

    def stretch(self, row: int) -> int:
        return self._index.words.best_stretch(row, self._by_stretch)

    def terms(self, row: int) -> tuple[str, ...]:
        """Those of the memory's best stretch."""
        return self._index.words.terms_of(row, self.stretch(row))


def _best_first(scores: Scores, depth: int) -> NDArray[np.intp]:
    """Joins the signals: by their scores, or by reciprocal rank."""
    top = np.argpartition(-scores, depth)[:depth] if depth < len(scores) else np.arange(len(scores))
    return top[np.argsort(-scores[top], kind="stable")]


def _by_rank(scores: Scores) -> Scores:
    """The list's evidence, which is its best score, falling with each rank. Equal scores get equal votes."""
    top = _best_first(scores, _DEPTH)
    top = top[scores[top] > 0]
    votes, ranks = np.zeros_like(scores), np.searchsorted(-scores[top], -scores[top])
    votes[top] = scores.max(initial=0) * _RANK_OFFSET / (_RANK_OFFSET + ranks)
    return votes
