"""A person's or an agent's decision on a pair: merge the two, or keep them apart."""

from pmb_lsp.contract.duplicates import Revisions
from pmb_lsp.contract.views import Changed
from pmb_lsp.domain.author import is_agent
from pmb_lsp.domain.errors import InvalidInputError, RefusedError
from pmb_lsp.domain.memory import ANNOTATE, Memory
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.duplicates.verdicts import is_shared
from pmb_lsp.engine.memories.changes import make_change
from pmb_lsp.engine.memories.permissions import as_seen, is_a_persons, may_only_annotate
from pmb_lsp.engine.memories.relatives import active_subfacts, carried_over, kept_apart, merged
from pmb_lsp.engine.memories.revise import reason_from
from pmb_lsp.engine.memories.steps import Step


def merge(
    request: Request, memory_id: str, into: str, why: str | None = None, revisions: Revisions = (None, None)
) -> Changed:
    engine = request.engine
    reason = reason_from(why) or "judged to say the same"

    def plan() -> list[Step]:
        memory, survivor = _mergeable(request, memory_id, into, revisions)
        # A survivor that gains nothing gets no revision, so its last change stays the one to undo.
        is_annotation = may_only_annotate(engine, survivor, request.author)
        gained = carried_over(memory, survivor, as_annotation=is_annotation)
        action = ANNOTATE if is_annotation else "carry over"
        enforce = memory.id in engine.enforcements and "rule" in memory.details
        return [
            Step(memory, "merge", *merged(memory, survivor, reason)),
            Step(survivor, action, gained, f"from {memory.id}" if gained else None, enforce=enforce or None),
        ]

    answer = make_change(request, plan)
    with engine.locked():
        survivor = engine.catalog.get(answer["details"].get("merged_into", into))
        if is_a_persons(engine.tables[survivor.scope], survivor):
            engine.pairs[survivor.scope].close_to_agents(survivor.id)
    return answer


def keep_apart(
    request: Request, memory_id: str, other: str, why: str | None = None, revisions: Revisions = (None, None)
) -> Changed:
    def plan() -> list[Step]:
        memory, rival = _decidable(request, memory_id, other, revisions)
        if memory.state != "live":
            raise InvalidInputError(f"{memory.id} is {memory.state}; `restore` brings it back")
        return [Step(memory, "keep apart", {"details": kept_apart(memory, rival.id)}, reason_from(why))]

    return make_change(request, plan)


def _decidable(request: Request, one: str, other: str, revisions: Revisions) -> tuple[Memory, Memory]:
    """For an agent, only a pair that is open to it, and with the one first that may be archived."""
    engine = request.engine
    first, second = request.catalog.get(one), request.catalog.get(other)
    if first.id == second.id:
        raise InvalidInputError("a pair takes two different memories")
    for memory, revision in zip((first, second), revisions, strict=True):
        as_seen(request, memory.id, revision)
    if not is_agent(request.author):
        return first, second
    pair = engine.pairs[first.scope].between(first.id, second.id)
    if pair is None:
        raise RefusedError(f"{first.id} and {second.id} are not waiting to be judged")
    if not pair.for_agent:
        raise RefusedError(f"only a person can decide on {first.id} and {second.id}; tell the user")
    return (first, second) if pair.memory_id == first.id else (second, first)


def _mergeable(request: Request, one: str, other: str, revisions: Revisions) -> tuple[Memory, Memory]:
    """The one to archive, and the survivor."""
    memory, survivor = _decidable(request, one, other, revisions)
    for each in (memory, survivor):
        if each.state != "live":
            raise InvalidInputError(f"{each.id} is {each.state}, and only live memories can be merged")
        if each.kind == "keyed_fact":
            raise InvalidInputError(f"{each.id} is a keyed fact, which a new value replaces")
    if memory.scope != survivor.scope:
        raise InvalidInputError("they are in different scopes; first move one with `pmb-lsp edit --scope`")
    if survivor.branch_id not in (None, memory.branch_id):
        raise InvalidInputError(f"{survivor.id} is told only on its branch; keep it for the project first")
    if is_shared(request.engine, memory):
        raise InvalidInputError(f"{memory.id} is shared with the team; merge the other into it instead")
    if active_subfacts(request.engine, memory):
        raise InvalidInputError(f"{memory.id} has subfacts; merge the other into it instead")
    return memory, survivor
