"""Whether the rule that a lesson's words suggest still waits for a person's answer. It is never stored."""

from pmb_lsp.domain.memory import Memory
from pmb_lsp.engine.state.counted_rules import is_declined
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.rules.suggestions import Suggestion, suggestion_for


def open_suggestion(lesson: Memory) -> Suggestion | None:
    """For a live lesson that has no rule, whether or not a person has declined it."""
    return suggestion_for(lesson) if lesson.state == "live" and "rule" not in lesson.details else None


def waiting_suggestion(engine: Engine, lesson: Memory) -> Suggestion | None:
    """None once a person has declined it, or taken a rule off the lesson, until that is reworded."""
    found = open_suggestion(lesson)
    if found is None or lesson.revision == 1:
        return found
    with engine.locked():
        return None if is_declined(lesson, engine.history(lesson)) else found
