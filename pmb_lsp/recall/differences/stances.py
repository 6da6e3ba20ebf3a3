"""What a sentence asks for and what it rules out, and whether two sentences cannot both be obeyed."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from pmb_lsp.recall.differences.comparer import are_opposite, unmatched
from pmb_lsp.recall.differences.lexicon import Lexicon, Rivals, lexicon_for
from pmb_lsp.recall.differences.paraphrases import say_the_same, without_use
from pmb_lsp.recall.differences.parser import Word, parse
from pmb_lsp.recall.differences.tokens import tokens

_CONTRASTING = ("instead of", "rather than", "in place of")
# Most opposites can both be asked for, as in "validate input" and "validate output". These cannot.
_EXCLUSIVE = frozenset(
    {"enable", "allow", "required", "absolute", "singular", "uppercase", "ascending", "include", "true"}
)


class Stance(NamedTuple):
    words: tuple[Word, ...]
    is_denied: bool
    lexicon: Lexicon

    def subjects(self) -> Iterator[frozenset[str]]:
        """For an index: stances that agree or clash have one in common, if at most one word is a synonym."""
        choice, varying = _choice_in(self), _exclusive_senses(self.lexicon)
        fixed = [word for word in self.words if word.kind != "number" and word.senses.isdisjoint(varying)]
        words = choice.rest if choice else fixed
        yield (stems := frozenset({min(choice.rivals.choices) if choice else "", *map(_stem, words)}))
        yield frozenset({"", *map(_stem, _without_purpose(self.words))})
        for word in words:
            yield from (stems - {_stem(word)} | {sense} for sense in word.senses if sense.startswith("="))


class _Choice(NamedTuple):
    rivals: Rivals
    chosen: str
    amount: list[Word]  # as in "4 spaces"
    rest: list[Word]


def stances_in(sentence: str) -> list[Stance]:
    """ "Use X instead of Y" has two. A sentence with several negations has none that is plain."""
    sentence = re.sub(r"(?i)(\b(?:prefer|favou?r) .*?) over ", r"\1 instead of ", sentence)
    found = tokens(re.sub(r"(?<=\d)-(?=[a-z])", " ", sentence))
    lexicon = lexicon_for(found)
    said = takewhile(lambda word: word.link != "because", without_use(parse(found, lexicon).words))
    words = [w for w in said if w.senses.isdisjoint({"=duty", "=all", *lexicon.lists["choosing"]})]
    nots = [at for at, word in enumerate(words) if word.kind == "not"]
    if len(nots) != 1:
        return [] if nots or not words else [_stance(words, False, lexicon)]
    before, denial, after = words[: nots[0]], words[nots[0]], words[nots[0] + 1 :]
    has_opener = any(word.kind == "opener" for word in before)
    is_fronted = has_opener or (before and before[0].link not in ("", "use"))
    if before and after and (denial.text.lower() in _CONTRASTING or (denial.opens_clause and not is_fronted)):
        return _contrast(before, after, lexicon)
    if not before + after or (has_opener and not denial.opens_clause):  # "if it is not set" denies nothing
        return []
    return [_stance([*before, *after], True, lexicon)]


def _contrast(before: list[Word], after: list[Word], lexicon: Lexicon) -> list[Stance]:
    """In "in tests use X instead of Y for Z", the words around X and Y belong to both."""
    start = max(at for at, word in enumerate(before) if word.link or not at)
    end = next(
        (at for at, word in enumerate(after) if at and (word.link or word.kind == "opener")), len(after)
    )
    denied = [*before[:start], replace(after[0], link=before[start].link), *after[1:]]
    return [_stance([*before, *after[end:]], False, lexicon), _stance(denied, True, lexicon)]


def _stance(words: Sequence[Word], is_denied: bool, lexicon: Lexicon) -> Stance:
    return Stance((replace(words[0], opens_clause=True), *words[1:]), is_denied, lexicon)


def clash(one: Stance, other: Stance) -> bool:
    if one.lexicon is not other.lexicon or (one.is_denied and other.is_denied):
        return False
    a, b = _choice_in(one), _choice_in(other)
    if a and b and a.rivals == b.rivals:
        return _choices_clash(a, b, one.is_denied or other.is_denied, one.lexicon)
    if one.is_denied or other.is_denied:
        denied, asked = (one, other) if one.is_denied else (other, one)
        versions = (asked.words, _without_purpose(asked.words))
        return any(say_the_same(denied.words, each, one.lexicon) for each in versions)
    own, others = unmatched([*one.words], [*other.words])
    if len(own) != 1 or len(others) != 1 or not _exclude_each_other(own[0], others[0], one):
        return False
    swapped = [replace(others[0], link=word.link) if word is own[0] else word for word in one.words]
    return say_the_same(swapped, other.words, one.lexicon)


def _without_purpose(words: Sequence[Word]) -> list[Word]:
    """ "Never use X" also rules out "use X for Y"."""
    return [*takewhile(lambda word: word.link != "for", words)] or [*words]


def _choices_clash(one: _Choice, other: _Choice, is_one_denied: bool, lexicon: Lexicon) -> bool:
    if (one.rest or other.rest) and not say_the_same(one.rest, other.rest, lexicon):
        return False
    is_same_amount = all(map(Word.means, one.amount, other.amount))
    return (one.chosen == other.chosen and is_same_amount) == is_one_denied


def _choice_in(stance: Stance) -> _Choice | None:
    forms = [stance.lexicon.forms(word.text.casefold()) for word in stance.words]
    for rivals in stance.lexicon.rivals:
        places = [at for at, each in enumerate(forms) if not each.isdisjoint(rivals.choices)]
        if len(places) == 1:
            at, words = places[0], stance.words
            amount = [word for word in words[:at][-1:] if word.kind == "number"]
            others = (w for w, each in zip(words, forms, strict=True) if each.isdisjoint(rivals.topic))
            rest = [word for word in others if word is not words[at] and word not in amount]
            return _Choice(rivals, min(forms[at] & rivals.choices), amount, rest)
    return None


def _exclude_each_other(one: Word, other: Word, stance: Stance) -> bool:
    if one.kind == other.kind == "number":  # two limits, and not two steps or ports
        limits = stance.lexicon.lists["limit"]
        return any(not limits.isdisjoint(word.text.lower().split()) for word in stance.words)
    return not _EXCLUSIVE.isdisjoint(one.senses | other.senses) and are_opposite(one, other, stance.lexicon)


def _exclusive_senses(lexicon: Lexicon) -> set[str]:
    return {each for sense in _EXCLUSIVE for each in (sense, *lexicon.opposites.get(sense, ()))}


def _stem(word: Word) -> str:
    return min(word.senses, key=lambda sense: (sense.startswith("="), len(sense), sense)).casefold()
