"""The memories by their words. A long one is scored by its best stretch of two passages."""

import time
from array import array
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import pairwise

import numpy as np

from pmb_lsp.domain.memory import Memory
from pmb_lsp.recall.bm25 import Bm25Index, Scores
from pmb_lsp.recall.vocabulary import topics_of
from pmb_lsp.recall.words import terms
from pmb_lsp.vectors.passages import passages

# Not the locale's names, which would make a store's answers depend on who started the engine.
_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905


class WordIndex:
    def __init__(self) -> None:
        self.bm25 = Bm25Index()
        self._owners = array("i")
        self._slots: dict[int, tuple[int, ...]] = {}

    def put(self, row: int, stretches: Iterable[list[str]]) -> None:
        self.remove(row)
        self._slots[row] = slots = tuple(map(self.bm25.add, stretches))
        for slot in slots:
            if slot == len(self._owners):
                self._owners.append(row)
            self._owners[slot] = row

    def remove(self, row: int) -> None:
        for slot in self._slots.pop(row, ()):
            self.bm25.remove(slot)

    def scores(self, query: Mapping[str, float], rows: int) -> tuple[Scores, Scores]:
        """By row, and by stretch."""
        by_stretch, by_row = self.bm25.scores(query), np.zeros(rows)
        np.maximum.at(by_row, np.array(self._owners), by_stretch)
        return by_row, by_stretch

    def best_stretch(self, row: int, by_stretch: Scores) -> int:
        slots = self._slots[row]
        return 0 if len(slots) == 1 else int(by_stretch[list(slots)].argmax())

    def terms_of(self, row: int, stretch: int = 0) -> tuple[str, ...]:
        return self.bm25.terms_of(self._slots[row][stretch]) if row in self._slots else ()


def stretches(memory: Memory) -> list[list[str]]:
    """Each has its own terms and their topics, and those of the memory's anchor and date."""
    parts = [terms(passage) for passage in passages(memory.content)]
    place = terms(str(memory.anchor)) if memory.anchor else []
    date = () if memory.is_lesson else _date_terms(int(memory.occurred_at // 900))
    joined = [first + second for first, second in pairwise(parts)] or parts
    return [[*each, *topics_of(each), *place, *date] for each in joined]


@lru_cache(maxsize=64)
def _date_terms(quarter_hour: int) -> tuple[str, ...]:
    """Marked, so that a date helps to rank a memory but never makes it relevant."""
    try:
        year, month, day = time.localtime(quarter_hour * 900)[:3]
    except (OSError, OverflowError):  # before 1970, on Windows
        return ()
    return tuple(f"@{term}" for term in (str(day), *(terms(_MONTHS[month - 1]) or ["may"]), str(year)))
