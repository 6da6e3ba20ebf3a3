"""BM25 from postings that are kept current, so that a query costs only its own terms."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

K1 = 1.2
B = 0.75


@dataclass(frozen=True, slots=True)
class WordMatch:
    scores: dict[str, float]
    # What a text of average length would score by holding each of the query's terms once.
    full_score: float


class Bm25Index:
    def __init__(self) -> None:
        self._postings: dict[str, dict[str, int]] = {}
        self._terms: dict[str, tuple[str, ...]] = {}
        self._lengths: dict[str, int] = {}
        self._total_length = 0

    def add(self, key: str, terms: Sequence[str]) -> None:
        counts = Counter(terms)
        for term, occurrences in counts.items():
            self._postings.setdefault(term, {})[key] = occurrences
        self._terms[key], self._lengths[key] = tuple(counts), len(terms)
        self._total_length += len(terms)

    def remove(self, key: str) -> None:
        self._total_length -= self._lengths.pop(key, 0)
        for term in self._terms.pop(key, ()):
            del self._postings[term][key]
            if not self._postings[term]:
                del self._postings[term]

    def match(self, query: Iterable[str]) -> WordMatch:
        scores: defaultdict[str, float] = defaultdict(float)
        full_score = 0.0
        per_term = B * len(self._lengths) / (self._total_length or 1)
        for term in dict.fromkeys(query):
            postings = self._postings.get(term, {})
            weight = self._rarity(max(1, len(postings)))
            full_score += weight
            for key, occurrences in postings.items():
                saturation = K1 * (1 - B + per_term * self._lengths[key])
                scores[key] += weight * occurrences * (K1 + 1) / (occurrences + saturation)
        return WordMatch(dict(scores), full_score)

    def shared_terms(self, key: str, query: set[str]) -> int:
        return sum(key in self._postings.get(term, ()) for term in query)

    def _rarity(self, holders: int) -> float:
        # Okapi's weight is zero or less in a store of one or two memories; this one stays positive.
        return math.log((len(self._lengths) + 1) / holders)
