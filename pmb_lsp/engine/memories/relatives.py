"""The other memories that share a memory's fate. Call with the lock."""

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.memory import Memory, State
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.memories.merges import twins_of
from pmb_lsp.engine.state.engine import Engine


def subfacts_of(engine: Engine, memory: Memory) -> list[Memory]:
    return [each for each in engine.tables[memory.scope].under(memory.id) if each.state != "deleted"]


def other_values_of(engine: Engine, memory: Memory) -> list[Memory]:
    """Of a keyed fact, oldest first. One that changed its scope may have left its past in the other."""
    if memory.kind != "keyed_fact":
        return []
    scopes = {each.scope for each in engine.tables[memory.scope].history(memory.id)}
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
    values = (
        engine.tables[memory.scope].ever_identical(memory.identity) if memory.kind == "keyed_fact" else []
    )
    rivals = (each for each in values if each.id != memory.id and each.project == memory.project)
    return "superseded" if any(each.state == "live" for each in rivals) else "live"


def active_subfacts(request: Request, memory: Memory) -> list[Memory]:
    return [each for each in subfacts_of(request.engine, memory) if each.state in ("live", "forgotten")]
