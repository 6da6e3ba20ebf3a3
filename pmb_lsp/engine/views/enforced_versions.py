"""The enforced lessons that somebody else has changed or removed, for review."""

from collections.abc import Iterator

from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.rule import placed_rule
from pmb_lsp.domain.text import printable
from pmb_lsp.engine.checkout.request import Request


def outdated_enforcements(request: Request) -> Iterator[tuple[Memory, str]]:
    """Each lesson as this checkout has it, with the reason."""
    enforcements = request.engine.enforcements
    with request.engine.locked():
        lessons = filter(None, map(request.catalog.find, enforcements.versions))
        pairs = [(each, old) for each in lessons if (old := enforcements.outdated(each))]
    for lesson, old in pairs:
        now = _binding(lesson) if lesson.state == "live" else ""
        change = f"now has {now}" if now else f"is {lesson.state} here"
        yield lesson, printable(f"you still enforce {_binding(old)}, but the lesson {change}")


def _binding(lesson: Memory) -> str:
    rule = lesson.details.get("rule")
    return placed_rule(rule, lesson.chosen_anchor) if rule else "no rule"
