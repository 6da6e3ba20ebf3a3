"""A person's or an agent's own word on whether a lesson was followed."""

from pmb_lsp.contract.views import Done
from pmb_lsp.domain.author import is_agent
from pmb_lsp.domain.errors import InvalidInputError, NotFoundError
from pmb_lsp.domain.evidence import Follow, Mark
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.text import require_text
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.memories.changes import change_evidence
from pmb_lsp.engine.memories.summaries import summarise


def mark_surfacing(
    request: Request, surface_id: int, followed: bool, applicable: bool, note: str | None
) -> None:
    note = require_text(note, "note") if note and note.strip() else None
    status: Follow = "not_applicable" if not applicable else "followed" if followed else "ignored"

    def write() -> None:
        if not request.engine.records.surfacings.confirm(surface_id):
            raise NotFoundError(f"unknown surface_id {surface_id}; use the one that came with the lesson")
        mark = Mark(status, "agent" if is_agent(request.caller.author) else "person")
        request.engine.records.surfacings.mark(surface_id, mark, request.caller.author, note)

    request.engine.commit(request.caller.key, write)


def mark_lesson(request: Request, memory_id: str, followed: bool) -> Done:
    """Marks the latest showing."""
    lesson, surfacings = (
        require_lesson(request, memory_id, "followed or ignored"),
        request.engine.records.surfacings,
    )
    status: Follow = "followed" if followed else "ignored"

    def write() -> dict[str, object]:
        return {"mark": (status, surfacings.mark_latest(lesson, status, request.caller.author))}

    return summarise(request, change_evidence(request, lesson.id, f"mark {status}", write))


def require_lesson(request: Request, memory_id: str, purpose: str) -> Memory:
    with request.engine.locked():
        lesson = request.engine.catalog.get(memory_id)
    if not lesson.is_lesson:
        raise InvalidInputError(f"{lesson.id} is a {lesson.kind}; only a lesson can be {purpose}")
    return lesson
