"""Whether two rules contradict or repeat each other. In doubt, they do neither.

A rule is given as a lesson words it: its headings, and then its own words.
"""

import re
from collections.abc import Hashable
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from pmb_lsp.exchange.records import SEPARATOR
from pmb_lsp.recall.differences.comparer import is_restatement
from pmb_lsp.recall.differences.stances import Stance, clash, stances_in

_MAX_LENGTH = 600
_CACHED = 16_384  # every rule of a file is asked about at each keystroke
_CODE = re.compile(r"`[^`]*`")
_PART = re.compile(rf"(?:`[^`]*`|(?!{SEPARATOR}).)+")  # a heading, a label or the rule's words
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z`])")
_FORBIDDING = re.compile(
    r"(?i)\b(?:don['’]?ts?|not|never|avoid|forbidden|prohibited|banned|bad|wrong|anti-?patterns?)\b|[❌🚫⛔]"
)
_BOTH_WAYS = re.compile(r"(?i)\bdo['’]?s?\W+(?:and\W+)?do(?:n| not)")
_NEGATED = re.compile(r"(?i)\b(?:never|not|no|avoid|instead|rather)\b|n['’]t\b")
_EXCEPTION = re.compile(r"(?i)\b(?:unless|except\w*|otherwise|however|but|either|or|alternatively|also)\b")
_CONDITION = re.compile(r"(?i)\b(?:if|when\w*|while|only|in|inside|under|on|from|within)\b")
# A heading that names a condition, a folder, a language or a part of a system limits what stands under it.
_LIMITING = re.compile(
    r"(?i)`[^`]+`|\S+/(?!\w)|^(?:if|when|while|in|on|for|before|after|during)\b.*|\b(?:front-?end|back-?end|client"
    r"|server|web|mobile|ios|android|windows|linux|macos|legacy|production|ci|python|go|rust|java|kotlin|swift"
    r"|ruby|php|typescript|javascript|s?css|html|sql|ya?ml|json|markdown|makefiles?|shell|bash)\b"
)
# These say what kind of rule follows, and not where it holds.
_KIND_OF_TEXT = re.compile(
    r"(?:rule|guide|guideline|convention|standard|style|practice|principle|instruction|note|tip|gotcha|pitfall)s?"
)
_GENERAL = re.compile(
    rf"{_KIND_OF_TEXT.pattern}|(?:package|manage(?:r|ment)|dependencie|install(?:ation)?|script"
    r"|reminder|summary|checklist|general|important|critical|key|core|common|best|quick|reference|other|misc"
    r"|more|additional|cod(?:e|ing)|format(?:ting)?|command|tool(?:ing)?|workflow|develop(?:ment)?|dev|setup"
    r"|run|build|test(?:ing)?|project|repo(?:sitory)?|agent|do|don|t|not|never|always|avoid|must|and|the|to|what|s)s?"
)
_MOMENT = re.compile(r"(?:before|after) ")
# These often have tools of their own.
_SIDE_PROJECTS = frozenset({"docs", "documentation", "site", "website", "example", "examples", "extension"})
# A project settles these once, so the heading that they stand under does not limit them.
_SETTLED_ONCE = re.compile(r"(?i)\b(?:tabs|spaces|indent\w*|semicolons|p?npm|yarn|bun)\b")
_UNIVERSAL = re.compile(r"(?i)\W*(?:always|never)\b")
_MANAGED = re.compile(r"`(npm|pnpm|yarn|bun) (?:run )?(\w[\w:-]*)([^`]*)`")


class _Claim(NamedTuple):
    words: str  # with the "never" that a heading gave them
    limits: frozenset[str]
    topics: frozenset[str]  # the words of its headings that may be limits
    titles: frozenset[tuple[str, ...]]  # the words of each heading
    stances: list[Stance]
    managers: dict[str, str]  # by script, the package manager that it says to run that with

    @property
    def places(self) -> frozenset[str]:
        """Its limits, but for those that only say when."""
        return frozenset(each for each in self.limits if not _MOMENT.match(each))


def contradicts(one: str, other: str) -> bool:
    """Whether nobody could obey both. The caller knows whether they are about the same files."""
    a, b = _claim(one), _claim(other)
    if a.places != b.places or _are_apart(a, b):
        return False
    if any(b.managers.get(script, own) != own for script, own in a.managers.items()):
        return True
    return a.limits == b.limits and any(clash(*pair) for pair in product(a.stances, b.stances))


def repeats(one: str, other: str) -> bool:
    a, b = _claim(one), _claim(other)
    if " " not in _CODE.sub("`", a.words) and a.words.isascii():  # only its label says what it is for
        return one.casefold() == other.casefold()
    if a.managers and a.topics != b.topics:  # one command is a step of many tasks
        return False
    return a.limits == b.limits and not _are_apart(a, b) and is_restatement(a.words, b.words)


@lru_cache(maxsize=_CACHED)
def subjects_of(rule: str) -> set[int]:
    """Rules that contradict or repeat each other have one of these hashes in common."""
    claim = _claim(rule)
    subjects: tuple[Hashable, ...] = (
        claim.words.casefold().rstrip("."),
        *(s for each in claim.stances for s in each.subjects()),
    )
    scripts = {hash((claim.places, "script", name)) for name in claim.managers}
    return {hash((claim.limits, each)) for each in subjects} | scripts


def _are_apart(one: _Claim, other: _Claim) -> bool:
    """Each stands under a heading of its own, such as "Models" and "Views", and may hold only there."""
    is_settled_once = all(_SETTLED_ONCE.search(each.words) for each in (one, other))
    if is_settled_once and not _SIDE_PROJECTS.isdisjoint(one.topics ^ other.topics):
        return True
    if not (one.topics - other.topics and other.topics - one.topics):
        return False
    # Headings such as "Unit tests" and "Integration tests" are there to tell two cases apart.
    pairs = product(one.titles - other.titles, other.titles - one.titles)
    are_parallel = any(a[-1] == b[-1] and not _KIND_OF_TEXT.fullmatch(a[-1]) for a, b in pairs)
    return are_parallel or not (is_settled_once or all(_UNIVERSAL.match(each.words) for each in (one, other)))


@lru_cache(maxsize=_CACHED)
def _claim(rule: str) -> _Claim:
    *headings, words = [part.strip() for part in _PART.findall(rule.replace("\n", " "))] or [""]
    # The first of several headings is mostly a title, which names the project.
    topical = headings[len(headings) > 1 :]
    is_forbidden = any(_FORBIDDING.search(each) and not _BOTH_WAYS.search(each) for each in headings[-2:])
    if is_forbidden and not _NEGATED.search(_CODE.sub("", words)):
        words = f"Never {words[:1].lower()}{words[1:]}"
    limits = frozenset(each.casefold() for heading in headings for each in _LIMITING.findall(heading))
    titles = frozenset(filter(None, (tuple(re.findall(r"[^\W\d_]+", each.casefold())) for each in topical)))
    topics = frozenset(each for title in titles for each in title if not _GENERAL.fullmatch(each))
    if len(words) > _MAX_LENGTH or _EXCEPTION.search(_CODE.sub("", words)):
        return _Claim(words, limits, topics, titles, [], {})
    # A later sentence may lean on the first for where it holds.
    first = _SENTENCE_END.split(words)[0]
    clauses = first.split("; ")[: 1 if _CONDITION.search(_CODE.sub("", first)) else None]
    stances = [each for clause in clauses for each in stances_in(clause)]
    return _Claim(words, limits, topics, titles, stances, _managers_in(first))


def _managers_in(sentence: str) -> dict[str, str]:
    prose, runs = _CODE.sub("", sentence), _MANAGED.findall(sentence)
    if _NEGATED.search(prose) or _CONDITION.search(prose) or len({each[0] for each in runs}) > 1:
        return {}
    return {script: manager for manager, script, rest in runs if not re.search(r" (?:-g|--global)\b", rest)}
