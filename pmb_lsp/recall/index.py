"""The live memories, indexed by their words, entities and conversations."""

import time
from array import array
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.memory import Memory
from pmb_lsp.recall.age import pace
from pmb_lsp.recall.bm25 import Bm25Index, Scores
from pmb_lsp.recall.entities import EntityGraph
from pmb_lsp.recall.fusion import Fusion
from pmb_lsp.recall.vocabulary import topics_of
from pmb_lsp.recall.words import search_terms
from pmb_lsp.vectors.passages import passages, phrases_of
from pmb_lsp.vectors.rows import Rows

GONE, LESSON, OTHER = range(3)
_MAX_LEARNED = 96
_WEAKER_SHARE = 0.5  # of a lesson's text and its phrases, which often repeat each other's words

# Not the locale's names, which would make a store's answers depend on who started the engine.
_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905

_NONE = -1
_AFTERWARDS_SECONDS = 60


class Selection(NamedTuple):
    """The rows that one checkout may find."""

    hidden: Collection[str] = ()  # keys
    keys: Mapping[str, str] = {}  # by id, where it has a version of its own


class SearchIndex:
    """It must see each memory before anything else that shares its `rows`.

    A memory's key is its id. A checkout's own version of a shared lesson has another.
    """

    def __init__(self) -> None:
        self.rows = Rows()
        self.words = WordIndex()
        self.learned = WordIndex()  # other words that have led to each memory
        self.entities = EntityGraph()
        self.conversations = Conversations()
        # By row.
        self.memories: list[Memory] = []
        self.groups, self.times, self.paces = array("b"), array("d"), array("f")
        self._written: dict[str, Anchor | None] = {}
        self._callers: dict[str, list[str]] = {}

    def track(self, memory: Memory, key: str | None = None) -> None:
        key = key or memory.id
        before = self._live(key)
        if before and self._written.get(key) == memory.anchor:
            self._put(key, replace(memory, anchor=before.anchor))
        else:
            if memory.anchor or key in self._written:
                self._written[key] = memory.anchor
            self._callers.pop(key, None)
            self._put(key, memory)

    def move(self, key: str, anchor: Anchor) -> None:
        """Index a memory under the place that its code has moved to."""
        memory = self._live(key)
        if memory and (old := memory.anchor) and (old.path, old.symbol) != (anchor.path, anchor.symbol):
            self._put(key, replace(memory, anchor=anchor))

    def link(self, key: str, callers: list[str]) -> None:
        if (memory := self._live(key)) and self._callers.get(key, []) != callers:
            self._callers[key] = callers
            self._put(key, memory)

    def learn(self, memory_id: str, wording: int, stems: list[str]) -> list[str] | None:
        """Let these stems find this wording of a memory. Returns all that it has, if any was new."""
        memory = self._live(memory_id)
        if memory is None or memory.wording != wording:
            return None
        row = self.rows.of(memory_id)
        known = self.learned.terms_of(row)
        if not (new := [stem for stem in stems if stem not in known]):
            return None
        kept = [*known, *new][-_MAX_LEARNED:]
        self.learned.put(row, [kept])
        return kept

    def has_date_among(self, terms: Iterable[str]) -> bool:
        """One of them is the month or the year of some memory."""
        return any(len(term) > 2 and self.words.bm25.holders(f"@{term}") for term in terms)

    def _live(self, key: str) -> Memory | None:
        row = self.rows.find(key)
        return None if row is None or self.groups[row] == GONE else self.memories[row]

    def _put(self, key: str, memory: Memory) -> None:
        row = self.rows.of(key)
        if row == len(self.memories):
            self.memories.append(memory)
            for column in (self.groups, self.times, self.paces):
                column.append(0)
            self.conversations.append(conversation_of(memory))
        if memory.state != "live" or memory.wording != self.memories[row].wording:
            self.learned.remove(row)
        self.memories[row], self.groups[row] = memory, GONE
        self.words.remove(row)
        self.entities.remove(key)
        if memory.state == "live":
            self.groups[row] = LESSON if memory.is_lesson else OTHER
            self.times[row], self.paces[row] = memory.occurred_at, pace(memory)
            self.words.put(row, stretches(memory), _phrase_terms(memory))
            self.entities.add(memory if key == memory.id else replace(memory, id=key))
            self.entities.link(key, self._callers.get(key, ()))


class WordIndex:
    """The memories by their words. A long one is scored by its best stretch of two passages.

    A lesson's phrases are a text of their own, so that they do not make its words count for less.
    """

    def __init__(self) -> None:
        self.bm25 = Bm25Index()
        self._owners = array("i")  # by slot: twice the row, plus one for its phrases
        self._slots: dict[int, tuple[int, ...]] = {}
        self._phrase_slots: dict[int, int] = {}

    def put(self, row: int, stretches: Iterable[list[str]], phrases: Sequence[str] = ()) -> None:
        self.remove(row)
        self._slots[row] = tuple(self._add(2 * row, each) for each in stretches)
        if phrases:
            self._phrase_slots[row] = self._add(2 * row + 1, phrases)

    def remove(self, row: int) -> None:
        for slot in self._slots.pop(row, ()):
            self.bm25.remove(slot)
        if row in self._phrase_slots:
            self.bm25.remove(self._phrase_slots.pop(row))

    def scores(self, query: Mapping[str, float], rows: int) -> tuple[Scores, Scores]:
        """By row, and by stretch."""
        by_stretch, by_owner = self.bm25.scores(query), np.zeros(2 * rows)
        np.maximum.at(by_owner, np.array(self._owners), by_stretch)
        text, phrases = by_owner[::2], by_owner[1::2]
        return np.maximum(text, phrases) + _WEAKER_SHARE * np.minimum(text, phrases), by_stretch

    def best_stretch(self, row: int, by_stretch: Scores) -> int:
        slots = self._slots[row]
        return 0 if len(slots) == 1 else int(by_stretch[list(slots)].argmax())

    def terms_of(self, row: int, stretch: int = 0) -> tuple[str, ...]:
        return self.bm25.terms_of(self._slots[row][stretch]) if row in self._slots else ()

    def phrase_terms_of(self, row: int) -> tuple[str, ...]:
        return self.bm25.terms_of(self._phrase_slots[row]) if row in self._phrase_slots else ()

    def _add(self, owner: int, terms: Sequence[str]) -> int:
        slot = self.bm25.add(terms)
        if slot == len(self._owners):
            self._owners.append(owner)
        self._owners[slot] = owner
        return slot


def stretches(memory: Memory) -> list[list[str]]:
    """Each has its own terms and their topics, and those of the memory's anchor and date."""
    parts = [search_terms(passage) for passage in passages(memory.content)]
    place = search_terms(str(memory.anchor)) if memory.anchor else []
    date = () if memory.is_lesson else _date_terms(int(memory.occurred_at // 900))
    joined = [first + second for first, second in pairwise(parts)] or parts
    return [[*each, *topics_of(each), *place, *date] for each in joined]


def _phrase_terms(memory: Memory) -> list[str]:
    own = [term for phrase in phrases_of(memory) for term in search_terms(phrase)]
    return [*own, *topics_of(own)]


@lru_cache(maxsize=64)
def _date_terms(quarter_hour: int) -> tuple[str, ...]:
    """Marked, so that a date helps to rank a memory but never makes it relevant."""
    try:
        year, month, day = time.localtime(quarter_hour * 900)[:3]
    except (OSError, OverflowError):  # before 1970, on Windows
        return ()
    return tuple(f"@{term}" for term in (str(day), *(search_terms(_MONTHS[month - 1]) or ["may"]), str(year)))


def conversation_of(memory: Memory) -> str | None:
    """The session of a memory that records a past conversation.

    An agent's own notes have a session too, but are ranked without neighbours, as lessons are.
    """
    is_record = memory.revision == 1 and memory.revised_at - memory.occurred_at > _AFTERWARDS_SECONDS
    return memory.session if is_record and not memory.is_lesson else None


class Conversations:
    """Each row's neighbours in its conversation. An answer rarely repeats the words of its question."""

    def __init__(self) -> None:
        self._first, self._previous, self._next = array("i"), array("i"), array("i")
        self._last: dict[str, int] = {}

    def append(self, session: str | None) -> None:
        row, previous = len(self._first), self._last.get(session or "", _NONE)
        self._first.append(row if previous == _NONE else self._first[previous])
        self._previous.append(previous)
        self._next.append(_NONE)
        if previous != _NONE:
            self._next[previous] = row
        if session:
            self._last[session] = row

    def lend(self, words: Scores, shares: Fusion) -> Scores:
        """What each memory borrows of the word scores around it."""
        if not self._last:
            return np.zeros_like(words)
        first, previous, following = (np.array(each) for each in (self._first, self._previous, self._next))
        padded = np.append(words, 0)  # where _NONE points
        before = padded[previous]
        best = np.zeros_like(words)
        np.maximum.at(best, first, words)
        # A memory on its own is its conversation's best, so having neighbours adds nothing by itself.
        return np.asarray(
            shares.previous * before
            + shares.before_previous * np.append(before, 0)[previous]
            + shares.following * padded[following]
            + shares.conversation * (best[first] - words)
        )
