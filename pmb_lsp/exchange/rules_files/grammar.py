"""How far a text is worded as an instruction, judged by its clauses."""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache

from pmb_lsp.domain import cues
from pmb_lsp.exchange.rules_files import code_spans
from pmb_lsp.exchange.rules_files.words import (
    AUXILIARIES,
    FUNCTION_WORDS,
    NOUNS_OR_VERBS,
    OBJECT_OPENINGS,
    PARTICLES,
    VERBS,
)


class Force(IntEnum):
    NONE = 0
    HINT = 1  # "Handlers go in `api/`", or "Test helpers", which may be an order
    NORM = 2  # two such hints in a sentence
    ORDER = 3  # "Wrap every error"
    OBLIGATION = 4  # "must", "never"


_OPENING_LENGTH = 100
_PASSAGES_KEPT = 16_384  # while a file is typed in, all but one of its passages stay the same

_CODE = re.compile(r"(?<!`)(`++)[^`]++`++")
_LINK = r"!?\[[^\[\]]*\]\([^()\s]*\)|<?https?://[^\s)]*[^\s.,)]"
_TAG = re.compile(r"</?[\w-]+>")
_QUOTED = r"\"[^\"]{1,200}\"|“[^“”]{1,200}”"
_PATH = r"(?<![^\s(])(?:[\w.@*-]*+/(?:[\w.*-]++/)*+(?=[\s:,)]|$)|[\w/*-]++\.[a-z]{1,4}\b(?!\.\w))"
_NAME = re.compile(f"{_LINK}|{_QUOTED}|{_PATH}")
_SENTENCE_BREAK = re.compile(r"(?<!e\.g\.)(?<!i\.e\.)(?<!vs\.)(?<=[.!?])\s+|(?<=[。！？])")
_DASH = r" [-–]+ | ?— ?"
_CLAUSE_BREAK = re.compile(
    rf"[;:] |：|{_DASH}| → (?!.*→)| \((?=do|never|always|use|avoid)|, (?=(?:so|but|then|and then|never"
    rf"|always|do not|don't) )"
)
_WORD = re.compile(r"[^\W_]+(?:['-][^\W_]+)*|[`,]")

_SETTING = re.compile(
    r"\W*(?:when(?:ever)?|if|for|before|after|in|inside|within|on|to|once|while|unless|where|as|at|with"
    r"|during|since|because|instead|rather|by default|per|from|under|until|otherwise|however)\b"
)
_ADVERB = re.compile(
    r"please|also|just|only|first|then|next|now|instead|otherwise|still|but|and|so|or|(?!(?:ap|re|sup"
    r"|imp)p?ly)\w{3,}ly"
)
_INFLECTED = re.compile(r"\w+(?:[^su']s|[^e]ed)|\w{2,}ing")
_NOUN_ENDING = re.compile(r"\w{3,}(?:[ts]ion|ment|ness|ity|[ae]nce|ure|[eo]r|al|ble|ive|ic|ful|ous)")
_VERB_ENDING = re.compile(r"\w{3,}(?:i[sz]e|ify)|re-\w+")

_OBLIGATION = re.compile(
    r"\b(?:must(?:n't)?|shall|may not|forbidden|prohibited|banned|not (?:allowed|permitted)|mandatory"
    r"|(?:make|be) sure|you (?:need|have) to|(?:is|are) (?:required to|preferred|(?:\w+ly )?discouraged))\b"
    # "It should be easy" and "you should see" only say what to expect.
    r"|\bshould(?:n't)?\b(?! (?:see|now|work|look like|be (?:able|easy|simple|fine|enough"
    r"|straightforward))\b)"
    r"|\bby convention\b|\bwe (?:only )?use\b.*\b(?:not|never|instead)\b|^\W*(?:important|critical"
    r"|rule)\W*:|\bdo this:"
    r"|\b(?:muss|müssen|immer|niemals|keine?|verwende|debe|deben|deve|siempre|sempre|nunca|doit"
    r"|doivent|toujours|jamais|всегда|никогда|нельзя|долж\w+|использ(?:уй|овать)\w*)\b"
    r"|必须|不要|禁止|不得|应该|必ず|こと。?$|ください"
)
_NO_NEED = re.compile(r"\b(?:need|needed|required)\b")
_ENGLISH = re.compile(r"\b(?:the|and|is|are|of|to|for|with)\b")
_ABSOLUTE = re.compile(
    r"\W*(?:(?:please|so|but|and|you|we) )?(?:never|always|do not|don't|avoid|prefer)\b ?(\w*)"
)
_NORM = re.compile(
    r"\b(?:require[sd]?|needs?|instead|rather than|never|always|everywhere|prefer\w*|enforce[sd]|conventions?"
    r"|go(?:es)? (?:in|into|to|under|through|at)|belongs?|follows?|the only|cannot|do not|don't|allowed"
    r"|expected to|recommended|welcome|acceptable|(?:camel|pascal|snake|kebab|lower|upper)[ _-]?case"
    r"|max(?:imum)?|at (?:most|least)|we use|(?:start|end)s? with|named|line length|indent\w*)\b"
    r"|^(?:[\w-]+ )?[\w-]+s (?:are \w+ed (?:with|as|using)|use)\b"
    r"|[,—(] ?not |^\W*(?:all|every|each|new|only|one) |[❌🚫⛔]"
)
_ABOUT_THE_FILE = re.compile(
    r"\W*(?:this (?:file|document|guide) (?!must|should)|you are |you're |see |note that|"
    r"(?:for )?examples?\b)"
)
# An order to look after one agent's own file means nothing to another agent.
_UPKEEP = re.compile(
    r"^\W*(?:update|keep|maintain|read) this (?:file|document)\b"
    r"|\b(?:(?:update|keep|maintain|edit) (?:this |the )?|this )`?(?:claude|gemini)\.md",
    re.IGNORECASE,
)
# "`src/`: the package" and "Run one test: `pytest -k NAME`"
_NAMED = re.compile(rf"[^\w`]*`(?:[ ,/+&]+(?:(?:or|and) )?`)*(?: \([^()]*\))?\W*?(?:$|: |{_DASH})")
_COMMAND = re.compile(
    rf"(?:[^`:.,]{{1,50}})(?::|{_DASH}) ?`(?:[ ,;]+(?:(?:or|and) )?`)*(?: \(.*\)|(?:{_DASH}).*)?\.?$"
)
_BY_MEANS_OF = re.compile(r"\b(?:with|using|via|by|run|use): `|\b(?:before|after|when)\b")
_THESE = r"(?:this|that|these|it|the above|the(?= \w+ above))(?: \w+)?(?: above)?"
_EXCEPTION = re.compile(
    r"\W*(?:\w+\W*[:\]] ?|however, |but )?"
    r"(?:(?:(?:the|an?|one|only|sole|known|allowed) ){0,2}(?:exception|exemption)s?"
    r"(?: is| are| to| for|:|\W*$| [-–—(])|except\b|unless\b[^,]*$"
    rf"|{_THESE} (?:(?:does|do) not|doesn't|don't|only) (?:appl|prohibit|cover)"
    rf"|(?:none of )?{_THESE} appl(?:ies|y)\b|[^.]{{1,60}} (?:is|are) (?:exempt|(?:an|the) exception)"
    r"|(?:ausnahme|excepci[oó]n|exceção|sauf|исключение|例外))"
)
_POINTS_BACK = re.compile(
    r"\W*(?:(?:however|but|otherwise|instead(?! of)|why(?=:)|reason(?=:)|rationale|how to apply"
    r"|in that case|or|alternatively|failing that"
    r"|if (?:so|not|none|neither|that|[^,.]* (?:still|remains?)))\b"
    r"|(?:(?:never|always|do not|don't|you|must|should|not|so) )*(?:\w+ )?"
    r"(?:them|it(?! (?:simple|short|is \w+ (?:to|that)))|there(?! is| are))\b"
    r"|they\b|(?:this|that) (?:is|means|keeps|ensures|will|must|should)\b"
    r"|(?:(?:never|always|do not|don't) )\w+ (?:these|those|that|this)\b(?! (?:repo|project|codebase"
    r"|file\b)))"
)
_BEFORE_A_VERB = re.compile(
    r"(?:\b(?:must|should|shall|not|never|always|do|to|you|avoid|sure)|n['’]t|[^\x00-\x7f])\W*$"
)
_LIMITS = re.compile(
    r"\W*(?:(?:if|when|for|in|on)\b[^,]*, )?"
    r"(?:these|the following|this (?:section|part|file|document)|everything|the rules|the rest)\b.{0,40}?"
    r"\b(?:appl(?:y|ies)|(?:is|are) (?:only|for|forbidden|banned|not allowed))\b(?! to (?:every|all)\b)"
    r"|\W*(?:(?:only )?applies(?! to (?:every|all)\b)|scope:(?= `| only)|only (?:for|when|on|in)\b[^,]*$)"
)
_ALL_THE_RULES = (
    r"(?:these (?:rules|principles|guidelines|conventions|limits|steps|checks)|the (?:\w+ )?above)"
)
_LIMITS_ITS_LIST = re.compile(
    rf"{_ALL_THE_RULES} (?:\S+ ){{0,3}}?(?:appl(?:y|ies)|holds?)\b(?! to (?:every|all)\b)"
    rf"|\b(?:apply|follow|skip|ignore) {_ALL_THE_RULES} (?:only|when|if|unless|for|in|to)\b"
)
_PERMITS = re.compile(
    r"(?<!not )(?<!n't )(?<!never )(?<!only )\b"
    r"(?:(?:fine|ok|okay|acceptable|allowed|permitted|appropriate|tolerated)"
    r" (?:in|for|when|if|only|during|inside|on)|(?:may|can) (?:still )?(?:be )?(?:use|skip|omit|exceed|call))"
)
# The end of a lead-in whose items are no rules one by one: they are its conditions, or one of them is enough.
_BINDS_ITS_LIST = re.compile(
    r"\b(?:(?:unless|except|only (?:if|when))(?: \w+){0,2}|(?<!\w )instead"
    r"|(?:exceptions?|either|(?:one|any) of|at least one|alternatives|(?:choose|pick) (?:one|from|between)"
    r"|(?:are|have) (?:two|three|several) (?:options|ways)|entweder|einer? der|l'une? des|un[oa] de)"
    r"\b[^.,:]{0,40}):$|(?:任选|之一|いずれか).{0,12}[:：]$"
)
_RESTRICTS = re.compile(r"\b(?:no|not|never|avoid|only|always|must|max\w*|at most|forbidden)\b|n't")
_FORM = re.compile(r"[^`:.]{1,50}: `[^`\s/.]+`")
_ALTERNATIVE = re.compile(r"^\W*(?:or|alternatively|option (?:\d|[a-c]))\b|\bor\W*$")
_NEXT_STEP = re.compile(r"\W*(?:also|then|next|afterwards|after that|follow (?:with|up)|in addition)\b")
_ADDS_ON = re.compile(
    r"^\W*(?:and|or|nor|then|plus|but)\b|\b(?:also|too|as well|more|same|likewise|similarly|additional\w*"
    r"|addition|further\w*|others?|otherwise)\b"
)
_FORBIDS = re.compile(
    r"\b(?:no|not|never|nor|avoid\w*|forbid\w*|prohibit\w*|ban(?:ned)?|disallow\w*|off|out of"
    r"|anti\W?patterns?|bad|wrong|mistakes?|pitfalls?|deprecated|retired)\b|n['’]ts?\b|[❌🚫⛔]"
)
_GOVERNS = re.compile(r"\b(?:the following|below|unless|except|exempt|only (?:if|when|for|on|in))\b")
_THIRD_PERSON = re.compile(r"(?:^|: | [-–—] )\W*([a-z]+)s (?!(?:are|go|use|live|of|in|for)\b)")
# As a heading, "Exceptions" may as well mean those that code raises.
_RAISED = re.compile(r"^\W*exception.*\b(?:rais|thr[oe]w|catch|caught|error|handl|class|log|wrap|custom)")
_POINTS_AHEAD = re.compile(r"\b(?:the following|follows|these|this|below|here)\b")


@lru_cache(maxsize=_PASSAGES_KEPT)
def force(text: str) -> Force:
    """That of its strongest sentence."""
    if _UPKEEP.search(text):
        text = " ".join(each for each in sentences(text) if not _UPKEEP.search(each))
    first, *later = _SENTENCE_BREAK.split(shape := _shape(text))
    found = _force(first)
    # What a listed command does is often worded as an order.
    if found < Force.OBLIGATION and _is_entry(first):
        found = Force.NONE
    found = max([found, *map(_force, later)])
    return Force.NONE if " " not in shape and shape.isascii() else found


@lru_cache(maxsize=_PASSAGES_KEPT)
def describes(text: str) -> bool:
    """It is an entry in a map or a catalogue, or says what something does, as "Checks the schema" does."""
    first = _SENTENCE_BREAK.split(_shape(text), 1)[0]
    verbs = (match[1] for match in _THIRD_PERSON.finditer(first))
    return _is_entry(first) or "automatic" in first or any(verb in VERBS for verb in verbs)


def is_aside(text: str) -> bool:
    """It only speaks of the file itself, or points to an example."""
    return bool(_ABOUT_THE_FILE.match(text[:40].lower()))


@lru_cache(maxsize=_PASSAGES_KEPT)
def is_exception(text: str) -> bool:
    shape = _shape(text[:_OPENING_LENGTH])
    return bool(_EXCEPTION.match(shape)) and not _RAISED.match(shape)


@lru_cache(maxsize=_PASSAGES_KEPT)
def leans_back(text: str) -> bool:
    """It cannot be understood without the text before it, or it limits that text."""
    points_back = bool(_POINTS_BACK.match(_shape(text[:_OPENING_LENGTH])))
    return points_back or is_exception(text) or text[:1] + text[-1:] == "()"


def is_about_errors(exceptions: str) -> bool:
    return bool(_RAISED.match(exceptions.lower()))


def points_ahead(sentence: str) -> bool:
    return bool(_POINTS_AHEAD.search(_shape(sentence)))


def lacks_its_verb(lead_in: str) -> bool:
    return bool(_BEFORE_A_VERB.search(lead_in.lower()))


@lru_cache(maxsize=_PASSAGES_KEPT)
def limit_in(paragraph: str) -> str:
    """Its sentence, if any, that says where the rules after it hold. A later one may need its subject."""
    first, *later = sentences(" ".join(paragraph.split()))
    if _LIMITS.match(first.lower()):
        return first
    limit = next((each for each in later if _LIMITS.match(each.lower()) and "only" in each), "")
    return limit and f"{first} {limit}"


@lru_cache(maxsize=_PASSAGES_KEPT)
def limit_on_its_list(item: str) -> str:
    """Its sentence, if any, such as "These rules do not apply to tests"."""
    return next((each for each in sentences(item) if _LIMITS_ITS_LIST.search(each.lower())), "")


@lru_cache(maxsize=_PASSAGES_KEPT)
def permits(text: str) -> bool:
    """Its first sentence allows something, as "`print` is fine in scripts" does."""
    first = sentences(text)[0]
    return bool(_PERMITS.search(_shape(first))) and force(first) < Force.ORDER


@lru_cache(maxsize=_PASSAGES_KEPT)
def restricts(text: str) -> bool:
    return bool(_RESTRICTS.search(_shape(text)))


@lru_cache(maxsize=_PASSAGES_KEPT)
def subject_words(text: str) -> frozenset[str]:
    """The names in its code, and its longer words."""
    code = " ".join(match[0] for match in _CODE.finditer(text))
    prose = (word for word in re.findall(r"[a-z]{4,}", _shape(text)) if word not in FUNCTION_WORDS | VERBS)
    return frozenset([*re.findall(r"\w{3,}", code.lower()), *(word.removesuffix("s") for word in prose)])


def gives_a_form(item: str) -> bool:
    """As "Classes: `PascalCase`" does. A command or a path after the label would make it an entry."""
    return bool(_FORM.match(item))


def binds_its_list(lead_in: str) -> bool:
    return bool(_BINDS_ITS_LIST.search(shape := _shape(lead_in))) and not _RAISED.search(shape)


def is_alternative(item: str) -> bool:
    return bool(_ALTERNATIVE.search(item.lower()))


def is_next_step(text: str) -> bool:
    return bool(_NEXT_STEP.match(text[:_OPENING_LENGTH].lower()))


def adds_on(lead_in: str) -> bool:
    return bool(_ADDS_ON.search(lead_in.lower()))


def may_forbid(lead_in: str) -> bool:
    return bool(_FORBIDS.search(lead_in.lower()))


def may_govern(sentence: str, *, is_first: bool) -> bool:
    """Whether a sentence early in a long paragraph may still limit the list below that."""
    return bool(_GOVERNS.search(_shape(sentence))) or (is_first and opens_with_setting(sentence))


def is_english(text: str) -> bool:
    return bool(_ENGLISH.search(text.lower()))


def opens_with_setting(text: str) -> bool:
    """With "When", "In" or the like."""
    return bool(_SETTING.match(text.lower()))


def sentences(text: str) -> list[str]:
    return code_spans.split(_SENTENCE_BREAK, text) or [""]


def _shape(text: str) -> str:
    """In lower case, with one backtick for each piece of code, link, quotation or path."""
    text = _NAME.sub("`", _TAG.sub("", _CODE.sub("`", text)))
    return text.lower().replace("’", "'").replace("*", "")


def _is_entry(sentence: str) -> bool:
    is_command = _COMMAND.match(sentence) and not _BY_MEANS_OF.search(sentence)
    return bool(is_command or _NAMED.match(sentence))


def _force(sentence: str) -> Force:
    if _ABOUT_THE_FILE.match(sentence) or sentence.endswith("?"):
        return Force.NONE
    if _OBLIGATION.search(sentence) or (not _ENGLISH.search(sentence) and cues.STANDING.search(sentence)):
        return Force.OBLIGATION
    clauses = list(_clauses(sentence))
    found = max(moods := list(map(_mood, clauses)))
    # A whole sentence is seldom a bare noun phrase, as a label and its gloss are.
    is_whole = sentence.startswith("no ") or (len(clauses) == 1 and sentence.count(" ") > 1)
    if found == moods[0] == Force.HINT and is_whole:
        return Force.NORM
    return found if found >= Force.ORDER else Force(min(found + len(_NORM.findall(sentence)), Force.NORM))


def _clauses(sentence: str) -> Iterator[str]:
    for clause in _CLAUSE_BREAK.split(sentence):
        yield clause
        if _SETTING.match(clause):
            # The code after "Before you push, run:" is its verb's object.
            yield from re.sub(r"(, \w+):$", r"\1 `", clause).split(", ")[1:]


def _mood(clause: str) -> Force:
    """An order opens with a bare verb, and no other verb has that word for its subject."""
    if absolute := _ABSOLUTE.match(clause):
        return Force.HINT if _is_inflected(absolute[1]) and "avoid" not in clause else Force.OBLIGATION
    words = _WORD.findall(clause[:120])
    while words and _ADVERB.fullmatch(words[0]):
        del words[0]
    if len(words) < 2:
        return Force.NONE
    first, second, *rest = words
    verb = first.rpartition("-")[2]
    if first == "no":
        return Force.NONE if AUXILIARIES.intersection(rest) or _NO_NEED.search(clause) else Force.HINT
    if first in FUNCTION_WORDS or not verb.isalpha() or _is_inflected(verb) or second in (*AUXILIARIES, "of"):
        return Force.NONE
    is_verb = verb in VERBS or verb.removeprefix("re") in VERBS or bool(_VERB_ENDING.fullmatch(first))
    may_be_verb = verb in NOUNS_OR_VERBS or verb.removeprefix("re") in NOUNS_OR_VERBS
    if second in OBJECT_OPENINGS:
        return Force.ORDER if is_verb or may_be_verb or not _NOUN_ENDING.fullmatch(verb) else Force.NONE
    if is_verb:
        return Force.HINT if rest and rest[0] in AUXILIARIES and second.endswith("s") else Force.ORDER
    if not may_be_verb or _has_own_verb(second, rest):
        return Force.NONE
    if "-" in first and second not in PARTICLES:  # "Pydantic-style models"
        return Force.HINT
    return Force.ORDER if second in PARTICLES or _shows_a_verb(rest) else Force.HINT


def _has_own_verb(second: str, rest: list[str]) -> bool:
    """As in "Test files are named" and "Mock signature differs from"."""
    if second in FUNCTION_WORDS:
        return False
    for word in rest[:3]:
        if word in AUXILIARIES or (word.endswith("s") and word[:-1] in VERBS):
            return True
        if word in FUNCTION_WORDS:
            break
    return False


def _shows_a_verb(rest: list[str]) -> bool:
    """An adverb or a condition goes with a verb, as in "Log errors once" and "Test changes before"."""
    return any(
        word in ("before", "after", "when", "whenever", "if", "using") or word.endswith("ly")
        for word in rest[:4]
    )


def _is_inflected(word: str) -> bool:
    return word not in VERBS and bool(_INFLECTED.fullmatch(word))
