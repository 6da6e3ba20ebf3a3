"""How likely it is that a memory is about what was asked. `python -m bench.gate --fit` fits the weights."""

import math
from collections.abc import Collection, Sequence
from functools import cache
from typing import NamedTuple

from pmb_lsp.recall.bm25 import Bm25Index
from pmb_lsp.recall.vocabulary import telling, topics_of

# Below this a memory is not volunteered: a loose match does an agent more harm than silence.
RELEVANT = 0.2
# Below this it is left out even for someone who asked for lessons.
PLAUSIBLE = 0.05

# A long text shares words with anything, so past this many telling ones each counts for less.
_SHORT_QUERY = 12
_USUAL_TERMS, _USUAL_RIVALS = 10, 36
# As if a small store held this many more memories, so that its rarities are not extreme.
_UNSEEN = 11


class Features(NamedTuple):
    cosine: float
    foreign_cosine: float  # again, if the query is not in English: sharing no word then says little
    words: float  # the words shared, by how telling and rare they are
    topic: float  # the rarest topic shared
    length: float  # of the memory
    rivals: float  # the more memories, the more chance matches
    constant: float = 1.0


BY_WORDS = Features(
    cosine=0, foreign_cosine=0, words=4.2, topic=2.8, length=-1.9, rivals=-0.55, constant=-4.8
)
# Those of the default model, which also stand in for a model that has none of its own.
_WITH_MODEL = Features(
    cosine=8.6, foreign_cosine=3.3, words=2.7, topic=2.4, length=-1.4, rivals=-0.45, constant=-6.9
)
_WITH_OTHER_MODELS = {
    "ibm-granite/granite-embedding-107m-multilingual": Features(
        cosine=14.2, foreign_cosine=3.1, words=2.0, topic=1.5, length=-1.8, rivals=-0.4, constant=-7.5
    )
}


def weights_for(model: str) -> Features:
    return _WITH_OTHER_MODELS.get(model, _WITH_MODEL)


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

    def features(self, held: Collection[str], cosine: float | None, rivals: int) -> Features:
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
            words=math.log1p(self._dilution * sum(self._telling[word] * rarity(word) for word in words)),
            topic=self._dilution * max(map(rarity, topics), default=0),
            length=math.log(max(len(own) / _USUAL_TERMS, 0.6)),
            rivals=math.log(max(rivals / _USUAL_RIVALS, 0.25)),
        )


def probability(features: Features, weights: Features, head_start: float = 0.0) -> float:
    odds = head_start + sum(each * weight for each, weight in zip(features, weights, strict=True))
    return 1 / (1 + math.exp(-odds))
