"""Changes that wait for a person: those that an agent asks for, and a rule that a lesson's words suggest."""

import time
from dataclasses import replace
from typing import NamedTuple

from pmb_lsp.contract.views import Changed
from pmb_lsp.domain.errors import ChangedMeanwhileError, InvalidInputError
from pmb_lsp.domain.memory import Memory, ProposedRule
from pmb_lsp.domain.rule import digest_of, placed_rule
from pmb_lsp.domain.text import printable, require_text
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.memories.changes import make_change
from pmb_lsp.engine.memories.enforcement import require_enforceable, require_person_to_enforce
from pmb_lsp.engine.memories.revise import reworded, steps_to_forget, steps_to_restore, without_proposed_rule
from pmb_lsp.engine.memories.steps import Step
from pmb_lsp.engine.memories.suggested_rules import open_suggestion
from pmb_lsp.rules.suggestions import with_suggestion
from pmb_lsp.rules.validation import with_rule
from pmb_lsp.store.proposals import Proposal

_LENGTH = 1_000  # review shows this much, and nobody should accept what they have not seen


class OfferedRule(NamedTuple):
    lesson: Memory  # as it would be with the rule
    author: str | None  # None if its words suggest it

    @property
    def words(self) -> str:
        return placed_rule(self.lesson.details["rule"], self.lesson.chosen_anchor)

    @property
    def stamp(self) -> str:
        """Tells it from one that takes its place, or that is on other code."""
        anchor = self.lesson.chosen_anchor
        return f"rule {digest_of(self.lesson.details['rule'], anchor.portable if anchor else '')}"


def propose(request: Request, memory_id: str, text: str | None, why: str) -> None:
    memory = request.memory(memory_id)
    if memory.state != "live" and text is None:
        raise InvalidInputError(f"{memory.id} is {memory.state} already; to have it back, propose its text")
    wanted, reason = text and require_text(text, "text", _LENGTH), require_text(why, "why", _LENGTH)
    proposal = Proposal(memory.id, memory.revision, wanted, reason, request.author, time.time())
    request.engine.commit(request.key, lambda: request.engine.records.proposals.save(proposal))


def accept(
    request: Request, memory_id: str, proposal: str | None = None, enforce: bool | None = None
) -> Changed:
    """`proposal` is the stamp of the one that was shown. To decline, confirm or change the memory."""
    request.require_person("accept a proposal")
    require_person_to_enforce(request, enforce)

    def plan() -> list[Step]:
        first, *others = _steps_to_accept(request, memory_id, proposal)
        if enforce:
            require_enforceable(first.after)
        return [first._replace(enforce=enforce), *others]

    return make_change(request, plan, action="accept")


def proposed_rule(memory: Memory) -> ProposedRule | None:
    """It is kept with its lesson, so it does not take the place of a proposal about the text."""
    return memory.details.get("proposed_rule") if memory.state == "live" else None


def offered_rule(lesson: Memory) -> OfferedRule | None:
    """An agent's, or else the one that the lesson's words suggest."""
    if proposed := proposed_rule(lesson):
        details = without_proposed_rule(lesson.details) | {"rule": proposed["rule"]}
        return OfferedRule(replace(lesson, details=details), proposed["author"])
    suggestion = open_suggestion(lesson)
    return suggestion and OfferedRule(with_suggestion(lesson, suggestion), None)


def _step_to_accept_rule(lesson: Memory, offered: OfferedRule, stamp: str | None) -> Step:
    if stamp not in (None, offered.stamp):
        message = f"The proposal has changed meanwhile, and is now {offered.words}."
        raise ChangedMeanwhileError(printable(message), lesson.revision)
    reason = f"proposed by {offered.author}" if offered.author else "suggested by its words"
    anchor, rule = offered.lesson.anchor, offered.lesson.details["rule"]
    details = without_proposed_rule(with_rule(replace(lesson, anchor=anchor), rule))
    return Step(lesson, "edit", {"details": details, "anchor": anchor}, reason)


def _steps_to_accept(request: Request, memory_id: str, stamp: str | None) -> list[Step]:
    engine, memory = request.engine, request.catalog.get(memory_id)
    proposal, offered = engine.records.proposals.of(memory.id), offered_rule(memory)
    is_waiting = proposal and proposal.is_waiting(memory, engine.history(memory))
    if offered and (stamp == offered.stamp or not is_waiting):
        return [_step_to_accept_rule(memory, offered, stamp)]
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
