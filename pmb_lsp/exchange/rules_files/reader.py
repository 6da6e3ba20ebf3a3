"""Picks the rules out of a rules file, and leaves its descriptions, catalogues and examples.

Each passage gets points for its own wording, for the headings above it, and for its neighbours: a plain
statement among orders is a convention, and the same words in a map of the code are a description.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, lru_cache, reduce
from typing import NamedTuple

from pmb_lsp.domain.memory import plain
from pmb_lsp.exchange import markdown
from pmb_lsp.exchange.markdown import COLONS, Context
from pmb_lsp.exchange.records import MarkdownItem
from pmb_lsp.exchange.rules_files import grammar, headings, passages
from pmb_lsp.exchange.rules_files.grammar import Force
from pmb_lsp.exchange.rules_files.headings import Topic
from pmb_lsp.exchange.rules_files.passages import MAX_LENGTH, Passage

_POINTS_NEEDED = 4
_FOR_WORDING = {Force.NONE: 0, Force.HINT: 2, Force.NORM: 4, Force.ORDER: 6, Force.OBLIGATION: 9}
_FOR_TOPIC = {
    Topic.DUTIES: 8,
    Topic.RULES: 4,
    Topic.PRACTICE: 2,
    Topic.UNKNOWN: 0,
    Topic.DESCRIPTION: -2,
    Topic.EXPLANATION: -5,
}
_FOR_NEIGHBOURS = 5  # if they are all worded as instructions
_MOST_FOR_PROSE = 3  # from what is around it: between rules, prose mostly explains them
_SHARE_FROM_AFAR = 0.4  # of a topic's points, if another heading stands between
_FOR_A_DESCRIPTION = -3
_LABEL_WORDS = 4
_MAX_JOINED_LENGTH = 800  # of a rule with a list that could also stand apart
_MAX_LIMITS = 4  # that the other items of its list add to a rule

_plain = lru_cache(maxsize=16_384)(plain)


class Rules(NamedTuple):
    items: tuple[MarkdownItem, ...]  # redacted, each on one line

    @property
    def texts(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(item.text for item in self.items))


@lru_cache(maxsize=64)
def read_rules(text: str) -> Rules:
    """A rule that is written twice is there twice."""
    _, blocks = markdown.read_blocks(text)
    sections = [section for section in passages.sections(blocks) if section]
    corrected = headings.with_own_bans(section[0].context for section in sections)
    heading_text, folders_of = cache(headings.heading_text), cache(headings.folders_of)
    items = []
    for rule in (part for whole in _rules_under_headings(sections) for part in _within_limit(whole)):
        context = rule.context
        if context.headings[:-1] in corrected:
            context = headings.without_outer_ban(context, is_prose=rule.form == "prose")
        folders = folders_of(context)
        folders = () if folders and headings.reaches_beyond(rule.words, folders, context) else folders
        items.append(
            MarkdownItem(heading_text(context), _plain(rule.words), lines=rule.lines, folders=folders)
        )
    return Rules(tuple(items))


def _rules_under_headings(sections: list[list[Passage]]) -> list[Passage]:
    """A section called "Exceptions" goes with each rule of the section before it."""
    rules: list[Passage] = []
    latest = 0  # where the rules of that section start
    for section in sections:
        heading = "".join(section[0].context.headings[-1:])
        if latest < len(rules) and headings.names_exceptions(heading):
            exceptions = f"{heading}: {passages.in_a_row(_joined(each).words for each in section)}"
            if not grammar.is_about_errors(exceptions):
                rules[latest:] = (_with(rule, exceptions) for rule in rules[latest:])
                latest = len(rules)
                continue
        latest = len(rules)
        rules += _rules_of(section)
    return rules


def _rules_of(section: list[Passage]) -> list[Passage]:
    if rules := _rules_among(section):
        return rules
    # "Never commit secrets" may be a heading, with only its reason or an example below it.
    heading = "".join(section[0].context.headings[-1:])
    is_the_rule = grammar.force(heading) == Force.OBLIGATION and _is_an_order(heading)
    return section[:1] if is_the_rule and section[0].form == "prose" else []


def _rules_among(group: list[Passage], led_in: Topic = Topic.UNKNOWN) -> list[Passage]:
    """`led_in` is what the passage that introduces the group says of it."""
    votes = [_force(passage) >= Force.NORM for passage in group]
    total = sum(votes)
    rules: list[Passage] = []
    listed_from = 0  # where the rules of the latest list start
    for passage, vote in zip(group, votes, strict=True):
        if passage.form == "prose" and listed_from < len(rules) and _is_exception(passage):
            rules[listed_from:] = (_with(rule, _joined(passage).words) for rule in rules[listed_from:])
            listed_from = len(rules)
            continue
        # One order beside one description is no majority.
        share = (total - vote) / max(len(group) - 1, 2)
        found = _rules_in(passage, _points(passage, led_in, share) >= _POINTS_NEEDED, led_in)
        listed_from = len(rules) if passage.form == "prose" else listed_from
        rules += found
        listed_from = len(rules) if passage.form == "prose" and not passage.below else listed_from
    return _with_limits_among(group, rules)


def _is_exception(passage: Passage) -> bool:
    return grammar.is_exception(passage.words) and not grammar.is_about_errors(_joined(passage).words)


def _with_limits_among(group: list[Passage], rules: list[Passage]) -> list[Passage]:
    """One passage may limit all the others, or allow what another forbids under the same name."""
    for limit in [limit for each in group if each.form != "prose" and (limit := _limit_on_list(each))][
        :_MAX_LIMITS
    ]:
        rules = [_with(rule, limit) for rule in rules]
    for allowance in [allowance for each in group for allowance in _allowances(each)][:_MAX_LIMITS]:
        subject = grammar.subject_words(allowance)
        rules = [
            _with(rule, allowance)
            if grammar.restricts(rule.words) and subject & grammar.subject_words(rule.words)
            else rule
            for rule in rules
        ]
    return rules


def _limit_on_list(item: Passage) -> str:
    return grammar.limit_on_its_list(item.words)


def _allowances(passage: Passage) -> list[str]:
    """An exception that opens an item has been joined to the item before it, but may be to any."""
    if passage.form == "row":
        return []
    if grammar.permits(passage.words):
        return [
            _joined(passage).words if passage.words.endswith(COLONS) else grammar.sentences(passage.words)[0]
        ]
    return passage.exceptions


def _rules_in(passage: Passage, is_rule: bool, led_in: Topic) -> list[Passage]:
    if not passage.below:
        return [passage] if is_rule and not _is_only_a_label(passage) else []
    *earlier, last = grammar.sentences(passage.words)
    is_label = len(passage.words.split()) <= _LABEL_WORDS and not passage.words.endswith(".")
    topic = _topic_below(last, is_label) or (led_in if is_label else Topic.UNKNOWN)
    if _is_inseparable(passage, last):
        is_a_choice = _any_order(each.prose for each in passage.below) and grammar.binds_its_list(last)
        return [_joined(passage)] if is_rule or is_a_choice or _rules_among(passage.below, topic) else []
    instructs = is_rule and grammar.force(passage.prose) >= (Force.ORDER if is_label else Force.HINT)
    if instructs and _is_one_rule(passage, last, is_label):
        whole = _joined(passage)
        if len(whole.words) <= _MAX_JOINED_LENGTH:
            return [whole]
    below = _rules_among(passage.below, topic)
    announces = last.endswith(COLONS) or (
        grammar.points_ahead(last) and len(last.split()) <= 2 * _LABEL_WORDS
    )
    only_leads_in = is_label or (announces and not _any_order(earlier))
    if not instructs or (below and only_leads_in):
        return below
    return [_with(passage, *_exceptions_below(passage)), *below]


def _is_inseparable(passage: Passage, last: str) -> bool:
    """Its items are alternatives or conditions, or one of them is an exception to it."""
    if grammar.binds_its_list(last) or any(grammar.is_alternative(each.words) for each in passage.below):
        return True
    return passage.form != "prose" and _any_order([passage.prose]) and bool(_exceptions_below(passage))


def _exceptions_below(passage: Passage) -> list[str]:
    return [
        exception
        for each in passage.below
        for exception in (
            [_joined(each).words] if _is_exception(each) or grammar.permits(each.words) else each.exceptions
        )
    ]


def _is_one_rule(passage: Passage, last: str, is_label: bool) -> bool:
    """Whether its list completes it or gives its details, as against holding rules of its own."""
    if passage.form == "prose" and not last.endswith(COLONS):
        return False
    if not _any_order(each.prose for each in _descendants(passage)):
        return not is_label or _is_an_order(last)
    if is_label or grammar.points_ahead(last):
        return False
    return _is_an_order(last) or not last.endswith(COLONS)


def _is_an_order(lead_in: str) -> bool:
    """As "Create `NAME.go`:" is. "In tests, never:" and "You must:" leave the verb to their items."""
    return grammar.force(lead_in) >= Force.ORDER and not grammar.lacks_its_verb(lead_in)


def _any_order(texts: Iterable[str]) -> bool:
    return any(grammar.force(text) >= Force.ORDER for text in texts)


def _topic_below(lead_in: str, is_label: bool) -> Topic | None:
    if not is_label and not lead_in.endswith(COLONS):
        return None
    topic = headings.topic_of(lead_in)
    if topic != Topic.DUTIES and not is_label and grammar.force(lead_in) >= Force.ORDER:
        return Topic.RULES
    return None if topic == Topic.UNKNOWN else topic


def _is_only_a_label(passage: Passage) -> bool:
    """What it leads in to has it among its headings."""
    *earlier, last = grammar.sentences(passage.words)
    is_complete = (
        len(last.split()) > 2 * _LABEL_WORDS and _is_an_order(last) and not grammar.points_ahead(last)
    )
    return last.endswith(COLONS) and not is_complete and not _any_order(earlier)


def _points(passage: Passage, led_in: Topic, neighbours: float) -> float:
    force = _force(passage)
    topic, is_near = (led_in, True) if led_in != Topic.UNKNOWN else _topic(passage.context)
    if force < Force.ORDER and grammar.is_aside(passage.prose):
        return 0
    if passage.form == "commands":
        return _POINTS_NEEDED * (force == Force.OBLIGATION or (topic == Topic.DUTIES and is_near))
    if passage.form == "row" and headings.heads_rules(passage.header):
        topic, is_near = Topic.DUTIES, True
    around: float = _FOR_TOPIC[topic] if is_near else _FOR_TOPIC[topic] * _SHARE_FROM_AFAR
    if topic == Topic.DESCRIPTION:
        around = 2 * _FOR_TOPIC[topic] if passage.form == "step" else around  # a walk-through
    elif topic != Topic.EXPLANATION:
        around += _FOR_NEIGHBOURS * neighbours
    if passage.form == "prose":
        around = min(around, _MOST_FOR_PROSE)
    is_a_convention = topic == Topic.RULES and is_near and grammar.gives_a_form(passage.prose)
    describes = force < Force.NORM and topic != Topic.DUTIES and grammar.describes(passage.prose)
    describes = describes and not is_a_convention
    return _FOR_WORDING[force] + around + _FOR_A_DESCRIPTION * describes


def _force(passage: Passage) -> Force:
    """In a numbered list, "Run the tests: `make test`" is an order and no entry in a catalogue."""
    label = passage.prose.partition(": ")[0] if passage.form == "step" else ""
    return max(grammar.force(passage.prose), grammar.force(label))


def _topic(context: Context) -> tuple[Topic, bool]:
    """That of the nearest heading which has one, and whether no other heading stands between."""
    above = context.headings or (context.title,)
    topics = [headings.topic_of(heading) for heading in reversed(above)]
    if topics[0] == Topic.PRACTICE and Topic.RULES in topics:  # "Conventions", then "Errors"
        return Topic.RULES, True
    for distance, topic in enumerate(topics):
        if topic != Topic.UNKNOWN:
            return topic, distance == 0 or headings.names_rules_in_another_language(above[-1 - distance])
    return Topic.UNKNOWN, True


def _descendants(passage: Passage) -> Iterator[Passage]:
    for each in passage.below:
        yield each
        yield from _descendants(each)


def _joined(passage: Passage) -> Passage:
    """With its whole list."""
    if not passage.below:
        return passage
    parts = list(map(_joined, passage.below))
    listed = passages.in_a_row(
        f"[{part.words}]" if each.below else part.words
        for each, part in zip(passage.below, parts, strict=True)
    )
    opening = passage.words if passage.words.endswith(COLONS) else f"{passage.words.rstrip('.')}:"
    lines = range(passage.lines.start, max(passage.lines.stop, parts[-1].lines.stop))
    return replace(passage, words=f"{opening} {listed}", lines=lines, below=[])


def _with(rule: Passage, *exceptions: str) -> Passage:
    unsaid = [each for each in exceptions if each not in rule.words]
    return replace(rule, words=reduce(passages.in_sequence, unsaid, rule.words)) if unsaid else rule


def _within_limit(rule: Passage) -> Iterator[Passage]:
    """A wall of text is cut between sentences, and each part keeps the first sentence and any exception."""
    if len(rule.words) <= MAX_LENGTH:
        yield rule
        return
    first, *later = grammar.sentences(rule.words)
    parts = [first]
    for sentence in later:
        room = MAX_LENGTH if grammar.leans_back(sentence) else _MAX_JOINED_LENGTH
        if len(parts[-1]) + len(sentence) < room:
            parts[-1] += f" {sentence}"
        else:
            parts.append(sentence)
    exceptions = [each for each in later if grammar.is_exception(each) or grammar.permits(each)]
    for place, part in enumerate(parts):
        context = rule.context.under(first) if place else rule.context
        whole = _with(replace(rule, words=part, context=context), *exceptions)
        if len(whole.words) <= MAX_LENGTH and grammar.force(part) >= Force.ORDER:
            yield whole
