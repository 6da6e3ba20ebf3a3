"""Reciprocal rank fusion, with each list weighted by its evidence."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass

SIGNALS = ("bm25", "vector", "graph")
# Far below the customary 60, which lets a memory that is mediocre twice beat the best match of either list.
_RANK_OFFSET = 5
_DEPTH = 100


@dataclass(frozen=True, slots=True)
class Ranking:
    scores: Mapping[str, float]
    weight: float


@dataclass(frozen=True, slots=True)
class Hit:
    id: str
    score: float
    signals: dict[str, float]  # each signal's share of the score


def fuse(rankings: Mapping[str, Ranking], admits: Callable[[str], bool]) -> list[Hit]:
    """Best first. A memory that tops every list scores 1."""
    total_weight = sum(ranking.weight for ranking in rankings.values())
    votes: defaultdict[str, dict[str, float]] = defaultdict(lambda: dict.fromkeys(SIGNALS, 0.0))
    for signal, ranking in rankings.items():
        if ranking.weight <= 0:
            continue
        scores = ranking.scores
        rank, previous = 0, None
        for place, key in enumerate(heapq.nlargest(_DEPTH, filter(admits, scores), key=scores.__getitem__)):
            if scores[key] != previous:  # equal scores get equal votes
                rank, previous = place, scores[key]
            votes[key][signal] = ranking.weight / total_weight * _RANK_OFFSET / (_RANK_OFFSET + rank)
    hits = []
    for key, by_signal in votes.items():
        score = sum(by_signal.values())
        hits.append(Hit(key, score, {signal: vote / score for signal, vote in by_signal.items()}))
    return sorted(hits, key=lambda hit: -hit.score)
