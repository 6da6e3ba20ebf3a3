"""Whether a remark asks for what a lesson asks for already, in whatever words.

Two texts on one subject may ask for opposites, so each word is read as wanted, unwanted or a circumstance.
"""

import re
from functools import lru_cache

from pmb_lsp.domain.cues import any_of, words
from pmb_lsp.recall.differences.comparer import difference
from pmb_lsp.recall.vocabulary import telling, topics_of
from pmb_lsp.recall.words import search_terms

_WANTED, _UNWANTED, _CIRCUMSTANCE = 1, -1, 0
_Clause = dict[str, int]  # the stance on each of its terms

_MOST, _HALF = 0.7, 0.5
_PARAPHRASE_COSINE, _RELATED_COSINE, _RELATED_COSINE_WITH_WORDS = 0.8, 0.4, 0.25
_RELATED_WORDS = 0.8
_READ = 600  # characters of each text

_BREAK = re.compile(r"([.;:!?,]+(?:\s|$)|[。；：！？，、()—\n]|\s[-–]\s|\bbut\b)")
_SENTENCE_END = re.compile(r"(?<=[.;:])\s+")
_REASON = re.compile(
    words("because|since|so that|otherwise|weil|porque|parce|потому")
    + r".*|^\W*(?:it|they|which|so)\b.*|因为.*"
)
_NOT = any_of(
    r"\b\w+n't\b|\b(?:do|did|does|ca|should)nt\b",
    words("not|never|no|cannot|avoid|without|instead of|rather than|(?:stop|quit)(?= \\w+ing)"),
    words(
        "keine?[nmrs]?|(?:an)?statt|ohne|nunca|não|sem|sin|sans|evit[ae]|e[nm] vez de|ne|pas|jamais"
        "|au lieu de|не|вместо"
    ),
    "不要|不用|别|禁止|而不是",
)
# These deny what stands before them too.
_BAN = any_of(words("banned|forbidden|not allowed|prohibited|nicht|nie|niemals|нельзя"), "ない|は禁止|ません")
_CIRCUMSTANCES = re.compile(
    words("before|after|when|whenever|for|in|on|if|für|para|pour|для|vor|antes|avant|перед")
)
# A reproach names the opposite of what is wanted.
_DID = re.compile(
    r"\bwhy (?:did|do|are|have|would) you\b|\byou(?:'ve|'re| have| are)? (?:just |still "
    r"|keep )*(?=[\w-]+(?:[^e\W]ed|ing)\b|ran\b|wrote\b|put\b)"
)
_DID_NOT = re.compile(
    r"\b(?:why (?:did|do|have|are)n'?t you|(?:do not|don'?t|never) (?:forget|skip)"
    r"|you(?:'ve)? (?:just |still |keep )*(?:forg[eo]t\w*|skipp\w+|miss\w+|didn'?t|did not|haven'?t))\b"
)
_INSISTS = re.compile(
    words("again|(?:told|telling|asked|tell) you|i (?:already |just )?said|already|how many times|remember")
)
_ASIDE = any_of(
    words(
        "from now on|going forward|next time|do i have to|(?:make|be) sure|in this (?:repo|project"
        "|codebase)|here|pls",
        "do that",
    ),
    "以后|今后|今後",
)
_USE = re.compile(words("use[ds]|using"))
_IS_SUBJECT = re.compile(r"(?:\b(?:must|should|may|do|does|is|are) \w+|n't|cannot)$")
_LIST_GOES_ON = re.compile(r"(?!(?:use|run|prefer|only|just)\b)(?:\S+$|.*\bor\b)")


def repeats(remark: str, lesson: str, cosine: float | None = None, heading: str = "") -> bool:
    """`cosine` is between the two, if the model is there. `heading` stands above the lesson's words."""
    remark, lesson, heading = remark[:_READ], lesson[:_READ], heading.lower()
    is_a_ban = bool(_NOT.search(heading) or _BAN.search(heading))
    if (differs := difference(remark, lesson)) is None and not is_a_ban:
        return True
    said, known = _clauses(remark), _clauses(lesson, is_a_ban)
    if not (said and known) or _disagree(said, known):
        return False
    own, others = _stances(said), _stances(known)
    shared, covered = _shared(own, others)
    is_reproach = (_NOT.search(remark.lower()) or _DID_NOT.search(remark.lower())) and not _forbids(said)
    is_negation_known = _forbids(known) or bool(is_reproach)
    if any(_is_exchange(remark, each, shared, is_negation_known) for each in _SENTENCE_END.split(lesson)):
        return False
    enough = _HALF if _INSISTS.search(remark.lower()) else _MOST
    clauses = [each for each in known if _share(each, covered) >= enough]
    agrees = any(
        own.get(term) == stance != _CIRCUMSTANCE for each in clauses for term, stance in each.items()
    )
    is_swapped = _asks_for_more(own, shared) and all(_asks_for_more(each, covered) for each in clauses)
    if agrees and not is_swapped and _share(own, shared) > _MOST:
        return True
    is_paraphrase = (cosine or 0) >= _PARAPHRASE_COSINE and not (differs and differs.is_alone)
    return is_paraphrase and _forbids(said[:1]) == _forbids(known[:1])


def words_again(wording: str, remark: str, cosine: float | None = None) -> bool:
    """Whether a longer text, such as an agent's lesson, holds most of a remark and nothing against it."""
    said, worded = _clauses(remark), _clauses(wording)
    own = _stances(said)
    holds_it = _share(own, _shared(own, _stances(worded))[0]) >= _MOST or (cosine or 0) >= _PARAPHRASE_COSINE
    return holds_it and not _disagree(said, worded)


def is_about(wording: str, remark: str, cosine: float | None = None) -> bool:
    """Whether the two share a subject, and do not mostly disagree on it."""
    agreement = sum(worth * sign for worth, sign in _signs(_clauses(remark), _clauses(wording)))
    return closeness_of(wording, remark, cosine) >= 1 and agreement >= 0


def closeness_of(wording: str, remark: str, cosine: float | None = None) -> float:
    """From 1 on, they share a subject: by their meaning, or else by one rare word or a few common ones."""
    own, others = (dict.fromkeys(search_terms(each[:_READ]), _CIRCUMSTANCE) for each in (remark, wording))
    by_words = sum(map(telling, _shared(own, others)[0])) / _RELATED_WORDS
    if cosine is None:
        return by_words
    return cosine / (_RELATED_COSINE_WITH_WORDS if by_words >= 1 else _RELATED_COSINE)


@lru_cache(maxsize=1024)
def _clauses(text: str, is_a_ban: bool = False) -> list[_Clause]:
    found: list[_Clause] = []
    pieces = _BREAK.split(text[:_READ].lower().replace("’", "'"))
    stance = _WANTED
    for mark, piece in zip(["", *pieces[1::2]], pieces[::2], strict=True):
        clause = _ASIDE.sub("", _INSISTS.sub("", _REASON.sub("", piece))).strip()
        goes_on = stance == _UNWANTED and mark.strip() == "," and _LIST_GOES_ON.match(clause)
        stance = _UNWANTED if goes_on or (is_a_ban and not mark) else _WANTED
        if _DID_NOT.search(clause):
            clause, stance = _DID_NOT.sub("", clause), _WANTED
        elif _DID.search(clause) or _BAN.search(clause):
            clause, stance = _BAN.sub("", _DID.sub("", clause)), _UNWANTED
        first, *others = re.split(f"({_NOT.pattern})", clause)
        parts = [_read(first, stance)]
        for word, part in zip(others[::2], others[1::2], strict=True):
            # "Never commit without a test" asks for the test, and so does "you did X instead of a test".
            is_turned = stance == _UNWANTED and word in ("without", "instead of", "rather than")
            if (is_turned and word == "without") or (_IS_SUBJECT.search(f"{first}{word}") and not parts[1:]):
                parts[-1] = dict.fromkeys(parts[-1], _CIRCUMSTANCE)
            stance = _WANTED if is_turned else _UNWANTED
            parts.append(_read(part, stance))
        found += filter(None, parts)
    return found


def _read(part: str, stance: int) -> _Clause:
    core, *circumstances = _CIRCUMSTANCES.split(_USE.sub("", part))
    clause = dict.fromkeys(filter(telling, search_terms(" ".join(circumstances))), _CIRCUMSTANCE)
    return clause | dict.fromkeys(filter(telling, search_terms(core)), stance)


def _stances(clauses: list[_Clause]) -> _Clause:
    """A term that is both wanted and unwanted, as `git push` beside `git push --force`, says nothing."""
    sums: dict[str, set[int]] = {}
    for clause in clauses:
        for term, stance in clause.items():
            sums.setdefault(term, set()).add(stance)
    return {term: sum(stances) for term, stances in sums.items()}


def _disagree(one: list[_Clause], other: list[_Clause]) -> bool:
    """A common word such as "run" decides only where no rarer word does."""
    signs = _signs(one, other)
    rarest = max((worth for worth, sign in signs if sign), default=0)
    return any(sign < 0 and worth == rarest for worth, sign in signs)


def _signs(one: list[_Clause], other: list[_Clause]) -> list[tuple[float, int]]:
    """How telling each term is, and whether the two agree on it (1), disagree (-1) or neither."""
    others = _stances(other)
    return [(telling(term), stance * others.get(term, 0)) for term, stance in _stances(one).items()]


def _shared(own: _Clause, others: _Clause) -> tuple[set[str], set[str]]:
    """The terms of each that the other has. A circumstance may be part of the other's: prices, of money."""
    pairs = [(term, term) for term in own if term in others]
    for term in (term for term, stance in own.items() if stance == _CIRCUMSTANCE):
        pairs += [(term, whole) for whole in search_terms(" ".join(topics_of([term]))) if whole in others]
    return {term for term, _ in pairs}, {term for _, term in pairs}


def _is_exchange(remark: str, sentence: str, shared: set[str], is_negation_known: bool) -> bool:
    """They differ at one spot, as "tabs" from "spaces", which a model takes for a paraphrase."""
    if (differs := difference(remark, sentence)) is None or not differs.is_alone:
        return False
    if differs.kind == "negation":
        return not is_negation_known
    if differs.kind in ("number", "antonym") or (differs.kind == "order" and not _DID.search(remark.lower())):
        return True
    is_a_part = differs.kind == "term" and shared.intersection(search_terms(differs.one))
    return bool(differs.one and differs.other and not is_a_part)


def _asks_for_more(clause: _Clause, held: set[str]) -> bool:
    return any(stance and telling(term) == 1 and term not in held for term, stance in clause.items())


def _share(clause: _Clause, held: set[str]) -> float:
    total = sum(map(telling, clause))
    return sum(map(telling, clause.keys() & held)) / total if total else 0


def _forbids(clauses: list[_Clause]) -> bool:
    return any(_UNWANTED in each.values() for each in clauses)
