"""Proposes a rule from a lesson's words. It calls no model, and what it proposes does nothing until accepted."""

import re
from dataclasses import replace
from functools import lru_cache
from typing import TypeVar

from pmb_lsp.code.anchors.globs import fault_of
from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.memory import Draft
from pmb_lsp.domain.rule import Rule
from pmb_lsp.rules.suggestions.clauses import clauses_of
from pmb_lsp.rules.suggestions.forms import Reading, Suggestion, suggestions_from
from pmb_lsp.rules.validation import with_rule

__all__ = ["Suggestion", "suggested_rule", "suggestion_for", "with_suggestion"]

_Lesson = TypeVar("_Lesson", bound=Draft)
# A longer text says more than one rule can. The limit also bounds the time that reading it takes.
_MAX_LENGTH = 1_200
_EXCEPTION = re.compile(
    r"(?i)\b(?:unless|except|(?<!no )(?<!without )exceptions?(?= is| are|:| for| of)|other than|apart from|sparingly"
    r"|(?:is|are|'s) (?:\w+ )?(?<!not )(?<!never )(?:fine|ok|okay|acceptable|allowed|permitted)|last resort"
    r"|only (?:\w+ )?(?:if|when|for|in|on)|(?:if|when|where|whenever|wherever|as) (?:\w+ )?(?:possible|needed|necessary)"
    r"|optional(?:ly)?|consider (?:using|running))\b"
)


def suggestion_for(lesson: Draft) -> Suggestion | None:
    """Its `files` are None where the lesson has an anchor, which already says where it holds."""
    if not lesson.is_lesson or len(lesson.content) > _MAX_LENGTH:
        return None
    for found in _suggestions(lesson.content, is_anchored=lesson.chosen_anchor is not None):
        suggestion = Suggestion(found.rule.copy(), None if lesson.chosen_anchor else found.files)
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
def _suggestions(text: str, *, is_anchored: bool) -> tuple[Suggestion, ...]:
    if _EXCEPTION.search(re.sub(r"`[^`]*`", "`", text)):
        return ()
    clauses = clauses_of(text)
    readings = (
        Reading(each, clauses[:at], clauses[at + 1 :], is_anchored) for at, each in enumerate(clauses)
    )
    found = (each for reading in readings for each in suggestions_from(reading))
    return tuple(each for each in found if not (each.files and fault_of(each.files)))
