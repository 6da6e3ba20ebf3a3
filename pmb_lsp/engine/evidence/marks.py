"""A person's or an agent's own word on whether a lesson was followed."""

from pmb_lsp.domain.author import is_agent
from pmb_lsp.domain.errors import InvalidInputError, NotFoundError
from pmb_lsp.domain.evidence import Follow, Mark
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.text import require_text
from pmb_lsp.engine.checkout.request import Request


def mark_surfacing(
    request: Request, surface_id: int, followed: bool, applicable: bool, note: str | None
) -> None:
    note = require_text(note, "note") if note and note.strip() else None
    status: Follow = "not_applicable" if not applicable else "followed" if followed else "ignored"

    def write() -> None:
        if not request.engine.records.surfacings.confirm(surface_id):
            raise NotFoundError(f"unknown surface_id {surface_id}; use the one that came with the lesson")
        _mark(request, surface_id, status, note)

    request.engine.commit(request.caller.key, write)


def mark_lesson(request: Request, memory_id: str, followed: bool) -> None:
    """Marks the latest showing."""
    surfacings, lesson = (
        request.engine.records.surfacings,
        require_lesson(request, memory_id, "followed or ignored"),
    )

    def write() -> None:
        _mark(
            request,
            surfacings.latest(lesson) or surfacings.stand_in(lesson),
            "followed" if followed else "ignored",
        )

    request.engine.commit(request.caller.key, write)


def require_lesson(request: Request, memory_id: str, purpose: str) -> Memory:
    with request.engine.locked():
        lesson = request.engine.catalog.get(memory_id)
    if not lesson.is_lesson:
        raise InvalidInputError(f"{lesson.id} is a {lesson.kind}; only a lesson can be {purpose}")
    return lesson


def _mark(request: Request, surface_id: int, status: Follow, note: str | None = None) -> None:
    author = request.caller.author
    mark = Mark(status, "agent" if is_agent(author) else "person")
    request.engine.records.surfacings.mark(surface_id, mark, author, note)
