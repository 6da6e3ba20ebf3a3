"""An agent's way to ask for a change that only a person may make."""

import time
from dataclasses import replace

from pmb_lsp.domain.author import is_agent
from pmb_lsp.domain.errors import InvalidInputError, RefusedError
from pmb_lsp.domain.text import require_text
from pmb_lsp.engine.correcting import Correcting
from pmb_lsp.rpc.views import MemoryView
from pmb_lsp.store.proposals import Proposal

_LENGTH = 1_000  # review shows this much, and nobody should accept what they have not seen


class Proposing(Correcting):
    def propose(self, *, memory_id: str, text: str | None, why: str) -> None:
        with self.engine.locked():
            memory = self.engine.catalog.get(memory_id)
        if memory.state != "live" and text is None:
            raise InvalidInputError(
                f"{memory.id} is {memory.state} already; to have it back, propose its text"
            )
        wanted, reason = text and require_text(text, "text", _LENGTH), require_text(why, "why", _LENGTH)
        proposal = Proposal(memory.id, memory.revision, wanted, reason, self.caller.author, time.time())
        self.engine.commit(self.caller.key, lambda: self.engine.records.proposals.save(proposal))

    def accept(self, *, memory_id: str) -> MemoryView:
        """To decline a proposal, confirm or change the memory."""
        if is_agent(self.caller.author):
            raise RefusedError("only a person can accept a proposal")
        with self.engine.locked():
            memory = self.engine.catalog.get(memory_id)
            proposal = self.engine.records.proposals.all().get(memory.id)
        if proposal is None or proposal.revision != memory.revision:
            raise InvalidInputError(f"no proposal is waiting on {memory.id}")
        if proposal.text is None:
            return self.forget(memory_id=memory.id)
        if memory.state != "live":
            replace(self, caller=replace(self.caller, key=None)).restore(memory_id=memory.id)
        why = f"proposed by {proposal.author}: {proposal.why}"
        return self.edit(memory_id=memory.id, text=proposal.text, anchor=None, rule=None, why=why)
