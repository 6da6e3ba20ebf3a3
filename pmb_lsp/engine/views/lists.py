"""Reading memories without searching, and without counting them as shown."""

import time

from pmb_lsp.agents.wiring.enforcement import describe_holds
from pmb_lsp.code.anchors.globs import first_match
from pmb_lsp.code.anchors.location import FOUND
from pmb_lsp.contract.views import (
    ActionableMemory,
    EarlierRule,
    GoalView,
    KeyedFactView,
    ListedMemory,
    MemoryDetail,
    MemoryView,
    Place,
    RevisionView,
)
from pmb_lsp.domain.items import require_choice, require_number
from pmb_lsp.domain.memory import GOAL_KINDS, GOAL_STATUSES, Memory, fact_key, key_identity
from pmb_lsp.domain.rule import rule_in_words
from pmb_lsp.domain.times import local_day, parse_moment
from pmb_lsp.engine.branches.upkeep import follow_branches
from pmb_lsp.engine.branches.work import told_here
from pmb_lsp.engine.checkout.placement import memories_on
from pmb_lsp.engine.checkout.request import BRIEFLY, PATIENTLY, Located, Request
from pmb_lsp.engine.memories.relatives import other_values_of, subfacts_of
from pmb_lsp.engine.shapes import goal_view, memory_view
from pmb_lsp.engine.team.files import fault_in_file
from pmb_lsp.engine.views.actions import menu_of
from pmb_lsp.engine.views.remarks import persons_words
from pmb_lsp.evidence.descriptions import explanation, standing, summary
from pmb_lsp.evidence.record import Evidence
from pmb_lsp.triggers.inference import Inferred, inferred_triggers

_JUST_NOW_SECONDS = 30
# By the detail that calls for each.
WARNINGS = {
    "after_web": "The agent wrote this after reading from the web, so it may repeat a stranger's words.",
    "from_shared_file": "Its text is from a shared file, which anyone who commits can write and sign.",
    "rules_file": "It was imported from a rules file, which agents and anyone who commits can write.",
}


def list_memories(
    request: Request, kind: str | None, forgotten: bool, with_actions: bool = False
) -> list[ListedMemory]:
    request.tracker.settle(BRIEFLY)  # a lesson that was just recorded may be about to find its home
    follow_branches(request, PATIENTLY)
    chosen = request.memories([kind] if kind else None, "forgotten" if forgotten else "live")
    entry = entry_with_actions if with_actions else list_entry
    located = request.locate(chosen, patience=PATIENTLY)
    return [entry(request, each) for each in request.engine.priority.between_hooks(located)]


def entry_with_actions(request: Request, located: Located) -> ActionableMemory:
    listed = list_entry(request, located)
    return {**listed, "actions": menu_of(request, located, listed)}


def show(request: Request, memory_id: str, patient: bool = True) -> MemoryDetail:
    engine = request.engine
    follow_branches(request, PATIENTLY if patient else 0)
    with engine.locked():
        memory = request.catalog.get(memory_id)
        subfacts = [memory_view(each) for each in subfacts_of(engine, memory)]
        enforced = engine.enforcements.versions.get(memory.id)
    [located] = request.locate([memory], patience=PATIENTLY if patient else 0)
    evidence = explanation(record) if (record := evidence_of(request, located)) else []
    warnings = [warning for detail, warning in WARNINGS.items() if memory.details.get(detail)]
    warnings += [f"{fault[0].upper()}{fault[1:]}."] if (fault := fault_in_file(request, memory)) else []
    warnings += [describe_holds(request.checkout, enforced["details"]["rule"])] if enforced else []
    entry = entry_with_actions(request, located)
    return {
        **entry,
        "evidence": warnings + persons_words(request, memory) + evidence,
        "shared": request.is_shared(memory.id),
        "subfacts": subfacts,
    }


def history(request: Request, memory_id: str) -> list[RevisionView]:
    """A keyed fact's has those of its key's other values too."""
    engine = request.engine
    follow_branches(request, PATIENTLY)
    with engine.locked():
        memory = request.catalog.get(memory_id)
        values = sorted([*other_values_of(engine, memory), memory], key=lambda each: each.occurred_at)
        revisions = [each for value in values for each in engine.history(value)]
        is_enforced = memory.id in engine.enforcements and not engine.enforcements.outdated(memory)
    return [
        {
            **memory_view(each),
            "action": each.action,
            "reason": each.reason,
            "revised_by": each.revised_by,
            "revised_at": each.revised_at,
            "rule_text": _rule_text(each),
            "enforced": is_enforced and each is revisions[-1],
        }
        for each in revisions
    ]


def locate(request: Request, memory_id: str) -> Place | None:
    memory = request.memory(memory_id)
    [(here, state, _)] = request.locate([memory], patience=PATIENTLY)
    if here.anchor is None or state not in FOUND:
        return None
    checkout = request.checkout
    path = first_match(checkout, here.anchor.path) if here.anchor.kind == "glob" else here.anchor.path
    if not (path and (source := request.newest_text(path))):
        return None
    placed = memories_on(request, source)
    lines = (at.spans[0].line for each, at in placed if each.id == memory.id and at.spans)
    return {"path": str(checkout.root / path), "line": next(lines, 0)}


def just_kept(request: Request) -> list[MemoryView]:
    """The corrections that have become lessons in the last moments, for editors to offer an undo."""
    engine = request.engine
    with engine.locked():
        recent = (each for at, each in engine.workbench.kept if at > time.time() - _JUST_NOW_SECONDS)
        return [memory_view(m) for each in recent if (m := request.catalog.find(each)) and m.state == "live"]


def list_goals(request: Request, status: str | None, limit: int) -> list[GoalView]:
    require_number(limit, "limit", 1, 1_000_000)
    statuses = [require_choice(status, "status", GOAL_STATUSES)] if status else GOAL_STATUSES
    goals = told_here(request, request.memories(GOAL_KINDS))
    return [goal_view(goal) for goal in goals if goal.details["status"] in statuses][:limit]


def keyed_fact_as_of(request: Request, subject: str, attribute: str, at: str | float) -> KeyedFactView:
    moment, key = parse_moment(at, "at"), fact_key(subject, attribute)
    identity = key_identity(subject, attribute)
    with request.engine.locked():
        known = request.engine.ever_identical(identity)
    # The repository's own value comes before a user-wide one, and an untagged before a tagged.
    for owner in sorted({(memory.scope, memory.project) for memory in known}):
        values = [memory for memory in known if (memory.scope, memory.project) == owner]
        # One that was replaced before it began was dated by a clock that ran ahead.
        values = [m for m in values if m.state != "superseded" or m.occurred_at <= m.revised_at]
        past = [value for value in values if value.occurred_at <= moment]
        if past and past[-1].state != "forgotten":
            return {
                "key": key,
                "value": past[-1].details["value"],
                "ulid": past[-1].id,
                "valid_from": past[-1].occurred_at,
                "valid_to": values[len(past)].occurred_at if len(values) > len(past) else None,
            }
    return {"key": key, "value": None, "ulid": None, "valid_from": None, "valid_to": None}


def list_entry(request: Request, located: Located) -> ListedMemory:
    is_elsewhere, evidence = located.state == "elsewhere", evidence_of(request, located)
    stale = None if is_elsewhere else located.stale
    inferred = inferred_triggers(located.memory) if located.memory.is_lesson else Inferred()
    is_enforced = located.memory.is_lesson and request.is_enforced(located.memory.id)
    listed: ListedMemory = {
        **memory_view(located.memory),
        "inferred_triggers": {"commands": [*inferred.commands], "files": [*inferred.files]},
        "stale": stale,
        "elsewhere": is_elsewhere,
        "rule_text": _rule_text(located.memory),
        "enforced": is_enforced,
        "enforced_earlier": _enforced_earlier(request, located.memory.id) if is_enforced else None,
        "summary": summary(evidence, local_day(time.time())) if evidence else None,
        "status": _status(evidence, stale) if evidence else None,
        "trial": _trial(evidence) if evidence else None,
    }
    if label := evidence and standing(evidence):
        listed["standing"] = label
    return listed


def evidence_of(request: Request, located: Located) -> Evidence | None:
    if not located.memory.is_lesson:  # a long list would take the lock for each
        return None
    with request.engine.locked():
        return request.engine.ledger.evidence(located.memory, located.state)


def _rule_text(memory: Memory) -> str | None:
    return rule_in_words(memory.details["rule"]) if "rule" in memory.details else None


def _enforced_earlier(request: Request, memory_id: str) -> EarlierRule | None:
    with request.engine.locked():
        earlier = request.engine.enforcements.outdated(request.catalog.get(memory_id))
    if earlier is None:
        return None
    return {"rule": earlier.details["rule"], "anchor": str(earlier.anchor) if earlier.anchor else None}


def _status(evidence: Evidence, stale: str | None) -> str:
    return "stale" if stale else "harmful" if evidence.is_harmful else evidence.follow_status.lower()


def _trial(evidence: Evidence) -> str | None:
    if evidence.trial and evidence.trial.is_open:
        return evidence.trial.state
    return "offered" if evidence.calls_for_a_trial else None
