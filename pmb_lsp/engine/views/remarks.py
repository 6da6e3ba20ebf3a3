"""A person's own words about a lesson, for that person's eyes alone."""

from pmb_lsp.domain.author import is_person, remote_token
from pmb_lsp.domain.evidence import Remark
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.text import printable
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.evidence.descriptions import times_repeated

# The revisions by which a person answers review's offer.
_ANSWERS = ("confirm", "edit")


def persons_words(request: Request, lesson: Memory) -> list[str]:
    """For `show` and hovers."""
    with request.engine.locked():
        last = _quoted(request, request.engine.records.remarks.last_repeat_of(lesson.id))
    first = first_words(request, lesson)
    return [f"{label}: {words}" for label, words in (("You said", first), ("You last said", last)) if words]


def first_words(request: Request, lesson: Memory) -> str | None:
    """Those that led to the lesson, unless they are its text."""
    with request.engine.locked():
        remark = request.engine.records.remarks.first_of(lesson.id)
    return _quoted(request, remark) if remark and remark.words != lesson.content else None


def repetition(request: Request, lesson: Memory) -> dict[str, str]:
    """Review's concern about a lesson that a person has said again, until they have answered it."""
    engine = request.engine
    with engine.locked():
        if lesson.state != "live" or (repeats := engine.ledger.repeats.get(lesson.id)) is None:
            return {}
        since = (
            each
            for each in engine.tables[lesson.scope].in_effect(lesson)
            if each.revised_at > repeats.last_at
        )
        if any(is_person(each.revised_by) and each.action in _ANSWERS for each in since):
            return {}
        words = _quoted(request, engine.records.remarks.last_repeat_of(lesson.id))
    if request.is_enforced(lesson.id):
        return {}  # review has nothing stronger to offer
    reason = f"You have said this before, and again {times_repeated(repeats)}"
    return {"repeated": f"{reason}: {words}" if words else reason}


def _quoted(request: Request, remark: Remark | None) -> str | None:
    return f"“{printable(remark.words)}”" if remark and remote_token(request.author) is None else None
