"""Whether two texts differ, and in what."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import takewhile
from typing import Literal, NamedTuple

from pmb_lsp.domain.text import headline
from pmb_lsp.recall.differences.lexicon import Lexicon, lexicon_for
from pmb_lsp.recall.differences.paraphrases import say_the_same, without_use
from pmb_lsp.recall.differences.parser import Parse, Word, parse
from pmb_lsp.recall.differences.tokens import Token, joined, tokens

Kind = Literal["negation", "number", "antonym", "identifier", "order", "term", "wording"]

_CONTRASTS = [
    *(("past", other) for other in ("present", "future", "duty", "always")),
    *(("any", other) for other in ("all", "every")),
    ("present", "future"),
    ("ours", "theirs"),
]
_OPPOSING_PREFIXES = ("un", "in", "im", "ir", "il", "dis", "de", "dé", "des", "non", "anti", "a", "не", "nie")
_DECISIVE: dict[str, Kind] = {"not": "negation", "number": "number", "name": "identifier"}
_IN_WORDS = {
    "negation": "a negation",
    "number": "a number",
    "antonym": "opposite words",
    "identifier": "a name",
    "order": "word order",
    "term": "one term",
}
_SPOT = 2  # words of each text, at most, in a difference that is at one spot
_LONGEST_MATCHED = 300
_QUOTED = 40

_tokens = lru_cache(maxsize=256)(tokens)


class Difference(NamedTuple):
    kind: Kind
    one: str = ""  # the words that only the first text has
    other: str = ""
    is_alone: bool = False  # the texts agree in all else

    def __str__(self) -> str:
        quoted = " / ".join(f'"{headline(each, _QUOTED)}"' for each in (self.one, self.other) if each)
        return f"they differ in {_IN_WORDS.get(self.kind, self.kind)}" + (f": {quoted}" if quoted else "")


class _Outline(NamedTuple):
    lexicon: Lexicon
    words: list[Word]
    decisive: list[frozenset[str]]  # the senses of the words that a variant must keep


@lru_cache(maxsize=1024)
def difference(one: str, other: str) -> Difference | None:
    """None only if one text plainly restates the other."""
    first, second = _tokens(one), _tokens(other)
    lexicon = lexicon_for([*first, *second])
    a, b = _parse(one, lexicon), _parse(other, lexicon)
    if not (a.words and b.words):
        return None if first == second else Difference("wording")
    if not say_the_same(a.words, b.words, lexicon):
        return _named_difference(without_use(a.words), without_use(b.words), lexicon)
    if _has_small_words_exchanged(first, second, lexicon):
        return Difference("order", is_alone=True)
    own, others = a.marks - b.marks, b.marks - a.marks
    if any((x in own and y in others) or (y in own and x in others) for x, y in _CONTRASTS):
        return Difference("term", is_alone=True)
    return None


@lru_cache(maxsize=1024)
def is_restatement(one: str, other: str) -> bool:
    """Quicker than `difference`, which also works out what differs."""
    lexicon = lexicon_for([*_tokens(one), *_tokens(other)])
    a, b = _parse(one, lexicon).words, _parse(other, lexicon).words
    if a and b and not say_the_same(a, b, lexicon):
        return False
    return difference(one, other) is None


def is_variant(one: str, other: str) -> bool:
    """Looser than a restatement: ordinary words may differ, but no negation, number, name or word order."""
    first, second = _outline(one), _outline(other)
    if first.decisive != second.decisive:
        return False
    own, others = unmatched(first.words, second.words)
    if any(are_opposite(a, b, first.lexicon) for a in own for b in others):
        return False
    a, b = _without(own, first.words), _without(others, second.words)
    return len(a) == len(b) and all(map(Word.means, a, b))


@lru_cache(maxsize=1024)
def _outline(text: str) -> _Outline:
    lexicon = lexicon_for(_tokens(text))
    words = _parse(text, lexicon).words
    # What a "not" denies is decisive too, and so is what qualifies a number, as "at most" does.
    kinds = ["", *(word.kind for word in words), ""]
    decisive = [
        word.senses
        for word, before, after in zip(words, kinds, kinds[2:], strict=False)
        if word.kind in _DECISIVE or word.kind == "opener" or before == "not" or after == "number"
    ]
    return _Outline(lexicon, words, decisive)


def _without(unwanted: list[Word], words: list[Word]) -> list[Word]:
    ids = set(map(id, unwanted))
    return [word for word in words if id(word) not in ids]


@lru_cache(maxsize=256)
def _parse(text: str, lexicon: Lexicon) -> Parse:
    return parse(_tokens(text), lexicon)


def _has_small_words_exchanged(one: list[Token], other: list[Token], lexicon: Lexicon) -> bool:
    """As in "der A ruft den B" and "den A ruft der B", where articles say who acts."""
    a, b = ([token.text.lower() for token in each if token.kind == "word"] for each in (one, other))
    changed = {(x, y) for x, y in zip(a, b, strict=False) if x != y}
    are_fillers = all(lexicon.roles.get((x,)) == ("filler", "") and (y, x) in changed for x, y in changed)
    return bool(changed) and are_fillers and sorted(a) == sorted(b)


def _named_difference(one: list[Word], other: list[Word], lexicon: Lexicon) -> Difference:
    own, others = unmatched(one, other)
    shared = len(one) - len(own)
    is_alone = max(len(own), len(others)) <= min(_SPOT, shared)
    if not own and not others:
        links = [(a.link, b.link) for a, b in zip(one, other, strict=True) if a.link != b.link]
        if links and all(map(Word.means, one, other)):
            return Difference("term", *links[0], is_alone=True)
        return Difference("order", is_alone=True)
    if opposites := next(((a, b) for a in own for b in others if are_opposite(a, b, lexicon)), None):
        return Difference("antonym", opposites[0].text, opposites[1].text, is_alone)
    for word_kind, kind in _DECISIVE.items():
        a, b = ([word for word in each if word.kind == word_kind] for each in (own, others))
        if a or b:
            return Difference(kind, _quote(a), _quote(b), is_alone)
    return Difference("term" if is_alone else "wording", _quote(own), _quote(others), is_alone)


def unmatched(one: list[Word], other: list[Word]) -> tuple[list[Word], list[Word]]:
    """The words that each has and the other lacks; of long texts, those near the first difference."""
    start = sum(takewhile(bool, map(Word.means, one, other)))
    own, others = [], other[start : start + _LONGEST_MATCHED]
    for word in one[start : start + _LONGEST_MATCHED]:
        if (match := next((at for at, each in enumerate(others) if word.means(each)), None)) is None:
            own.append(word)
        else:
            del others[match]
    return own, others


def are_opposite(one: Word, other: Word, lexicon: Lexicon) -> bool:
    return any(
        _is_prefixed(a.text.lower(), b.text.lower())
        or any(not b.senses.isdisjoint(lexicon.opposites.get(sense, ())) for sense in a.senses)
        for a, b in ((one, other), (other, one))
    )


def _is_prefixed(root: str, word: str) -> bool:
    return len(root) > 3 and word.endswith(root) and word[: -len(root)] in _OPPOSING_PREFIXES


def _quote(words: Sequence[Word]) -> str:
    return joined(word.text for word in words)
