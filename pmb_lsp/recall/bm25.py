"""BM25 from postings that are kept current, so that a query costs only its own terms."""

import math
from array import array
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

K1 = 1.2
B = 0.75

Scores = NDArray[np.float64]


class Bm25Index:
    """Each text has a slot, which a later text may take once it is removed."""

    def __init__(self) -> None:
        self._postings: dict[str, array[int]] = {}  # slot, occurrences, slot, occurrences, ...
        self._terms: list[tuple[str, ...]] = []
        self._lengths = array("i")
        self._free: list[int] = []
        self._total_length = 0

    def __len__(self) -> int:
        return len(self._terms) - len(self._free)

    def add(self, terms: Sequence[str]) -> int:
        if not self._free:
            self._free.append(len(self._terms))
            self._terms.append(())
            self._lengths.append(0)
        slot, counts = self._free.pop(), Counter(terms)
        for term, occurrences in counts.items():
            if (postings := self._postings.get(term)) is None:
                postings = self._postings[term] = array("i")
            postings.extend((slot, occurrences))
        self._terms[slot], self._lengths[slot] = tuple(counts), len(terms)
        self._total_length += len(terms)
        return slot

    def remove(self, slot: int) -> None:
        for term in self._terms[slot]:
            postings = self._postings[term]
            place = 2 * int(np.argmax(np.array(postings)[::2] == slot))
            del postings[place : place + 2]
            if not postings:
                del self._postings[term]
        self._total_length -= self._lengths[slot]
        self._terms[slot] = ()
        self._free.append(slot)

    def terms_of(self, slot: int) -> tuple[str, ...]:
        return self._terms[slot]

    def holders(self, term: str) -> int:
        return len(self._postings.get(term, ())) // 2

    def scores(self, query: Mapping[str, float]) -> Scores:
        """By slot. The query gives each term's weight."""
        holders = {term: self.holders(term) for term in query if term in self._postings}
        if not holders:
            return np.zeros(len(self._terms))
        # Okapi's rarity is zero or less in a store of one or two memories; this one stays positive.
        weights = [query[term] * (K1 + 1) * math.log((len(self) + 1) / n) for term, n in holders.items()]
        postings = np.frombuffer(b"".join(self._postings[term] for term in holders), np.intc)
        slots, occurrences = postings[::2].astype(np.intp), postings[1::2]
        saturation = K1 * (1 - B) + np.array(self._lengths) * (K1 * B * len(self) / self._total_length)
        gains = occurrences / (occurrences + saturation[slots]) * np.repeat(weights, list(holders.values()))
        return np.bincount(slots, gains, len(self._terms)).astype(np.float64, copy=False)
