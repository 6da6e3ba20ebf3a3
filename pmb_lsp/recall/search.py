"""Ranks memories for a query, and judges whether each is really about it."""

import re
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
from pmb_lsp.recall.vocabulary import reads_as_english, telling
from pmb_lsp.vectors.meaning import Closeness

__all__ = ["MAX_QUERY_LENGTH", "Found", "Search"]

# In log-odds.
_FAVOUR = 2.0
_HANDICAP = -0.5
_NAMES_ITS_CODE = 0.7
# The search for what to volunteer ends after this many misses in a row, or this many memories.
_PATIENCE, _MAX_JUDGED = 8, 128
# Beside a sure lesson, a doubtful one is mostly noise.
_SHARE_OF_BEST = 0.4
_NEWER_WINS_TIES = 1e-18
_SURE_COSINE = 0.45
_LEARNED_SHARE = 0.7
_IS_WORD = re.compile(r"\D{2,20}").fullmatch


@dataclass(frozen=True, slots=True)
class Found:
    memory: Memory
    score: float
    signals: dict[str, float]  # each signal's share of the score
    relevance: float  # the chance that it is about the query; unlike the score, comparable between queries
    reasons: Reasons
    stretch: int  # the first of the two passages whose words match best

    @property
    def why(self) -> str:
        return self.reasons.in_words(self.memory)


class Search:
    """One query's scores. Make it and use it while the index is held still."""

    def __init__(self, index: SearchIndex, query: Query, closeness: Closeness | None, fusion: Fusion) -> None:
        self._index, self._query = index, query
        self._small_talk = not query.substance or bool(closeness and closeness.small_talk)
        self._groups = np.array(index.groups)
        self._rivals = {group: int(np.count_nonzero(self._groups == group)) for group in (LESSON, OTHER)}
        size = len(self._groups)

        words, self._by_stretch = index.words.scores(query.weights, size)
        self._cosines = None
        if closeness:
            self._cosines = np.full(size, -np.inf)
            self._cosines[: len(closeness.cosines)] = closeness.cosines
        else:
            words += _LEARNED_SHARE * index.learned.scores(query.weights, size)[0]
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
    ) -> Iterator[Found]:
        """Whatever matches nothing comes last, newest first, with a score of 0."""
        rows = self._ranked(self._groups == LESSON if lessons_only else self._groups != GONE)
        return map(self._found, islice((row for row in rows if admits(self._index.memories[row])), limit))

    def ranked(self, limit: int) -> list[Memory]:
        return [self._index.memories[row] for row in islice(self._ranked(self._groups != GONE), limit)]

    def teaching(self) -> tuple[Memory, list[str]] | None:
        """The memory that the model is sure was meant, and the query's stems that no memory has."""
        if self._cosines is None or self._small_talk or self._query.gist != self._query.text:
            return None
        row, holders = int(self._scores.argmax()), self._index.words.bm25.holders
        if self._groups[row] == GONE or self._cosines[row] < _SURE_COSINE:
            return None
        # Nothing with a digit is kept: it is an id or a secret sooner than a word.
        stems = [t for t in dict.fromkeys(self._query.terms) if telling(t) and _IS_WORD(t) and not holders(t)]
        return self._index.memories[row], stems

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
        return self._judge.evidence(self._held(row), self._cosine(row), self._rivals[self._groups[row]])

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

    def _held(self, row: int) -> tuple[str, ...]:
        return self._index.words.terms_of(row, self._index.words.best_stretch(row, self._by_stretch))

    def _found(self, row: int, head_start: float = 0.0) -> Found:
        memory, votes = self._index.memories[row], [float(each[row]) for each in self._votes]
        total, evidence, fresh = sum(votes), self.evidence(row), float(self._freshness[row])
        relevance = probability(evidence, BY_WORDS if self._cosine(row) is None else WITH_MODEL, head_start)
        (words, topics), source = self._judge.shared(self._held(row)), "query"
        for name, judge, held, least in self._side_doors(row):
            if len(shared := judge.shared(held)[0]) >= least:
                weaker = judge.evidence(held, None, self._rivals[self._groups[row]])
                if (chance := probability(weaker, BY_WORDS, head_start + _HANDICAP)) > relevance:
                    relevance, words, source = chance, shared, name
        names_its_code = bool(self._query.code & anchored_code(memory))
        reasons = Reasons(
            words=words,
            source=source,
            topics=topics,
            cosine=evidence.cosine,
            names_its_code=names_its_code,
            favoured=head_start > 0,
            linked=bool(self._entities[row]),
            beside_a_match=votes[-1] > 0 and not self._entities[row],
            faded=1 - fresh,
        )
        return Found(
            memory=memory,
            score=float(self._scores[row]),
            signals={signal: vote / (total or 1) for signal, vote in zip(SIGNALS, votes, strict=True)},
            relevance=max(relevance, _NAMES_ITS_CODE * names_its_code) * fresh if total else 0.0,
            reasons=reasons,
            stretch=self._index.words.best_stretch(row, self._by_stretch),
        )

    def _side_doors(self, row: int) -> Iterator[tuple[str, Judge, tuple[str, ...], float]]:
        """Weaker ways to match: each with its judge, the memory's terms, and how many must be shared."""
        for judge in self._error_judges:
            yield "error", judge, self._held(row), 2
        if self._cosines is None and (learned := self._index.learned.terms_of(row)):
            judge = Judge(self._query.terms, self._index.learned.bm25)
            yield "learned", judge, learned, max(2, self._query.substance / 2)
