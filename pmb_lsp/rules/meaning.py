"""Whether a rule still means what it did, after an edit of its words or headings. In doubt it does not."""

import re
from functools import lru_cache
from itertools import takewhile

from pmb_lsp.exchange.records import SEPARATOR
from pmb_lsp.recall.differences.comparer import is_restatement
from pmb_lsp.recall.differences.lexicon import lexicon_for
from pmb_lsp.recall.differences.parser import parse
from pmb_lsp.recall.differences.tokens import tokens

_MARKUP = re.compile(r"(`[^`]*`)|(?<![\w/*.])(\*\*?|__?)(?=[^\s*_./])(.+?)(?<=[^\s/])\2(?![\w/*])")
_PLAIN_WORD = re.compile(r"`[^`]*`|(?<![\w./-])([A-Za-z][a-z]{2,})(?![\w/-]|\.\w)")
_TOPIC = re.compile(r"[A-Za-z&/, -]+")
_NUMBERING = re.compile(r"^\d+(?:\.\d+)*[.)]? ")
_LONGEST_TOPIC = 4  # words
# Headings that pass judgement on their items with no word of negation.
_VERDICT = re.compile(
    r"\b(?:anti|avoid|bad|ban|blacklist|deny|deprecat|disallow|discourag|dont|except|forbid|gotcha|ignor|incorrect"
    r"|legacy|mistake|obsolete|off|old|optional|outdated|pitfall|prohibit|reject|remov|smell|tabu|taboo|verbot|wrong)",
    re.IGNORECASE,
)


@lru_cache(maxsize=20_000)  # a pair is judged when it is aligned, and again when its lesson is revised
def words_hold(old: str, new: str) -> bool:
    """They differ only by markup, punctuation, typos, or what the comparer knows to be harmless."""
    old, new = _without_emphasis(old), _without_emphasis(new)
    respelled = _with_spelling_of(new, old)
    return (
        _spelling(respelled) == _spelling(new) or is_restatement(old, new) or is_restatement(respelled, new)
    )


def heading_holds(old: str, new: str) -> bool:
    """The headings that only one has are mere topics, such as "Testing"."""
    before, after = (set(filter(None, each.split(SEPARATOR))) for each in (old, new))
    return all(map(_is_topic, before ^ after)) or words_hold(old, new)


def _is_topic(heading: str) -> bool:
    heading = _NUMBERING.sub("", heading).lower()
    if not _TOPIC.fullmatch(heading) or len(heading.split()) > _LONGEST_TOPIC or _VERDICT.search(heading):
        return False
    found = tokens(heading)
    words = parse(found, lexicon_for(found)).words
    # "In tests" and "Before a release" limit their items.
    is_limiting = bool(words) and bool(words[0].link)
    return not (is_limiting or any(word.kind in ("not", "opener", "number") for word in words))


def _without_emphasis(text: str) -> str:
    return _MARKUP.sub(lambda match: match[1] or match[3], text)


@lru_cache(maxsize=256)  # a line is compared with each of its neighbours
def _spelling(text: str) -> tuple[str, ...]:
    found = (each for each in tokens(text) if each.kind in ("word", "literal"))
    return tuple(each.text.casefold() if each.kind == "word" else each.text for each in found)


def _with_spelling_of(new: str, old: str) -> str:
    """Code is left as it is: there, one letter makes another name."""
    before, after = ({*_PLAIN_WORD.findall(each)} - {""} for each in (old, new))
    gained = sorted(after - before)

    def respelled(match: re.Match[str]) -> str:
        is_lost = match[1] and match[1] not in after
        return next((each for each in gained if _is_typo(match[0], each)), match[0]) if is_lost else match[0]

    return _PLAIN_WORD.sub(respelled, old)


def _is_typo(one: str, other: str) -> bool:
    """Two letters exchanged, or one missing or wrong. A short word that differs so is mostly another word."""
    one, other = sorted((one, other), key=len)
    if not (at := sum(takewhile(bool, map(str.__eq__, one, other)))):
        return False
    if len(one) != len(other):
        return one[at:] == other[at + 1 :] and len(other) >= (5 if at < len(one) else 7)
    is_exchanged = one[at : at + 2] == other[at : at + 2][::-1] and one[at + 2 :] == other[at + 2 :]
    return is_exchanged or (one[at + 1 :] == other[at + 1 :] and len(one) >= 7)
