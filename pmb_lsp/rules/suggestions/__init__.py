"""Proposes a rule from a lesson's words, with no model. What it proposes does nothing until accepted.

`wording` and `clauses` read the text, and `bans` finds the names that it speaks against. `prohibitions` and
`requirements` turn a clause into a rule, unless `circumstances` finds a limit on it that no rule can check:
a lesson is better off with no rule than with one that says more. `headings` does the same for what stood
above an imported lesson.
"""

import re
from dataclasses import replace
from functools import lru_cache, partial
from typing import TypeVar

from pmb_lsp.code.anchors.globs import fault_of
from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.memory import Draft
from pmb_lsp.domain.rule import Rule
from pmb_lsp.rules.suggestions import bans, headings, prohibitions, requirements
from pmb_lsp.rules.suggestions.clauses import readings_of
from pmb_lsp.rules.suggestions.suggestion import Suggestion
from pmb_lsp.rules.validation import with_rule

__all__ = ["Suggestion", "suggested_rule", "suggestion_for", "with_suggestion"]

_Lesson = TypeVar("_Lesson", bound=Draft)
# A longer text says more than one rule can. The limits also bound the time that reading one takes.
_MAX_LENGTH, _MAX_WORD = 1_200, 200
_EXCEPTION = re.compile(
    r"(?i)\b(?:unless|(?<!bare )except|(?:the|one|only) exception|either works"
    r"|(?<!no )(?<!without )exceptions?(?= is| are|:| for)|other than|apart from"
    r"|(?:is|are|'s) (?:\w+ )?(?<!not )(?<!never )(?:fine|ok|okay|acceptable|allowed|permitted)"
    r"|sparingly|last resort|optional(?:ly)?|consider (?:using|running))\b"
)


def suggestion_for(lesson: Draft) -> Suggestion | None:
    """Its `files` are None where the lesson has an anchor, which already says where it holds."""
    if not lesson.is_lesson or len(lesson.words) > _MAX_LENGTH or lesson.details.get("on_request"):
        return None
    anchor = lesson.chosen_anchor
    own_files = anchor.path if anchor and anchor.kind in ("file", "glob") else None
    heading = lesson.details.get("heading", "") if lesson.words != lesson.content else ""
    for found in _under_heading(heading, lesson.words, anchor is not None, own_files):
        suggestion = found._replace(rule=found.rule.copy(), files=None if anchor else found.files)
        try:
            return suggestion._replace(rule=with_suggestion(lesson, suggestion).details["rule"])
        except InvalidInputError:  # such as a pattern that is no code in its anchor's language
            continue
    return None


def suggested_rule(lesson: Draft) -> Rule | None:
    """One that is right for the lesson as it is. `suggestion_for` also gives those that need an anchor."""
    found = suggestion_for(lesson)
    return found.rule if found and not found.files else None


def with_suggestion(lesson: _Lesson, suggestion: Suggestion) -> _Lesson:
    """The lesson as it would be once the suggestion is accepted."""
    placed = replace(lesson, anchor=Anchor("glob", suggestion.files)) if suggestion.files else lesson
    return replace(placed, details=with_rule(placed, suggestion.rule))


@lru_cache(maxsize=16_384)  # review asks about every lesson, each time it is drawn
def _under_heading(
    heading: str, words: str, is_anchored: bool, own_files: str | None
) -> tuple[Suggestion, ...]:
    """The words are read alone, unless a heading turns them around or gives their occasion."""
    if _EXCEPTION.search(re.sub(r"`[^`]*`", "`", words)) or headings.has_exception(heading):
        return ()
    read = partial(_suggestions, is_anchored=is_anchored, own_files=own_files)
    if ban := headings.ban_on(words, heading):
        if headings.has_its_own_ban(words):
            return ()
        # A heading's own rule is not that of each line under it.
        its_own = [each.rule for each in read(ban)]
        found = [each for each in read(f"{ban}: {words}") if _only_forbids(each) and each.rule not in its_own]
    elif occasion := headings.occasion_for(words, heading):
        found = [*filter(headings.asks, read(f"{occasion}: {words}")), *read(words)]
    else:
        found = [*read(words)]
    return tuple(filter(None, (headings.within(heading, each, is_anchored=is_anchored) for each in found)))


def _only_forbids(suggestion: Suggestion) -> bool:
    return not headings.asks(suggestion) and "instead" not in suggestion.rule


def _suggestions(text: str, is_anchored: bool, own_files: str | None) -> tuple[Suggestion, ...]:
    if max(map(len, text.split()), default=0) > _MAX_WORD:
        return ()
    readings = readings_of(text, is_anchored, own_files)
    found: list[Suggestion | None] = []
    for reading in readings:
        found += [prohibitions.rule_for(ban, reading) for ban in bans.denials_in(reading)]
        found += [requirements.run(reading), requirements.also_change(reading)]
    # What a lesson orders comes before what it only implies.
    found += [prohibitions.rule_for(ban, each) for each in readings for ban in bans.verdicts_in(each)]
    found += map(prohibitions.rival_manager, readings)
    return tuple(each for each in found if each and not (each.files and fault_of(each.files)))
