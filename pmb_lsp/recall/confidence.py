"""How likely it is that a memory is about what was asked. `python -m bench.gate --fit` fits the weights."""

import math
from collections.abc import Collection, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from pmb_lsp.recall.bm25 import Bm25Index
from pmb_lsp.recall.vocabulary import telling, topics_of
from pmb_lsp.recall.words import search_terms

# Below this a memory is not volunteered: a loose match does an agent more harm than silence.
RELEVANT = 0.2
# Below this it is left out even for someone who asked for lessons.
PLAUSIBLE = 0.05

# A long text shares words with anything, so past this many telling ones each counts for less.
_SHORT_QUERY = 12
_USUAL_TERMS, _USUAL_RIVALS = 10, 36
# As if a small store held this many more memories, so that its rarities are not extreme.
_UNSEEN = 11
# In log-odds. A clear match with a lesson's text stands, however far its phrases are from the query.
_TEXT_HANDICAP = -2.0


class Features(NamedTuple):
    cosine: float
    foreign_cosine: float  # again, if the query is not in English: sharing no word then says little
    words: float  # the words shared, by how telling and rare they are
    topic: float  # the rarest topic shared
    length: float  # of the memory
    rivals: float  # the more memories, the more chance matches
    phrase: float = 0.0  # how much of one of a lesson's phrases the query holds
    constant: float = 1.0


class Weights(NamedTuple):
    text: Features
    with_phrases: Features  # for a lesson's text and phrases taken together


# In the order of the features: cosine, foreign cosine, words, topic, length, rivals, phrase and constant.
BY_WORDS = Weights(
    text=Features(0, 0, 4.2, 2.8, -1.9, -0.55, 0, -4.8),
    with_phrases=Features(0, 0, 4.1, 1.07, -0.14, -0.55, 3.99, -6.07),
)
_GRANITE = Weights(
    text=Features(14.13, 3.08, 1.94, 1.55, -1.83, -0.38, 0, -7.53),
    with_phrases=Features(18.83, 3.71, 2.7, 0.5, -0.35, -0.38, 1.75, -11.33),
)
_MINILM = Weights(
    text=Features(8.6, 3.3, 2.7, 2.4, -1.4, -0.45, 0, -6.9),
    with_phrases=Features(10.32, 3.37, 3.51, 0.8, -0.49, -0.45, 1.81, -8.95),
)
_BY_MODEL = {
    "ibm-granite/granite-embedding-107m-multilingual": _GRANITE,
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": _MINILM,
}


def weights_for(model: str) -> Weights:
    """A model with none of its own gets those that lean least on the cosine."""
    return _BY_MODEL.get(model, _MINILM)


class Judge:
    """Weighs memories against one query."""

    def __init__(self, terms: Sequence[str], index: Bm25Index, *, foreign: bool = False) -> None:
        self._foreign = foreign
        self._holders = cache(index.holders)
        self._log_size = math.log(len(index) + _UNSEEN)
        self._telling = {term: worth for term in terms if (worth := telling(term))}
        self._topics = set(topics_of(terms))
        self._dilution = math.sqrt(_SHORT_QUERY / max(_SHORT_QUERY, sum(self._telling.values())))

    def shared(self, held: Collection[str]) -> tuple[list[str], list[str]]:
        """The words and the topics that the query has in common with a memory's terms."""
        return [t for t in held if t in self._telling], [t for t in held if t in self._topics]

    def features(
        self, held: Collection[str], cosine: float | None, rivals: int, phrases: Sequence[str] = ()
    ) -> Features:
        """With `phrases`, `held` has their terms too."""
        # Phrases are made of the words of tasks, and a long plan holds some of anybody's.
        dilution = self._dilution**2 if phrases else self._dilution
        words, topics = self.shared(held)
        own = [term for term in held if term[0] not in "#@"]
        # Fifty copies of a rule make all its words common, so rarity is judged beside its rarer words.
        copies = sorted(map(self._holders, own))[len(own) // 3] if own and (words or topics) else 1

        def rarity(term: str) -> float:
            holders = self._holders(term)
            return 1 - math.log(holders / copies) / self._log_size if holders > copies else 1

        return Features(
            cosine=cosine or 0,
            foreign_cosine=(cosine or 0) * self._foreign,
            words=math.log1p(dilution * sum(self._telling[word] * rarity(word) for word in words)),
            topic=dilution * max(map(rarity, topics), default=0),
            length=math.log(max(len(own) / _USUAL_TERMS, 0.6)),
            rivals=math.log(max(rivals / _USUAL_RIVALS, 0.25)),
            phrase=dilution * max(map(self.share_of, phrases), default=0),
        )

    def share_of(self, phrase: str) -> float:
        """How much of a phrase the query holds, from 0 to 1."""
        worths = _worths_in(phrase)
        return sum(worths[term] for term in worths if term in self._telling) / max(1, sum(worths.values()))


@lru_cache(maxsize=4096)
def _worths_in(phrase: str) -> dict[str, float]:
    return {term: telling(term) for term in search_terms(phrase)}


def chance_of(
    text: Features, with_phrases: Features | None, weights: Weights, head_start: float = 0.0
) -> float:
    if with_phrases is None:
        return probability(text, weights.text, head_start)
    by_text = probability(text, weights.text, head_start + _TEXT_HANDICAP)
    return max(by_text, probability(with_phrases, weights.with_phrases, head_start))


def probability(features: Features, weights: Features, head_start: float = 0.0) -> float:
    odds = head_start + sum(each * weight for each, weight in zip(features, weights, strict=True))
    return 1 / (1 + math.exp(-odds))
