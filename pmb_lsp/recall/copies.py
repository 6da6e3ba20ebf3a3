"""Keeps copies of one rule from taking the place of other rules."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from pmb_lsp.domain.memory import Memory
from pmb_lsp.recall.entities import named_code
from pmb_lsp.recall.words import stem

_ALIKE = 0.6
# Two or three texts that differ in a word may well disagree. More than that are one rule, said again.
_CROWD = 4
_NOT = "¬"

_TOKEN = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|\d+(?:[.,]\d+)*|[^\W\d]+(?:['’]t)?|[<>=!]=|[<>]")
_FILLER = frozenset(
    "a an the please always ever do is are be must should note remember reminder important rule".split()  # noqa: SIM905
)
_NEGATION = re.compile(
    r"not?|never|cannot|avoid|without|dont|\w+n['’]t|nicht|nie(?:mals)?|kein\w*|ohne|nunca|sin|não|sem|ne|pas"
    r"|jamais|sans|non|mai|niet|nooit|не|нет|нельзя|никогда|без|لا|[不别勿禁没]"
)
_QUANTITY = re.compile(
    r"\d.*|[<>=!]+|zero|one|two|three|four|five|six|seven|eight|nine|ten|once|twice|before|after|least|most"
)


class _Essence(NamedTuple):
    words: tuple[str, ...]
    distinct: frozenset[str]
    decisive: tuple[object, ...]  # numbers, negations and names: two texts that differ here both stand


class Families:
    """Each memory joins the first family whose first member it resembles."""

    def __init__(self, memories: Iterable[Memory] = ()) -> None:
        self.all: list[list[Memory]] = []
        self._founders: list[_Essence] = []
        for memory in memories:
            self.add(memory)

    def add(self, memory: Memory) -> None:
        own = _essence(memory.content)
        for founder, members in zip(self._founders, self.all, strict=True):
            if _are_alike(founder, own):
                members.append(memory)
                return
        self._founders.append(own)
        self.all.append([memory])


def without_copies(memories: list[Memory]) -> list[Memory]:
    """In the order given, but one that resembles an earlier one goes last, and a copy is left out."""
    firsts, variants = [], []
    for first, *rest in Families(memories).all:
        firsts.append(first)
        kept = [_essence(first.content)]
        for memory in rest:
            own = _essence(memory.content)
            if not any(_is_copy(own, other, crowded=1 + len(rest) >= _CROWD) for other in kept):
                kept.append(own)
                variants.append(memory)
    return firsts + variants


@lru_cache(maxsize=1024)
def _essence(text: str) -> _Essence:
    tokens = [token for token in _TOKEN.findall(text.casefold()) if token not in _FILLER]
    words = tuple(_NOT if _NEGATION.fullmatch(token) else stem(token) for token in tokens)
    marks = [token for token in tokens if _QUANTITY.fullmatch(token)]
    denied = [after for word, after in zip(words, (*words[1:], ""), strict=False) if word == _NOT]
    return _Essence(words, frozenset(words), (marks, denied, named_code(text)))


def _are_alike(one: _Essence, other: _Essence) -> bool:
    shared = len(one.distinct & other.distinct)
    return shared >= _ALIKE * max(len(one.distinct), len(other.distinct), 1)


def _is_copy(one: _Essence, other: _Essence, *, crowded: bool) -> bool:
    if one.decisive != other.decisive:
        return False
    if not crowded:
        return one.words == other.words
    shared = one.distinct & other.distinct
    return [word for word in one.words if word in shared] == [word for word in other.words if word in shared]
