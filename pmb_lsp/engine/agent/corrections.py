"""Keeps a person's lasting correction of an agent as a lesson."""

import time

from pmb_lsp.domain.author import PERSON
from pmb_lsp.domain.corrections import durable_note
from pmb_lsp.domain.evidence import Turn
from pmb_lsp.domain.memory import CORRECTION, Details, Draft
from pmb_lsp.domain.redaction import redact
from pmb_lsp.domain.text import headline
from pmb_lsp.engine.checkout.request import Request


def keep_correction(request: Request, turn: Turn, prompt: str, length: int = 0) -> str | None:
    """Returns a notice for the person. `length` is the whole prompt's, if this is only a part."""
    engine = request.engine
    if not engine.settings.corrections_enabled or (note := durable_note(prompt)) is None:
        return None
    details: Details = {"source": CORRECTION}
    draft = Draft(
        kind="lesson", content=note, occurred_at=time.time(), session=turn.conversation, details=details
    )
    with engine.locked():
        is_first = engine.records.turns.of(turn.conversation)[0].id == turn.id
        # A first prompt that says much else sets a task, whose conditions need not outlast it.
        is_task = is_first and len(note) < (length or len(prompt)) * 0.8
        if is_task or engine.ever_identical(draft.identity):
            return None
        lesson_id = engine.commit(None, lambda: engine.tables["project"].add(draft, PERSON).id)
        engine.workbench.kept.append((time.time(), lesson_id))
    return f'Kept as a lesson: "{headline(redact(note), 200)}". To undo: pmb-lsp forget {lesson_id}'
