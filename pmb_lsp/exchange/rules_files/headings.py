"""What the headings of a rules file say about the text under them."""

import re
from collections.abc import Iterable
from dataclasses import replace
from enum import Enum, auto
from functools import lru_cache

from pmb_lsp.exchange.markdown import Context
from pmb_lsp.exchange.rules_files import code_spans, grammar
from pmb_lsp.exchange.rules_files.grammar import Force
from pmb_lsp.exchange.rules_files.words import AUXILIARIES


class Topic(Enum):
    """It only helps to choose the passages that are taken. What one means never rests on it."""

    UNKNOWN = auto()
    DUTIES = auto()  # "Never", "Before committing": all that is listed under it is a rule
    RULES = auto()
    PRACTICE = auto()  # "Errors", "Commits": a subject that projects have rules about
    DESCRIPTION = auto()
    EXPLANATION = auto()  # "Benefits", "The script will:": even an order under it is none


_MAX_HEADING_WORDS = 10  # in a longer sentence, one noun does not give the topic
_CONDITION = r"(?:before|after|(?:when|if) (?:you|asked|\w+ing)\b)[^,]*(?:,[^,]{0,16})?$"
_DUTIES = re.compile(
    rf"^\W*(?:\d+\W+)?(?:{_CONDITION}|ask first|do\W*$|dos\b|pre-?(?:commit|pr|push)\W*$)"
    r"|checklist|\brequired (?:\w+ )?(?:checks|steps|before)|\bbefore (?:commit|push|submit)|quality gates"
    r"|definition of done|don['’]?ts|not to\b|off limits"
)
_RULES = re.compile(
    r"\brules?\b|convention|guideline|style|standards|practice|principle|constraint|polic[yi]|naming"
    r"|etiquette|invariant|boundaries|expectation|preference|guardrail|gotcha|pitfall|anti-?pattern"
    r"|mistake|avoid"
)
# Only English is judged by its grammar, so these have to speak for all that is below them.
_RULES_IN_OTHER_LANGUAGES = re.compile(
    r"regel|konvention|richtlinie|regla|regra|convenc|convenç|règle|правил|соглашени|规范|规则|约定|規約|ルール|규칙"
)
_TASK = re.compile(r"^\W*(?:\d+\W+)?(?:when|if|how to|adding|creating|writing|changing|updating)\b")
_PRACTICE = re.compile(
    r"\b(?:testing|errors?|exceptions|imports|formatting|comments|docstrings|typing|type hints|logging"
    r"|security|git|commits?|branch(?:es|ing)|pull requests?|prs?|reviews?|compatibility|contributing)\b"
)
_DESCRIPTION = re.compile(
    r"overview|architecture|structure|layout|stack|commands|targets|scripts|\bfiles$|director(?:y|ies)"
    r"|resources|references?\b|links|reading|components|concepts|features|modules|packages|about\b|set ?up"
    r"|install|getting started|quick ?start|prerequisites|troubleshooting|\bflow\b|table of contents"
)
_EXPLANATION = re.compile(
    r"^\W*(?:(?:for )?examples?|benefits|(?:common )?causes?|symptoms?|(?:the )?problem|why\b.*|see\b.* for"
    r"|how (?:it|this) works.*|what (?:it|this|gets) .*)\W*$|\b(?:will|can|it|automatically|this \w+s)[:：]$"
)
_RULE_COLUMN = re.compile(
    r"(?:^|\| )(?:do|don['’]t|use|run|read)(?: first| this)?(?: \||$)|instead|never|prefer|[❌✅]"
)

# All that is left of "Repository Guidelines for AI Agents" is nothing; of "Test Guidelines", "Test".
_EMPTY_TITLE = re.compile(
    r"(?:(?:[\w-]+\.mdc?|agents?|agentic|ai|llms?|assistants?|claude(?: code)?|gemini(?: cli)?|codex|cursor"
    r"|(?:github )?copilot|repo(?:sitory)?|project|codebase|general|coding|development|developer"
    r"|contributors?"
    r"|contributing|guide(?:lines)?|guidance|instructions?|rules|notes|context|memory|for|the|this"
    r"|and)\b[\s:&()-]*+)++",
    re.IGNORECASE,
)
_LINK = re.compile(r"\[(?P<kept>[^\[\]]+)\]\([^()\s]*\)")
_EMPTY_LEAD_IN = re.compile(
    r"(?:(?:See |Read )?@\S*[/.]\w\S* ?)+|See (?:\S*[/.]\w|\[)(?:(?!\. ).)*\."
    r"|This file provides guidance to (?:(?!\. ).)* in this repository\."
    r"|(?:Update|Keep) this (?:CLAUDE|GEMINI)\.md(?:(?!\. ).)*\."
)
# A heading without its hashes does not go on from the one before it.
_PLAIN_HEADING = re.compile(r'^([A-Z][\w./-]*(?: (?:and |& )?[A-Z][\w./-]*)+) \(after ".*"\):$')
_EXCEPTIONS = re.compile(
    r"[\W\d]*(?:(?:the|known|allowed) )?(?:exception|exemption)s?(?: to .*)?\W*", re.IGNORECASE
)
_OWN_BAN = re.compile(r"[\W\d]*(?:do not|don['’]t|never|avoid) (?!do\b)\S+ \S", re.IGNORECASE)
# It forbids, and says nothing of where or when.
_BARE_BAN = re.compile(
    r"(?:\W|\b(?:do|not|don['’]?ts?|never|avoid|to|what|things|these|this|common|anti-?patterns?)\b)++",
    re.IGNORECASE,
)

_PLACE = r"`?((?:\./|/)?(?:(?:[\w.@*{},\[\]-]+/)+|(?:[\w.@*{},\[\]-]+/)*[\w.-]*\*[\w.*{},-]*))`?"
_PLACES = rf"{_PLACE}(?:(?:,? and |, | & | or ){_PLACE})*"
_NAME = r"[^`/*()]*"
# The place is the whole heading, follows "in" or "for", or is set apart from the name of the section.
_SCOPED = re.compile(
    rf"(?:{_NAME}\((?:in |under )?(?P<bracketed>{_PLACES})(?: only)?\){_NAME}"
    rf"|(?:{_NAME}(?:\b(?i:in|inside|under|within|(?:rules|conventions|guidelines|style|only|^) ?for)"
    rf"(?: the)?|:| [-–—]) |[\W\d]*? |(?i:the) )?(?P<bare>{_PLACES})"
    rf"(?:(?: [-–—]|:) {_NAME}| \({_NAME}\)| (?i:only|folder|directory|package|files|rules|conventions"
    rf"|guidelines))?):?"
)
# "Frontend (apps/web)" looks like "HTTP (net/http)", so it counts only if the repository has that folder.
_PERHAPS_SCOPED = re.compile(
    rf"{_NAME}\(`?(?P<bracketed>[\w.-]+(?:/[\w.-]+)+)`?\)|(?:{_NAME}(?:\b[Ii]n|:| [-–—]) )?`"
    rf"(?P<bare>[\w.-]+(?:/[\w.-]+)+)`"
)
_NOT_THERE = re.compile(
    r"\b(?:not|no|non|never|except|excluding|outside|other|else|beyond|but|from|see|e\.g|like|formerly|was"
    r"|lives?|located|defined|kept|stored|generated (?:by|in)"
    r"|branch(?:es)?|tags?|routes?|endpoints?|urls?|imports?|alias(?:es)?|output"
    r"|au(?:ß|ss)er\w*|nicht|sauf|hors|excepto|fuera|кроме)\b|以外|除|n['’]t",
    re.IGNORECASE,
)
_ACCOMPANIES_CODE = re.compile(
    r"(?:^|/)(?:tests?|specs?|__tests__|e2e|docs?|changelog\w*|migrations|gen|generated)/?$"
)
_ELSEWHERE = re.compile(r"\b(?:everywhere|anywhere|elsewhere|outside|callers?|(?:repo|project)\w*-wide)\b")
_EVERYONE = re.compile(r"\b(?:every|all|any|other)\b", re.IGNORECASE)
_CHANGED_PATH = re.compile(r"\b(?:when(?:ever)?|if|after|before) [^,.`]*`([^`\s]*/[^`\s]*)`", re.IGNORECASE)
_MAX_WORDS_BESIDE_A_PLACE = 4  # in a lead-in: a sentence may name a folder for any reason
_OCCASION = re.compile(r"\b(?:when(?:ever)?|if|after|before|every|new|changes?|run)\b", re.IGNORECASE)


@lru_cache(maxsize=4_096)
def topic_of(heading: str) -> Topic:
    """Of a heading, or of the sentence that leads in to a list."""
    lowered = heading.lower()
    if grammar.force(f"{heading} ") == Force.OBLIGATION or _DUTIES.search(lowered):
        return Topic.DUTIES
    if _EXPLANATION.search(lowered):
        return Topic.EXPLANATION
    is_short = lowered.count(" ") < _MAX_HEADING_WORDS
    names_rules = _RULES.search(lowered) and (is_short or grammar.points_ahead(heading))
    if names_rules or names_rules_in_another_language(heading):
        return Topic.RULES
    if lowered.endswith(("include:", "includes:")):
        return Topic.EXPLANATION
    if _TASK.search(lowered):
        return Topic.PRACTICE
    if _DESCRIPTION.search(lowered) and is_short:
        return Topic.DESCRIPTION
    return Topic.PRACTICE if _PRACTICE.search(lowered) else Topic.UNKNOWN


def names_rules_in_another_language(heading: str) -> bool:
    return bool(_RULES_IN_OTHER_LANGUAGES.search(heading.lower()))


def heads_rules(header: str) -> bool:
    """Whether a table's header says that each row is a rule."""
    return bool(_RULE_COLUMN.search(header.lower()) or _RULES.search(header.lower()))


def names_exceptions(heading: str) -> bool:
    return bool(_EXCEPTIONS.fullmatch(heading))


def with_own_bans(contexts: Iterable[Context]) -> set[tuple[str, ...]]:
    """The headings such as "Do not do these" that have a subheading such as "Do not use `eval`".

    That shows that their subheadings say what to do, and are not what is forbidden.
    """
    paths = (context.headings for context in contexts if len(context.headings) > 1)
    return {path[:-1] for path in paths if _OWN_BAN.match(path[-1]) and _BARE_BAN.fullmatch(path[-2])}


def without_outer_ban(context: Context, *, is_prose: bool) -> Context:
    """A list under a subheading such as "In handlers" may still be what is forbidden."""
    *outer, _, own = context.headings
    name = own.lstrip("0123456789.) ")
    speaks_for_itself = grammar.force(name) >= Force.ORDER or (is_prose and name != own)
    return replace(context, headings=(*outer, own)) if speaks_for_itself else context


def heading_text(context: Context) -> str:
    """All that stands above a rule, but for what only says what kind of file this is, or points elsewhere."""
    title = "" if _EMPTY_TITLE.fullmatch(context.title[:100]) else context.title
    lead_ins = tuple(
        _PLAIN_HEADING.sub(r"\1", each) for each in context.lead_ins if not _EMPTY_LEAD_IN.fullmatch(each)
    )
    title, *above = (code_spans.unwrapped(_LINK, each) for each in (title, *context.headings))
    return Context(title, tuple(above), lead_ins).text


def folders_of(context: Context) -> tuple[str, ...]:
    """The folders or globs that the headings plainly limit their section to."""
    labels = (each for each in context.lead_ins if _words_beside_places(each) <= _MAX_WORDS_BESIDE_A_PLACE)
    above = (context.title, *context.headings, *labels)
    return _innermost(above, _SCOPED) or _innermost(above, _PERHAPS_SCOPED)


def _words_beside_places(lead_in: str) -> int:
    return sum("/" not in word and "*" not in word for word in lead_in.split())


def _innermost(above: tuple[str, ...], form: re.Pattern[str]) -> tuple[str, ...]:
    folders: tuple[str, ...] = ()
    for heading in above:
        named = _named_by(heading, form)
        # "models/" under "api/" may be either models/ or api/models/, so the outer folder stands.
        if named and (not folders or all(each.startswith(folders) for each in named)):
            folders = named
    return folders


def reaches_beyond(words: str, folders: tuple[str, ...], context: Context) -> bool:
    """Whether a rule is also needed elsewhere, as "Update the docs when a flag changes" is under "docs/"."""
    if any(map(_ACCOMPANIES_CODE.search, folders)) and _OCCASION.search(words):
        return True
    if any(not path.removeprefix("./").startswith(folders) for path in _CHANGED_PATH.findall(words)):
        return True
    # In a map of the code, a folder says where a thing is defined, and not who must heed it.
    is_in_a_map = Topic.DESCRIPTION in map(topic_of, context.headings)
    return bool(_ELSEWHERE.search(words) or (is_in_a_map and _EVERYONE.search(code_spans.masked(words))))


def _named_by(heading: str, form: re.Pattern[str]) -> tuple[str, ...]:
    could_be = len(heading) <= 120 and ("/" in heading or "*" in heading)
    if not (match := form.fullmatch(heading) if could_be else None):
        return ()
    places = match["bracketed"] or match["bare"]
    rest = heading.replace(places, "")
    if (
        _NOT_THERE.search(rest)
        or AUXILIARIES.intersection(rest.lower().split())
        or grammar.force(rest) >= Force.ORDER
    ):
        return ()
    named = (each.strip("`") for each in re.split(r",? and |, | & | or ", places))
    # In a heading, `packages/*` means all that is below it.
    found = tuple(re.sub(r"^\.?/|(?<=/)(\*)$", r"\1\1", each) for each in named)
    is_emphasis = any(re.fullmatch(r"[\w*-]*", each) for each in found)
    return () if is_emphasis or any(".." in each or each.startswith("@") for each in found) else found
