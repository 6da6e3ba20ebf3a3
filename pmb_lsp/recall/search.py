"""Ranks memories for a query, and judges whether each is really about it."""

import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from pmb_lsp.domain.memory import Memory
from pmb_lsp.recall.ageing import freshness
from pmb_lsp.recall.confidence import BY_WORDS, RELEVANT, WITH_MODEL, Evidence, Judge, probability
from pmb_lsp.recall.copies import without_copies
from pmb_lsp.recall.entities import anchored_code
from pmb_lsp.recall.fusion import SIGNALS, Fusion, best_first
from pmb_lsp.recall.index import GONE, LESSON, OTHER, SearchIndex
from pmb_lsp.recall.query import MAX_QUERY_LENGTH, Query
from pmb_lsp.recall.reasons import Reasons
from pmb_lsp.recall.vocabulary import reads_as_english
from pmb_lsp.vectors.meaning import Closeness

__all__ = ["MAX_QUERY_LENGTH", "Found", "Search"]

# In log-odds.
_FAVOUR = 2.0
_ERROR_HANDICAP = -0.5
_NAMES_ITS_CODE = 0.7
# The search for what to volunteer ends after this many misses in a row, or this many memories.
_PATIENCE, _MAX_JUDGED = 8, 128
# Beside a sure lesson, a doubtful one is mostly noise.
_SHARE_OF_BEST = 0.4
_NEWER_WINS_TIES = 1e-18


@dataclass(frozen=True, slots=True)
class Found:
    memory: Memory
    score: float
    signals: dict[str, float]  # each signal's share of the score
    relevance: float  # the chance that it is about the query; unlike the score, comparable between queries
    reasons: Reasons

    @property
    def why(self) -> str:
        return self.reasons.in_words(self.memory)


class Search:
    """One query's scores. Make it and use it while the index is held still."""

    def __init__(self, index: SearchIndex, query: Query, closeness: Closeness | None, fusion: Fusion) -> None:
        self._index, self._query = index, query
        self._small_talk = not query.substance or bool(closeness and closeness.small_talk)
        self._groups = np.array(index.groups)
        self._rivals = {group: np.count_nonzero(self._groups == group) for group in (LESSON, OTHER)}
        size = len(self._groups)

        words, self._by_stretch = index.words.scores(query.weights, size)
        self._cosines = None
        if closeness:
            self._cosines = np.full(size, -np.inf)
            self._cosines[: len(closeness.cosines)] = closeness.cosines
        self._entities = np.zeros(size)
        for memory_id, score in index.entities.match(query.text, query.code).items():
            self._entities[index.rows.of(memory_id)] = score
        self._votes = fusion.votes(
            words, self._cosines, self._entities, index.conversations.lend(words, fusion)
        )

        times, paces = np.array(index.times), np.array(index.paces)
        fading, self._freshness = np.flatnonzero(paces), np.ones(size)
        self._freshness[fading] = freshness((time.time() - times[fading]) * paces[fading])
        self._scores = sum(self._votes) * self._freshness
        self._order = self._scores + times * _NEWER_WINS_TIES
        foreign = not reads_as_english(query.text, query.terms)
        self._judge = Judge(query.terms, index.words.bm25, foreign=foreign)
        self._error_judges = [Judge(line, index.words.bm25) for line in query.errors]

    def best(
        self, limit: int, admits: Callable[[Memory], bool], *, lessons_only: bool = False
    ) -> list[Found]:
        """Whatever matches nothing comes last, newest first, with a score of 0."""
        rows = self._ranked(self._groups == LESSON if lessons_only else self._groups != GONE)
        return list(
            map(self._found, islice((row for row in rows if admits(self._index.memories[row])), limit))
        )

    def relevant(self, *, lessons: bool, favoured: Collection[str] = ()) -> list[Found]:
        """What may be volunteered, surest first. The `favoured` need less evidence."""
        if self._small_talk:
            return []
        group, misses = LESSON if lessons else OTHER, 0
        rows = (row for row in map(self._index.rows.find, favoured) if row is not None)
        judged = {row: self._found(row, _FAVOUR) for row in rows if self._groups[row] == group}
        for row in islice(self._ranked(self._groups == group), _MAX_JUDGED):
            judged[row] = found = judged.get(row) or self._found(row)
            misses = 0 if found.relevance >= RELEVANT else misses + 1
            if misses == _PATIENCE:
                break
        surest = sorted(judged.values(), key=lambda each: -each.relevance)
        bar = max(RELEVANT, _SHARE_OF_BEST * surest[0].relevance) if surest else 1
        passed = {
            each.memory.id: each
            for each in surest
            if each.relevance >= (RELEVANT if each.memory.id in favoured else bar)
        }
        return [passed[memory.id] for memory in without_copies([each.memory for each in passed.values()])]

    def evidence(self, row: int) -> Evidence:
        held = self._index.words.best_terms(row, self._by_stretch)
        return self._judge.evidence(held, self._cosine(row), self._rivals[self._groups[row]])

    def _cosine(self, row: int) -> float | None:
        return None if self._cosines is None or self._cosines[row] == -np.inf else float(self._cosines[row])

    def _ranked(self, wanted: NDArray[np.bool_]) -> Iterator[int]:
        rows = np.flatnonzero(wanted)
        order = self._order[rows]
        first = rows[best_first(order, _MAX_JUDGED)].tolist()
        yield from first
        if len(rows) > len(first):  # seldom needed
            seen = set(first)
            yield from (row for row in rows[best_first(order, len(rows))].tolist() if row not in seen)

    def _found(self, row: int, head_start: float = 0.0) -> Found:
        memory, votes = self._index.memories[row], [float(each[row]) for each in self._votes]
        total, held = sum(votes), self._index.words.best_terms(row, self._by_stretch)
        evidence = self.evidence(row)
        weights = BY_WORDS if self._cosine(row) is None else WITH_MODEL
        relevance, judge = probability(evidence, weights, head_start), self._judge
        for other in self._error_judges:
            in_error = other.evidence(held, None, self._rivals[self._groups[row]])
            by_error = probability(in_error, BY_WORDS, head_start + _ERROR_HANDICAP)
            if by_error > relevance and len(other.shared(held)[0]) > 1:
                relevance, judge = by_error, other
        names_its_code = bool(self._query.code & anchored_code(memory))
        relevance = max(relevance, _NAMES_ITS_CODE * names_its_code) * float(self._freshness[row])
        words, topics = judge.shared(held)
        reasons = Reasons(
            words=words,
            topics=topics,
            cosine=evidence.cosine,
            names_its_code=names_its_code,
            in_error=judge is not self._judge,
            favoured=head_start > 0,
            linked=bool(self._entities[row]),
            beside_a_match=votes[-1] > 0 and not self._entities[row],
            faded=1 - float(self._freshness[row]),
        )
        signals = {signal: vote / (total or 1) for signal, vote in zip(SIGNALS, votes, strict=True)}
        return Found(memory, float(self._scores[row]), signals, relevance if total else 0.0, reasons)
