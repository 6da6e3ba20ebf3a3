"""Lists the pairs that wait for a decision, and the merges that were made."""

from collections import defaultdict
from collections.abc import Iterable
from typing import cast

from pmb_lsp.contract.duplicates import Merges, MergeView, PairKind, PairView, WaitingPairs
from pmb_lsp.contract.sentences import named
from pmb_lsp.contract.views import Action, MemoryView
from pmb_lsp.domain.author import ENGINE, is_person
from pmb_lsp.domain.items import require_number
from pmb_lsp.domain.memory import Memory
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.duplicates import checker
from pmb_lsp.engine.duplicates.verdicts import Candidate, candidate, judge
from pmb_lsp.engine.memories.relatives import survivor_of, twins_of
from pmb_lsp.engine.shapes import action_on, memory_view, words_only_notice
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.store.duplicates import Pair

_URGENCY = ("revived", "conflict", "duplicate")

_MOST = 1_000_000
_JUDGED_AT_ONCE = 5


def waiting_pairs(request: Request, offset: int, limit: int, *, for_agent: bool = False) -> list[PairView]:
    """Without those that were found between versions which this checkout does not have."""
    engine = request.engine
    with engine.locked():
        tables, elsewhere = engine.pairs.values(), engine.checkouts.differing(request.checkout.root)
        pairs = [
            pair for table in tables for pair in table.waiting(offset + limit, elsewhere, for_agent=for_agent)
        ]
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
            "actions": _actions(pair.kind, one, other),
        }
        for pair, one, other in found
    ]


def unseen_merges(engine: Engine, since: float, limit: int) -> list[PairView]:
    """Each survivor of the engine's own merges, with the newest of them, until a person has looked at it."""
    found: defaultdict[str, list[Memory]] = defaultdict(list)
    with engine.locked():
        ids = (each for table in engine.pairs.values() for each in table.merged(limit))
        for memory in filter(None, map(engine.catalog.find, ids)):
            merge = engine.last_in_effect(memory)
            is_a_guess = merge.revised_by == ENGINE and merge.revised_at >= since
            survivor = survivor_of(engine, memory) if is_a_guess else None
            last = survivor and engine.last_in_effect(survivor)
            if last and not (is_person(last.revised_by) and last.revised_at > merge.revised_at):
                found[last.id].append(memory)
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


def list_waiting(request: Request, offset: int, limit: int) -> WaitingPairs:
    engine = request.engine
    _require_page(offset, limit)
    checker.catch_up(engine)
    pairs, unchecked = waiting_pairs(request, offset, limit), checker.count_unchecked(engine)
    with engine.locked():
        elsewhere = engine.checkouts.differing(request.checkout.root)
        total = sum(table.count_waiting(elsewhere) for table in engine.pairs.values())
        without_model = words_only_notice(engine) if unchecked else None
    failure = engine.workbench.duplicate_check.failure
    notice = failure or (without_model and f"Comparing memories needs the model. {without_model}")
    return {"pairs": pairs, "total": total, "unchecked": unchecked, "notice": notice}


def to_judge(request: Request) -> list[PairView]:
    checker.catch_up(request.engine)
    return waiting_pairs(request, 0, _JUDGED_AT_ONCE, for_agent=True)


def list_merges(request: Request, offset: int, limit: int) -> Merges:
    engine = request.engine
    _require_page(offset, limit)
    checker.catch_up(engine)
    with engine.locked():
        ids = [each for table in engine.pairs.values() for each in table.merged(offset + limit)]
        merges = _views(engine, filter(None, map(engine.catalog.find, ids)))
        total = sum(table.count_merged() for table in engine.pairs.values())
    return {"merges": merges[offset : offset + limit], "total": total}


def merged_into(request: Request, memory_id: str) -> list[MergeView]:
    engine = request.engine
    with engine.locked():
        return _views(engine, twins_of(engine, engine.catalog.get(memory_id)))


def _merge_view(engine: Engine, memory: Memory, into: Memory) -> MergeView:
    merge = engine.last_in_effect(memory)
    return {
        "memory": memory_view(memory),
        "into": memory_view(into),
        "by": merge.revised_by,
        "why": (merge.reason or "").removeprefix(f"into {into.id}: "),
        "at": merge.revised_at,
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
        rejected = "corrected" if other.memory.state == "live" else "forgot"
        return f"it resembles a text that a person {rejected}"
    verdict = judge(one, other, pair.cosine, may_merge=may_merge)
    return verdict.why if verdict and verdict.kind != "merge" else "they say the same"


def _actions(kind: str, first: Candidate, second: Candidate) -> list[Action]:
    own, other = first.memory, second.memory
    forget = action_on(own, "Forget", "pmb.forget")
    if kind == "revived":
        return [forget, _on_both("Keep it", "pmb.keepApart", own, "other", other)]
    keep = _on_both("Keep both", "pmb.keepApart", own, "other", other)
    ways = (("Merge into the other", first, other), ("Merge the other into it", second, own))
    merges = [
        _on_both(label, "pmb.merge", gone.memory, "into", survivor)
        for label, gone, survivor in ways
        if not gone.must_survive
    ]
    if kind == "conflict":
        return [keep, forget, action_on(other, "Forget the other", "pmb.forget"), *merges[:1]]
    return [*merges, keep]


def _on_both(label: str, command: str, memory: Memory, role: str, other: Memory) -> Action:
    action = action_on(memory, label, command, otherRevision=other.revision)
    action["argument"][role] = other.id
    return action


def _unmerge(memory: Memory) -> Action:
    return action_on(memory, "Undo the merge", "pmb.restore")


def _views(engine: Engine, merged: Iterable[Memory]) -> list[MergeView]:
    pairs = ((each, engine.catalog.find(str(each.details.get("merged_into")))) for each in merged)
    views = (_merge_view(engine, each, into) for each, into in pairs if into)
    return sorted(views, key=lambda view: -view["at"])


def _require_page(offset: int, limit: int) -> None:
    require_number(offset, "offset", 0, _MOST)
    require_number(limit, "limit", 1, _MOST)
