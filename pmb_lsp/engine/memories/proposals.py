"""An agent's way to ask for a change that only a person may make."""

import time

from pmb_lsp.contract.views import MemoryView
from pmb_lsp.domain.author import is_agent
from pmb_lsp.domain.errors import ChangedMeanwhileError, InvalidInputError, RefusedError
from pmb_lsp.domain.text import printable, require_text
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.memories.revise import edit, forget, restore
from pmb_lsp.store.proposals import Proposal

_LENGTH = 1_000  # review shows this much, and nobody should accept what they have not seen


def propose(request: Request, memory_id: str, text: str | None, why: str) -> None:
    with request.engine.locked():
        memory = request.engine.catalog.get(memory_id)
    if memory.state != "live" and text is None:
        raise InvalidInputError(f"{memory.id} is {memory.state} already; to have it back, propose its text")
    wanted, reason = text and require_text(text, "text", _LENGTH), require_text(why, "why", _LENGTH)
    proposal = Proposal(memory.id, memory.revision, wanted, reason, request.caller.author, time.time())
    request.engine.commit(request.caller.key, lambda: request.engine.records.proposals.save(proposal))


def accept(request: Request, memory_id: str, proposal: str | None = None) -> MemoryView:
    """`proposal` is the stamp of the one that was shown. To decline, confirm or change the memory."""
    if is_agent(request.caller.author):
        raise RefusedError("only a person can accept a proposal")
    with request.engine.locked():
        memory = request.engine.catalog.get(memory_id)
        waiting = request.engine.records.proposals.all().get(memory.id)
    if waiting is None or waiting.revision != memory.revision:
        raise InvalidInputError(f"no proposal is waiting on {memory.id}")
    if proposal not in (None, waiting.stamp):
        change = "to forget it" if waiting.text is None else f"“{printable(waiting.text)}”"
        message = f"The proposal has changed meanwhile, and is now {change}."
        raise ChangedMeanwhileError(message, memory.revision)
    if waiting.text is None:
        return forget(request, memory_id=memory.id)
    if memory.state != "live":
        restore(request.unkeyed, memory_id=memory.id)
    why = f"proposed by {waiting.author}: {waiting.why}"
    return edit(request, memory_id=memory.id, text=waiting.text, anchor=None, rule=None, why=why)
