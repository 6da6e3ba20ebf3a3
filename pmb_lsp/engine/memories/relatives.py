"""The memories that share one's fate: subfacts, a key's other values, and merged twins. Hold the lock."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

from pmb_lsp.domain.author import is_person
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.memory import Details, Memory, State
from pmb_lsp.domain.rule import named_rule
from pmb_lsp.domain.triggers import own_triggers, triggers_of, with_added
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.rules.validation import with_rule_moved
from pmb_lsp.store.memories import not_undone


def subfacts_of(engine: Engine, memory: Memory) -> list[Memory]:
    return [each for each in engine.tables[memory.scope].under(memory.id) if each.state != "deleted"]


def other_values_of(engine: Engine, memory: Memory) -> list[Memory]:
    """Of a keyed fact, oldest first. One that changed its scope may have left its past in the other."""
    if memory.kind != "keyed_fact":
        return []
    scopes = {each.scope for each in engine.history(memory)}
    values = [
        each
        for each in engine.ever_identical(memory.identity)
        if each.id != memory.id and each.scope in scopes and each.project == memory.project
    ]
    taken_over = {each.scope for each in values if each.state == "live"} - {memory.scope}
    return sorted((each for each in values if each.scope not in taken_over), key=lambda m: m.occurred_at)


def erased_with(engine: Engine, memory: Memory) -> list[Memory]:
    """Its subfacts, what was merged into any of them, and if it is a key's last value, the earlier ones."""
    values = other_values_of(engine, memory)
    is_last = memory.state != "superseded" and all(each.state != "live" for each in values)
    subfacts = subfacts_of(engine, memory)
    twins = (twin for each in (memory, *subfacts) for twin in twins_of(engine, each))
    return list({each.id: each for each in (*subfacts, *twins, *(values if is_last else ()))}.values())


def revived_state(engine: Engine, memory: Memory) -> State:
    """A keyed fact has one live value, so one that comes back beside another goes into its key's past."""
    if memory.state == "superseded":
        raise InvalidInputError(f"{memory.id} was replaced by a newer value; edit the live one instead")
    if memory.kind != "keyed_fact":
        return "live"
    values = engine.tables[memory.scope].ever_identical(memory.identity)
    rivals = (each for each in values if each.id != memory.id and each.project == memory.project)
    return "superseded" if any(each.state == "live" for each in rivals) else "live"


def active_subfacts(engine: Engine, memory: Memory) -> list[Memory]:
    return [each for each in subfacts_of(engine, memory) if each.state in ("live", "forgotten")]


def merged(memory: Memory, into: Memory, why: str) -> tuple[dict[str, Any], str]:
    """The fields and the reason of the revision that archives it."""
    return {"state": "merged", "details": memory.details | {"merged_into": into.id}}, f"into {into.id}: {why}"


def carried_over(memory: Memory, survivor: Memory, *, as_annotation: bool = False) -> dict[str, Any]:
    """The changes that give the survivor the other's pin and rule, and those of its triggers that fit."""
    changes: dict[str, Any] = {"pinned": True} if memory.pinned and not survivor.pinned else {}
    if (details := _with_triggers_of(memory, survivor, as_annotation)) != survivor.details:
        changes["details"] = details
    rule, own = memory.details.get("rule"), survivor.details.get("rule")
    if rule is None or rule == own:
        return changes
    if own or not survivor.is_lesson:
        obstacle = f"has {named_rule(own)}" if own else "is no lesson"
        raise InvalidInputError(
            f"{memory.id} would lose {named_rule(rule)}, since {survivor.id} {obstacle}; "
            "remove that rule first, or keep both"
        )
    ruled = Details(rule=rule)
    if "allowed" in memory.details:
        ruled["allowed"] = memory.details["allowed"]
    return changes | {"details": with_rule_moved(replace(survivor, details=details | ruled))}


def _with_triggers_of(memory: Memory, survivor: Memory, as_annotation: bool) -> Details:
    if not survivor.is_lesson and any(triggers_of(memory).values()):
        raise InvalidInputError(
            f"{memory.id} would lose its triggers, since {survivor.id} is no lesson; "
            "remove them first, or merge the other way"
        )
    details = with_added(survivor.details, own_triggers(memory), as_annotation=as_annotation)
    return with_added(details, triggers_of(memory), as_annotation=True)


def carry_over_from(engine: Engine, memory: Memory) -> tuple[Memory, Memory] | None:
    """A merged memory's survivor, before and after it was given that one's pin, rule and triggers."""
    if (survivor := engine.catalog.find(memory.details.get("merged_into", ""))) is None:
        return None
    history = engine.history(survivor)
    steps = [step for step in pairwise(history) if step[1].reason == f"from {memory.id}"]
    return steps[-1] if steps and steps[-1][1] in not_undone(history) else None


def kept_apart(memory: Memory, other_id: str) -> Details:
    return {**memory.details, "apart_from": sorted({*memory.details.get("apart_from", ()), other_id})}


def unmerged(engine: Engine, memory: Memory) -> Details:
    """A pair that the engine or an agent merged is kept apart, or it would be merged again."""
    if "merged_into" not in memory.details:
        return memory.details
    is_a_guess = not is_person(engine.last_in_effect(memory).revised_by)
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
        later = (each for each in engine.history(into) if each.revised_at > memory.revised_at)
        if any(each.revision == into.wording > 1 for each in later):
            return None
        memory = into
    return memory if memory.state == "live" else None


def twins_of(engine: Engine, memory: Memory) -> list[Memory]:
    """All that was merged into it, also by way of another."""
    found = {memory.id: memory}
    for survivor in (queue := [memory]):
        for pairs in engine.pairs.values():
            for twin in map(engine.catalog.find, pairs.ever_merged_into(survivor.id)):
                if twin and twin.details.get("merged_into") == survivor.id and twin.id not in found:
                    queue.append(found.setdefault(twin.id, twin))
    return queue[1:]
