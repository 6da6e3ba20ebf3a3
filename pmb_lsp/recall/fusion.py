"""Joins the signals: by their scores, or by reciprocal rank."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pmb_lsp.recall.bm25 import Scores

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
        full_vote = self.words + (0 if cosines is None else self.meaning)
        most = max(full_vote, sum(votes, words * 0).max(initial=0))
        return [each / (most or 1) for each in votes]


def best_first(scores: Scores, depth: int) -> NDArray[np.intp]:
    top = np.argpartition(-scores, depth)[:depth] if depth < len(scores) else np.arange(len(scores))
    return top[np.argsort(-scores[top], kind="stable")]


def _by_rank(scores: Scores) -> Scores:
    """The list's evidence, which is its best score, falling with each rank. Equal scores get equal votes."""
    top = best_first(scores, _DEPTH)
    top = top[scores[top] > 0]
    votes, ranks = np.zeros_like(scores), np.searchsorted(-scores[top], -scores[top])
    votes[top] = scores.max(initial=0) * _RANK_OFFSET / (_RANK_OFFSET + ranks)
    return votes
