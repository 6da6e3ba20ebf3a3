"""Records an agent's batch, and warns it if it concludes something without having read memory."""

from collections.abc import Sequence
from typing import Any

from pmb_lsp.contract.views import BatchResult, Note
from pmb_lsp.domain.items import Item
from pmb_lsp.domain.memory import Draft
from pmb_lsp.engine.agent.delivery import first_servable, hand_over, unknown_to_agent
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.memories.record import read_batch, store_batch
from pmb_lsp.engine.search import relevant_to

_WARNING = (
    "You wrote a summary or a decision without reading this project's memory first. It was stored, but check "
    "it against the notes in `missed`, and call `prepare` before your next task."
)
_CONCLUSIONS = ("summary", "decision")
_MISSED_ITEMS = 3


def record_batch(request: Request, items: list[Any]) -> BatchResult:
    batch = read_batch(request, items)
    missed = _missed(request.unkeyed, [item.draft for item in batch if isinstance(item, Item)])
    result = store_batch(request, batch)
    return result if missed is None else {"warning": _WARNING, "missed": missed, **result}


def _missed(request: Request, drafts: Sequence[Draft]) -> list[Note] | None:
    """None if there is nothing to warn of. Call it before the drafts are stored."""
    conversation, engine = request.caller.conversation, request.engine
    text = "\n".join(draft.content for draft in drafts if draft.kind in _CONCLUSIONS)
    if not text or conversation is None or request.caller.rival_turns:
        return None
    with engine.locked():
        if engine.records.conversations.has(conversation, "informed"):
            return None
        earlier = [memory for memory in engine.catalog.select() if memory.session != conversation]
    if not earlier:
        return None
    relevant = relevant_to(request, text)
    others = [each.memory for each in relevant.others if each.memory.session != conversation]
    standing = [memory for memory in earlier if memory.kind == "decision" or memory.is_open_goal]
    lessons, context = hand_over(
        request,
        "read_first",
        first_servable(
            request, _MISSED_ITEMS, unknown_to_agent(request, (each.memory for each in relevant.lessons))
        ),
        first_servable(request, _MISSED_ITEMS, others or standing),
    )
    return lessons + context
