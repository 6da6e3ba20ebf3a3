"""Whether the rule that a lesson's words suggest still waits for a person's answer. It is never stored."""

from itertools import pairwise

from pmb_lsp.domain.author import is_person
from pmb_lsp.domain.memory import Memory
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.rules.suggestions import Suggestion, suggestion_for
from pmb_lsp.store.memories import not_undone

DECLINED = "still true, and without the suggested rule"  # the reason of such a `confirm`


def open_suggestion(lesson: Memory) -> Suggestion | None:
    """For a live lesson that has no rule, whether or not a person has declined it."""
    return suggestion_for(lesson) if lesson.state == "live" and "rule" not in lesson.details else None


def waiting_suggestion(engine: Engine, lesson: Memory) -> Suggestion | None:
    """None once a person has declined it, or taken a rule off the lesson, until that is reworded."""
    found = open_suggestion(lesson)
    if found is None or lesson.revision == 1:
        return found
    with engine.locked():
        history = not_undone(engine.history(lesson))
    is_answered = any(
        after.reason == DECLINED or ("rule" in before.details and "rule" not in after.details)
        for before, after in pairwise(history)
        if after.content == lesson.content and is_person(after.revised_by)
    )
    return None if is_answered else found
