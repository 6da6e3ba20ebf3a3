"""Keeps copies of one rule from crowding out other rules.

Shared words only group the lookalikes, cheaply. The comparer decides which of those are copies.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from pmb_lsp.domain.memory import Memory
from pmb_lsp.recall.differences.comparer import is_restatement, is_variant
from pmb_lsp.recall.vocabulary import telling
from pmb_lsp.recall.words import search_terms

_ALIKE = 0.6
# With a synonym or two, a rule of so few telling words shares only half of them with its restatement.
_SHORT = 4
# Two or three texts that differ in a word may well disagree. More than that are one rule, said again.
_CROWD = 4


class Families:
    """Each memory joins the first family whose first member it resembles."""

    def __init__(self, memories: Iterable[Memory] = ()) -> None:
        self.all: list[list[Memory]] = []
        for memory in memories:
            self.add(memory)

    def add(self, memory: Memory) -> None:
        own = _telling_terms(memory.content)
        for members in self.all:
            first = _telling_terms(members[0].content)
            shared, size = len(own & first), max(len(own), len(first), 1)
            is_in_doubt = size <= _SHORT and 2 * shared >= size
            if shared >= _ALIKE * size or (
                is_in_doubt and is_restatement(memory.content, members[0].content)
            ):
                members.append(memory)
                return
        self.all.append([memory])


def without_copies(memories: Iterable[Memory]) -> Iterator[Memory]:
    """In the order given, but one that resembles an earlier one goes last, and a copy is left out.

    Comparing is slow, so it is put off until more than the first of each family is wanted.
    """
    families = Families(memories).all
    yield from (family[0] for family in families)
    for family in families:
        is_copy, kept = is_variant if len(family) >= _CROWD else is_restatement, family[:1]
        for memory in family[1:]:
            if not any(is_copy(memory.content, other.content) for other in kept):
                kept.append(memory)
                yield memory


@lru_cache(maxsize=1024)
def _telling_terms(text: str) -> frozenset[str]:
    return frozenset(filter(telling, search_terms(text)))
