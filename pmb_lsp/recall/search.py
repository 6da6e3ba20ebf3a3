"""Ranks memories for a query, judges whether each is really about it, and reranks the best."""

import math
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from pmb_lsp.domain.memory import Memory
from pmb_lsp.recall.confidence import BY_WORDS, RELEVANT, Features, Judge, chance_of, probability, weights_for
from pmb_lsp.recall.copies import Families
from pmb_lsp.recall.entities import anchored_code
from pmb_lsp.recall.fusion import SIGNALS, Fusion
from pmb_lsp.recall.index import LESSON, OTHER, SearchIndex, Selection
from pmb_lsp.recall.query import Query
from pmb_lsp.recall.reasons import Reasons
from pmb_lsp.recall.scores import RowScores
from pmb_lsp.recall.vocabulary import reads_as_english, telling
from pmb_lsp.recall.words import is_english
from pmb_lsp.vectors.meaning import Closeness
from pmb_lsp.vectors.passages import passages, phrases_of
from pmb_lsp.vectors.reranker import CrossEncoder

_FAVOUR, _HANDICAP = 2.0, -0.5  # in log-odds
_NAMED = 0.7  # the query names its code, or asks for nothing but its time
# The search for what to volunteer ends at some misses in a row, or after a batch with enough unlike memories.
_PATIENCE, _BATCH, _ENOUGH = 8, 10, 6
_MAX_JUDGED = {LESSON: 120, OTHER: 30}  # only rules have dozens of copies
# Beside a sure lesson, a doubtful one is mostly noise.
_SHARE_OF_BEST = 0.4
_MOST = 0.5
_SURE_COSINE = 0.45
_IS_WORD = re.compile(r"\D{2,20}").fullmatch
_ALL = Selection()

RERANK_DEPTH = 20
_SHARE = 0.25  # of the new score; the rest is the old one, which knows dates and conversations
_TEMPERATURE = 6.0
_MAX_PIECES_PER_WORD = 1.5
_WHOLE_WORDS = 1.2
_SAMPLE = 5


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
    """The index must not change while this is in use."""

    def __init__(
        self,
        index: SearchIndex,
        query: Query,
        closeness: Closeness | None,
        fusion: Fusion,
        selection: Selection = _ALL,
    ) -> None:
        self._index, self._query, self._keys = index, query, selection.keys
        self.is_small_talk = not query.substance or bool(closeness and closeness.small_talk)
        self._weights = weights_for(closeness.model) if closeness else BY_WORDS
        self._scored = RowScores(index, query, closeness, fusion, selection.hidden)
        self._rivals = {each: int(np.count_nonzero(self._scored.groups == each)) for each in (LESSON, OTHER)}
        foreign = not reads_as_english(query.text, query.terms)
        self._judge = Judge(query.terms, index.words.bm25, foreign=foreign)
        self._error_judges = [Judge(line, index.words.bm25) for line in query.errors]

    def best(
        self, limit: int, admits: Callable[[Memory], bool], *, lessons_only: bool = False
    ) -> Iterator[Found]:
        """Whatever matches nothing comes last, newest first, with a score of 0."""
        rows = self._scored.ranked(LESSON if lessons_only else None)
        return map(self._found, islice((row for row in rows if admits(self._index.memories[row])), limit))

    def ranked(self, limit: int) -> list[Memory]:
        return [self._index.memories[row] for row in islice(self._scored.ranked(), limit)]

    def teaching(self) -> tuple[Memory, list[str]] | None:
        """The memory that the model is sure was meant, and the query's stems that no memory has."""
        is_short = self._query.gist == self._query.text
        if self._scored.cosines is None or self.is_small_talk or not (is_short and self._index.memories):
            return None
        row, holders = int(self._scored.scores.argmax()), self._index.words.bm25.holders
        if (self._scored.cosine(row) or 0) < _SURE_COSINE:
            return None
        # Nothing with a digit is kept: it is an id or a secret sooner than a word.
        stems = [t for t in dict.fromkeys(self._query.terms) if telling(t) and _IS_WORD(t) and not holders(t)]
        return self._index.memories[row], stems

    def relevant(self, *, lessons: bool, favoured: Collection[str] = ()) -> list[Found]:
        """What may be volunteered, surest first and with any copies. The `favoured` need less evidence."""
        if self.is_small_talk:
            return []
        group, misses = LESSON if lessons else OTHER, 0
        keys = (self._keys.get(each, each) for each in favoured)
        rows = (row for row in map(self._index.rows.find, keys) if row is not None)
        judged = {row: self._found(row, _FAVOUR) for row in rows if self._scored.groups[row] == group}
        families = Families(each.memory for each in judged.values())
        for number, row in enumerate(islice(self._scored.ranked(group), _MAX_JUDGED[group]), 1):
            if row not in judged:
                judged[row] = self._found(row)
                families.add(judged[row].memory)
            misses = 0 if judged[row].relevance >= RELEVANT else misses + 1
            if misses == _PATIENCE or (number % _BATCH == 0 and len(families.all) >= _ENOUGH):
                break
        surest = sorted(judged.values(), key=lambda each: -each.relevance)
        bar = max(RELEVANT, _SHARE_OF_BEST * surest[0].relevance) if surest else 1
        bars = dict.fromkeys(favoured, RELEVANT)
        return [each for each in surest if each.relevance >= bars.get(each.memory.id, bar)]

    def features(self, row: int) -> tuple[Features, Features | None]:
        """Of the memory's text, and of its text and phrases together if it has any."""
        scored, rivals = self._scored, self._rivals[self._index.groups[row]]
        text = self._judge.features(scored.terms(row), scored.text_cosine(row), rivals)
        if not (phrases := phrases_of(self._index.memories[row])):
            return text, None
        return text, self._judge.features(self._all_terms(row), scored.cosine(row), rivals, phrases)

    def _all_terms(self, row: int) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self._scored.terms(row), *self._index.words.phrase_terms_of(row))))

    def _found(self, row: int, head_start: float = 0.0) -> Found:
        memory, votes = self._index.memories[row], [float(each[row]) for each in self._scored.votes]
        total, cosine, fresh = sum(votes), self._scored.cosine(row), float(self._scored.freshness[row])
        in_period = bool(self._scored.in_period[row])
        is_timely = in_period and not memory.is_lesson
        weights = BY_WORDS if cosine is None else self._weights
        relevance = chance_of(*self.features(row), weights, head_start + _FAVOUR * is_timely)
        (words, topics), source = self._judge.shared(self._all_terms(row)), "query"
        for name, judge, held, least in self._weaker_matches(row):
            if len(shared := judge.shared(held)[0]) >= least:
                weaker = judge.features(held, None, self._rivals[self._index.groups[row]])
                if (chance := probability(weaker, BY_WORDS.text, head_start + _HANDICAP)) > relevance:
                    relevance, words, source = chance, shared, name
        names_its_code = bool(self._query.code & anchored_code(memory))
        is_named = names_its_code or (is_timely and self._query.asks_only_when)
        reasons = Reasons(
            words=words,
            source=source,
            topics=topics,
            cosine=cosine or 0,
            by_a_phrase=self._scored.is_closest_by_a_phrase(row),
            phrase_words={*self._index.words.phrase_terms_of(row)} - {*self._scored.terms(row)},
            names_its_code=names_its_code,
            in_period=in_period,
            favoured=head_start > 0,
            linked=bool(self._scored.entities[row]),
            beside_a_match=votes[-1] > 0 and not self._scored.entities[row],
            faded=1 - fresh,
        )
        signals = {signal: vote / (total or 1) for signal, vote in zip(SIGNALS, votes, strict=True)}
        relevance = max(relevance, _NAMED * is_named) * fresh if total else 0.0
        score, stretch = float(self._scored.scores[row]), self._scored.stretch(row)
        return Found(memory, score, signals, relevance, reasons, stretch)

    def _weaker_matches(self, row: int) -> Iterator[tuple[str, Judge, tuple[str, ...], float]]:
        """Each with its source, its judge, the memory's terms, and how many must be shared."""
        for judge in self._error_judges:
            yield "error", judge, self._scored.terms(row), 2
            # Any error shares "fails" or "connection" with some symptom, so it must hold most of one.
            if any(judge.share_of(each) > _MOST for each in phrases_of(self._index.memories[row])):
                yield "error", judge, self._index.words.phrase_terms_of(row), 2
        if self._scored.cosines is None and (learned := self._index.learned.terms_of(row)):
            judge = Judge(self._query.terms, self._index.learned.bm25)
            yield "learned", judge, learned, max(2, self._query.substance / 2)


def reranked(query: Query, found: list[Found], model: CrossEncoder) -> list[Found] | None:
    """Reorders the best results with a cross-encoder. None if it does not know their language."""
    head = [each for each in found[:RERANK_DEPTH] if each.score]
    texts = [
        " ".join([*passages(each.memory.content)[each.stretch :][:2], *phrases_of(each.memory)])
        for each in head
    ]
    if not (texts and _knows(model, query.text, texts)):
        return None
    chances = [1 / (1 + math.exp(-odds / _TEMPERATURE)) for odds in model.scores(query.gist, texts)]
    chances += [0] * (len(found) - len(head))
    rescored = [
        replace(each, score=(1 - _SHARE) * each.score + _SHARE * chance)
        for each, chance in zip(found, chances, strict=True)
    ]
    return sorted(rescored, key=lambda each: -each.score)


def _knows(model: CrossEncoder, query: str, texts: list[str]) -> bool:
    # Keywords have no small words to give their language away, so the model must know nearly all of them.
    if not is_english(query) and model.pieces_per_word(query.lower()) > _WHOLE_WORDS:
        return False
    samples = (query, texts[0], " ".join(texts[:_SAMPLE]))
    return all(model.pieces_per_word(text) <= _MAX_PIECES_PER_WORD for text in samples)
