"""Keeps in memory what a conversation was told and has lost, while the store cannot be written."""

from collections.abc import Sequence

from pmb_lsp.agents.events import Event, Injection
from pmb_lsp.domain.errors import UnavailableError
from pmb_lsp.domain.evidence import ALL_MEMORY
from pmb_lsp.domain.framing import framed
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.evidence.trials import can_be_withheld
from pmb_lsp.engine.notes import Offer, notes_for
from pmb_lsp.engine.state.context import Context


def note_event(request: Request, event: Event, losses: Sequence[tuple[float, float]]) -> None:
    """In place of `log_event`. `losses` are those that the event is the first to report."""
    engine, conversation = request.engine, event["conversation"]
    with engine.locked():
        context = engine.workbench.context(conversation, event.get("subagent", ""))
        if event["kind"] == "start" and not engine.records.conversations.has(conversation, "informed"):
            context.unrecorded_flags.setdefault("owed_brief", True)
        for first, last in losses:
            context.losses.add((first, last))
            context.lose(last)
            context.unrecorded_flags = {"has_standing": False, "owed_brief": not first}
            context.has_unrecorded_loss = True


def tell(
    request: Request, event: Event, context: Context, offers: Sequence[Offer], lines: Sequence[str]
) -> Injection | None:
    """They count as told at once. No trial enrols the conversation, but one that has goes on withholding."""
    with request.engine.locked():
        draws = request.engine.records.trials.draws(event["conversation"])
        withheld = {draw.subject for draw in draws if draw.withheld}
        optional = {each.memory.id for each in offers if can_be_withheld(request.engine, each.memory)}
        hidden = optional if ALL_MEMORY in withheld else optional & withheld
        given = [each for each in offers if each.memory.id not in hidden]
        notes = notes_for(given, {}) + ([] if ALL_MEMORY in withheld else list(lines))
        text = framed(notes, is_first=not context.confirmed()) if notes else ""
        context.expect((each.memory.id, each.memory.wording) for each in given)
        context.confirm(each.memory.id for each in given)
        context.has_standing = True
        context.unrecorded_flags = {"has_standing": True, "owed_brief": False}
    return Injection(id=0, text=text) if text else None


def marked(request: Request, event: Event, injection: Injection | None, error: UnavailableError) -> Injection:
    """So that the hook spools the event, and the person hears why once."""
    result: Injection = {**(injection or Injection(id=0, text="")), "is_unrecorded": True}
    with request.engine.locked():
        context = request.engine.workbench.context(event["conversation"])
        if event["kind"] in ("start", "prompt") and not context.has_heard_of_fault:
            context.has_heard_of_fault = True
            result["notice"] = f"pmb-lsp: lessons are still given, but nothing new is stored: {error}"
    return result
