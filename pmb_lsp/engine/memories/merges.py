"""What a merge, and the decision against one, leave in a memory's details. Call with the lock."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

from pmb_lsp.code.rules import with_rule_moved
from pmb_lsp.domain.author import is_person
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.memory import Details, Memory
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.store.duplicates import PairTable
from pmb_lsp.store.memories import in_effect


def merged(memory: Memory, into: Memory, why: str) -> tuple[dict[str, Any], str]:
    """The fields and the reason of the revision that archives it."""
    return {"state": "merged", "details": memory.details | {"merged_into": into.id}}, f"into {into.id}: {why}"


def carried_over(memory: Memory, survivor: Memory) -> dict[str, Any]:
    """The changes that give the survivor the other's pin and rule."""
    changes: dict[str, Any] = {"pinned": True} if memory.pinned and not survivor.pinned else {}
    rule, own = memory.details.get("rule"), survivor.details.get("rule")
    if rule is None or rule == own:
        return changes
    if own or not survivor.is_lesson:
        obstacle = f"has the rule {own['pattern']}" if own else "is no lesson"
        raise InvalidInputError(
            f"{memory.id} would lose its rule {rule['pattern']}, since {survivor.id} {obstacle}; "
            "remove that rule first, or keep both"
        )
    ruled = Details(rule=rule)
    if "allowed" in memory.details:
        ruled["allowed"] = memory.details["allowed"]
    return changes | {"details": with_rule_moved(replace(survivor, details=survivor.details | ruled))}


def carry_over_from(engine: Engine, memory: Memory) -> tuple[Memory, Memory] | None:
    """A merged memory's survivor, before and after it was given that one's pin and rule."""
    if (survivor := engine.catalog.find(memory.details.get("merged_into", ""))) is None:
        return None
    history = engine.tables[survivor.scope].history(survivor.id)
    steps = [step for step in pairwise(history) if step[1].reason == f"from {memory.id}"]
    return steps[-1] if steps and steps[-1][1] in in_effect(history) else None


def kept_apart(memory: Memory, other_id: str) -> Details:
    return {**memory.details, "apart_from": sorted({*memory.details.get("apart_from", ()), other_id})}


def unmerged(engine: Engine, memory: Memory) -> Details:
    """A pair that the engine or an agent merged is kept apart, or it would be merged again."""
    if "merged_into" not in memory.details:
        return memory.details
    is_a_guess = not is_person(engine.tables[memory.scope].last_in_effect(memory).revised_by)
    details = kept_apart(memory, memory.details["merged_into"]) if is_a_guess else memory.details.copy()
    del details["merged_into"]
    return details


def are_apart(one: Memory, other: Memory) -> bool:
    return one.id in other.details.get("apart_from", ()) or other.id in one.details.get("apart_from", ())


def merged_through(engine: Engine, memory: Memory) -> Iterator[Memory]:
    """What it was merged into, what that was merged into, and so on."""
    seen = {memory.id}  # an imported file could hold a loop
    while memory.state == "merged":
        into = engine.catalog.find(str(memory.details.get("merged_into")))
        if into is None or into.id in seen:
            return
        seen.add(into.id)
        yield (memory := into)


def survivor_of(engine: Engine, memory: Memory) -> Memory | None:
    """The live memory that stands for a merged one, unless it has been reworded since."""
    for into in merged_through(engine, memory):
        revisions = engine.tables[into.scope].history(into.id)
        if any(
            each.revision == into.wording > 1 and each.revised_at > memory.revised_at for each in revisions
        ):
            return None
        memory = into
    return memory if memory.state == "live" else None


def twins_of(engine: Engine, memory: Memory) -> list[Memory]:
    """All that was merged into it, also by way of another."""
    found = {memory.id: memory}
    for survivor in (queue := [memory]):
        for table in engine.tables.values():
            for twin in map(engine.catalog.find, PairTable(table.database).ever_merged_into(survivor.id)):
                if twin and twin.details.get("merged_into") == survivor.id and twin.id not in found:
                    queue.append(found.setdefault(twin.id, twin))
    return queue[1:]
