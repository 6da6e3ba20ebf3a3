"""One query's score for every memory, in arrays by row."""

import math
import time
from collections.abc import Collection, Iterator

import numpy as np

from pmb_lsp.recall.age import freshness
from pmb_lsp.recall.bm25 import Scores
from pmb_lsp.recall.fusion import Fusion, best_first
from pmb_lsp.recall.index import GONE, LESSON, SearchIndex
from pmb_lsp.recall.query import Query
from pmb_lsp.recall.vocabulary import telling
from pmb_lsp.vectors.matrix import Cosines
from pmb_lsp.vectors.meaning import Closeness

_LEARNED_SHARE = 0.7
# A log of work names the same files and words again and again, and would bury what was learned from it.
_ACTIVITY_SHARE = 0.4
_ONLY_A_PERIOD = 12.0  # as a BM25 score
_OTHER_TIMES_SHARE = 0.4  # "tests fail on Friday" may mean an old lesson that has those words
_NEWER_WINS_TIES = 1e-18
_SORTED_AT_FIRST = 128


class RowScores:
    def __init__(
        self,
        index: SearchIndex,
        query: Query,
        closeness: Closeness | None,
        fusion: Fusion,
        hidden: Collection[str],
    ) -> None:
        self._index = index
        self.groups = np.array(index.groups)
        size = len(self.groups)

        words, self._by_stretch = index.words.scores(query.weights, size)
        self.cosines, self._closeness = None, closeness
        if closeness:
            self.cosines = _joined(closeness.cosines, size)
        else:
            words += _LEARNED_SHARE * index.learned.scores(query.weights, size)[0]
        self.entities = np.zeros(size)
        for memory_id, score in index.entities.match(query.text, query.code).items():
            self.entities[index.rows.of(memory_id)] = score
        if rows := [row for row in map(index.rows.find, hidden) if row is not None]:
            self.groups[rows], words[rows], self.entities[rows] = GONE, 0, 0
            if self.cosines is not None:
                self.cosines[rows] = -np.inf
        context = index.conversations.lend(words, fusion)

        times, paces = np.array(index.times), np.array(index.paces)
        self.in_period = np.zeros(size, bool)
        if period := query.period:
            self.in_period = (period.start <= times) & (times < period.end) & (self.groups != GONE)
            words += self._period_scores(query)
        self.votes = fusion.votes(words, self.cosines, self.entities, context)
        # A prompt such as "run the tests today" still needs its older lessons.
        if query.asks_only_when and not query.is_prompt and self.in_period.any():
            kept = np.where(self.in_period, 1, _OTHER_TIMES_SHARE * (words > 0))
            self.votes = [each * kept for each in self.votes]

        fading, self.freshness = np.flatnonzero(paces), np.ones(size)
        self.freshness[fading] = freshness((time.time() - times[fading]) * paces[fading])
        self.scores = sum(self.votes) * self.freshness
        if not (period or index.has_date_among(query.terms)):
            self.scores[fading] *= _ACTIVITY_SHARE
        self._order = self.scores + times * _NEWER_WINS_TIES

    def ranked(self, group: int | None = None) -> Iterator[int]:
        """The rows of a group, or of all live memories. What matches nothing comes last, newest first."""
        rows = np.flatnonzero(self.groups != GONE if group is None else self.groups == group)
        order = self._order[rows]
        first = rows[best_first(order, _SORTED_AT_FIRST)].tolist()
        yield from first
        if len(rows) > len(first):  # seldom reached
            seen = set(first)
            yield from (row for row in rows[best_first(order, len(rows))].tolist() if row not in seen)

    def cosine(self, row: int) -> float | None:
        return None if self.cosines is None or self.cosines[row] == -np.inf else float(self.cosines[row])

    def text_cosine(self, row: int) -> float | None:
        """Without a lesson's phrases."""
        return (
            float(self._closeness.cosines.text[row])
            if self._closeness and self.cosine(row) is not None
            else None
        )

    def is_closest_by_a_phrase(self, row: int) -> bool:
        if self._closeness is None or row >= len((cosines := self._closeness.cosines).phrase):
            return False
        return bool(cosines.phrase[row] > cosines.text[row])

    def stretch(self, row: int) -> int:
        return self._index.words.best_stretch(row, self._by_stretch)

    def terms(self, row: int) -> tuple[str, ...]:
        """Those of the memory's best stretch."""
        return self._index.words.terms_of(row, self.stretch(row))

    def _period_scores(self, query: Query) -> Scores:
        """Beside a subject, a period counts as one more word. A lesson's date says less than an event's."""
        rarity = math.log((len(self.groups) + 1) / max(1, int(self.in_period.sum())))
        # In "summarize yesterday's progress", the other words are no subject that any memory has.
        has_subject = any(
            telling(term) == 1 and self._index.words.bm25.holders(term) for term in query.subject
        )
        worth = 1 + rarity if has_subject else _ONLY_A_PERIOD
        return np.asarray(self.in_period * np.where(self.groups == LESSON, worth / 4, worth))


def _joined(cosines: Cosines, size: int) -> Scores:
    """With phrases, half the best cosine among them and the text, and half the cosine with their mean."""
    joined = np.full(size, -np.inf)
    joined[: len(cosines.text)] = cosines.text
    rows = np.flatnonzero(np.isfinite(cosines.whole))
    joined[rows] = (np.maximum(joined[rows], cosines.phrase[rows]) + cosines.whole[rows]) / 2
    return joined
