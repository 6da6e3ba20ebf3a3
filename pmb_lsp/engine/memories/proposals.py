"""An agent's way to ask for a change that only a person may make."""

import time

from pmb_lsp.contract.views import Changed
from pmb_lsp.domain.errors import ChangedMeanwhileError, InvalidInputError
from pmb_lsp.domain.memory import Memory, ProposedRule
from pmb_lsp.domain.rule import digest_of, named_rule
from pmb_lsp.domain.text import printable, require_text
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.memories.changes import make_change
from pmb_lsp.engine.memories.revise import reworded, steps_to_forget, steps_to_restore, without_proposed_rule
from pmb_lsp.engine.memories.steps import Step
from pmb_lsp.rules.validation import with_rule
from pmb_lsp.store.proposals import Proposal

_LENGTH = 1_000  # review shows this much, and nobody should accept what they have not seen


def propose(request: Request, memory_id: str, text: str | None, why: str) -> None:
    memory = request.memory(memory_id)
    if memory.state != "live" and text is None:
        raise InvalidInputError(f"{memory.id} is {memory.state} already; to have it back, propose its text")
    wanted, reason = text and require_text(text, "text", _LENGTH), require_text(why, "why", _LENGTH)
    proposal = Proposal(memory.id, memory.revision, wanted, reason, request.author, time.time())
    request.engine.commit(request.key, lambda: request.engine.records.proposals.save(proposal))


def accept(request: Request, memory_id: str, proposal: str | None = None) -> Changed:
    """`proposal` is the stamp of the one that was shown. To decline, confirm or change the memory."""
    request.require_person("accept a proposal")
    return make_change(request, lambda: _steps_to_accept(request, memory_id, proposal), action="accept")


def proposed_rule(memory: Memory) -> ProposedRule | None:
    """It is kept with its lesson, so it does not take the place of a proposal about the text."""
    return memory.details.get("proposed_rule") if memory.state == "live" else None


def rule_stamp(proposed: ProposedRule) -> str:
    """Tells it from one that takes its place."""
    return f"rule {digest_of(proposed['rule'])}"


def _step_to_accept_rule(lesson: Memory, proposed: ProposedRule, stamp: str | None) -> Step:
    if stamp not in (None, rule_stamp(proposed)):
        message = f"The proposal has changed meanwhile, and is now {named_rule(proposed['rule'])}."
        raise ChangedMeanwhileError(printable(message), lesson.revision)
    details = with_rule(lesson, proposed["rule"])
    return Step(
        lesson, "edit", {"details": without_proposed_rule(details)}, f"proposed by {proposed['author']}"
    )


def _steps_to_accept(request: Request, memory_id: str, stamp: str | None) -> list[Step]:
    engine, memory = request.engine, request.catalog.get(memory_id)
    proposal = engine.records.proposals.of(memory.id)
    is_waiting, proposed = (
        proposal and proposal.is_waiting(memory, engine.history(memory)),
        proposed_rule(memory),
    )
    if proposed and (stamp == rule_stamp(proposed) or not is_waiting):
        return [_step_to_accept_rule(memory, proposed, stamp)]
    if not (proposal and is_waiting):
        raise InvalidInputError(f"no proposal is waiting on {memory.id}")
    if stamp not in (None, proposal.stamp):
        change = "to forget it" if proposal.text is None else f"“{printable(proposal.text)}”"
        message = f"The proposal has changed meanwhile, and is now {change}."
        raise ChangedMeanwhileError(message, memory.revision)
    if proposal.text is None:
        return steps_to_forget(engine, memory)
    restored, *others = steps_to_restore(request, memory)
    fields = restored.fields | reworded(restored.after, proposal.text)
    return [Step(memory, "edit", fields, f"proposed by {proposal.author}: {proposal.why}"), *others]
