"""Pairs and merges in the shapes that clients are given."""

from typing import cast

from pmb_lsp.domain.memory import Memory
from pmb_lsp.engine.core import Engine
from pmb_lsp.engine.pairs.judging import Candidate, candidate, judge
from pmb_lsp.engine.presenting import memory_view
from pmb_lsp.rpc.pairs import MergeView, PairKind, PairView
from pmb_lsp.rpc.views import ReviewAction
from pmb_lsp.store.pairs import Pair, PairTable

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
            "memory": memory_view(one.memory),
            "other": memory_view(other.memory),
            "cosine": pair.cosine,
            "why": _why(pair, one, other, may_merge=engine.settings.duplicates_merge),
            "actions": _actions(pair),
        }
        for pair, one, other in found
    ]


def merge_view(memory: Memory, into: Memory) -> MergeView:
    return {
        "memory": memory_view(memory),
        "into": memory_view(into),
        "by": memory.revised_by,
        "why": (memory.reason or "").removeprefix(f"into {into.id}: "),
        "at": memory.revised_at,
        "actions": [_action("Undo the merge", "pmb.restore", id=memory.id)],
    }


def _why(pair: Pair, one: Candidate, other: Candidate, *, may_merge: bool) -> str:
    """Worked out again, since it may quote the texts, which the table must not."""
    if pair.kind == "revived":
        return (
            f"it resembles a text that a person {'corrected' if other.memory.state == 'live' else 'forgot'}"
        )
    verdict = judge(one, other, pair.cosine, may_merge=may_merge)
    return verdict.why if verdict and verdict.kind != "merge" else "they say the same"


def _actions(pair: Pair) -> list[ReviewAction]:
    own, other = pair.memory_id, pair.other_id
    forget = _action("Forget", "pmb.forget", id=own)
    if pair.kind == "revived":
        return [forget, _action("Keep it", "pmb.keepApart", id=own, other=other)]
    merge = _action("Merge into the other", "pmb.merge", id=own, into=other)
    keep = _action("Keep both", "pmb.keepApart", id=own, other=other)
    if pair.kind == "conflict":
        return [keep, forget, _action("Forget the other", "pmb.forget", id=other), merge]
    return [merge, _action("Merge the other into it", "pmb.merge", id=other, into=own), keep]


def _action(label: str, command: str, **argument: str) -> ReviewAction:
    return ReviewAction(label=label, command=command, argument=argument)
