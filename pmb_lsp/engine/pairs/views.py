"""Pairs and merges in the shapes that clients are given."""

from collections import defaultdict
from typing import cast

from pmb_lsp.contract.duplicates import MergeView, PairKind, PairView
from pmb_lsp.contract.naming import named
from pmb_lsp.contract.views import MemoryView, ReviewAction
from pmb_lsp.domain.author import ENGINE, is_person
from pmb_lsp.domain.memory import Memory
from pmb_lsp.engine.core import Engine
from pmb_lsp.engine.pairs.judging import Candidate, candidate, judge
from pmb_lsp.engine.pairs.twins import survivor_of
from pmb_lsp.engine.presenting import memory_view
from pmb_lsp.store.duplicates import Pair, PairTable

_URGENCY = ("revived", "conflict", "duplicate")


def waiting_pairs(engine: Engine, offset: int, limit: int, *, for_agent: bool = False) -> list[PairView]:
    with engine.locked():
        tables = (PairTable(table.database) for table in engine.tables.values())
        pairs = [pair for table in tables for pair in table.waiting(offset + limit, for_agent=for_agent)]
        pairs.sort(key=lambda pair: (_URGENCY.index(pair.kind), -pair.cosine))
        found = [
            (pair, candidate(engine, memory), candidate(engine, other))
            for pair in pairs[offset : offset + limit]
            if (memory := engine.catalog.find(pair.memory_id))
            and (other := engine.catalog.find(pair.other_id))
        ]
    return [
        {
            "kind": cast(PairKind, pair.kind),
            "memory": _side(engine, one.memory),
            "other": _side(engine, other.memory),
            "cosine": pair.cosine,
            "why": _why(pair, one, other, may_merge=engine.settings.duplicates_merge),
            "actions": _actions(pair.kind, one.memory, other.memory),
        }
        for pair, one, other in found
    ]


def unseen_merges(engine: Engine, since: float, limit: int) -> list[PairView]:
    """Each survivor of the engine's own merges, with the newest of them, until a person has looked at it."""
    found: defaultdict[str, list[Memory]] = defaultdict(list)
    with engine.locked():
        ids = (each for table in engine.tables.values() for each in PairTable(table.database).merged(limit))
        for memory in filter(None, map(engine.catalog.find, ids)):
            is_a_guess = memory.revised_by == ENGINE and memory.revised_at >= since
            survivor = survivor_of(engine, memory) if is_a_guess else None
            if survivor and not (is_person(survivor.revised_by) and survivor.revised_at > memory.revised_at):
                found[survivor.id].append(memory)
        return [
            {
                "kind": "merged",
                "memory": memory_view(engine.catalog.get(survivor_id)),
                "other": memory_view(newest),
                "cosine": 0,
                "why": "taken for a restatement"
                + (f", like {named([*map(memory_view, earlier)])}" if earlier else ""),
                "actions": [_unmerge(newest)],
            }
            for survivor_id, (newest, *earlier) in found.items()
        ]


def merge_view(memory: Memory, into: Memory) -> MergeView:
    return {
        "memory": memory_view(memory),
        "into": memory_view(into),
        "by": memory.revised_by,
        "why": (memory.reason or "").removeprefix(f"into {into.id}: "),
        "at": memory.revised_at,
        "actions": [_unmerge(memory)],
    }


def _side(engine: Engine, memory: Memory) -> MemoryView:
    view = memory_view(memory)
    with engine.locked():
        if standing := engine.ledger.trial_standing(memory):
            view["standing"] = standing
    return view


def _why(pair: Pair, one: Candidate, other: Candidate, *, may_merge: bool) -> str:
    """Worked out again, since it may quote the texts, which the table must not."""
    if pair.kind == "revived":
        return (
            f"it resembles a text that a person {'corrected' if other.memory.state == 'live' else 'forgot'}"
        )
    verdict = judge(one, other, pair.cosine, may_merge=may_merge)
    return verdict.why if verdict and verdict.kind != "merge" else "they say the same"


def _actions(kind: str, own: Memory, other: Memory) -> list[ReviewAction]:
    forget = _forget("Forget", own)
    if kind == "revived":
        return [forget, _on_both("Keep it", "pmb.keepApart", own, "other", other)]
    merge = _on_both("Merge into the other", "pmb.merge", own, "into", other)
    keep = _on_both("Keep both", "pmb.keepApart", own, "other", other)
    if kind == "conflict":
        return [keep, forget, _forget("Forget the other", other), merge]
    return [merge, _on_both("Merge the other into it", "pmb.merge", other, "into", own), keep]


def _forget(label: str, memory: Memory) -> ReviewAction:
    return _action(label, "pmb.forget", id=memory.id, revision=memory.revision)


def _on_both(label: str, command: str, memory: Memory, role: str, other: Memory) -> ReviewAction:
    revisions = {"revision": memory.revision, "otherRevision": other.revision}
    return _action(label, command, id=memory.id, **{role: other.id}, **revisions)


def _unmerge(memory: Memory) -> ReviewAction:
    return _action("Undo the merge", "pmb.restore", id=memory.id)


def _action(label: str, command: str, **argument: object) -> ReviewAction:
    return ReviewAction(label=label, command=command, argument=argument)
