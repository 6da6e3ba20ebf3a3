"""The job that compares memories once they are written and have their vectors."""

import logging
import threading
import time
from collections.abc import Iterator

from pmb_lsp.domain.author import ENGINE, is_agent, is_person
from pmb_lsp.domain.memory import Memory, Scope
from pmb_lsp.engine.duplicates.verdicts import (
    COMPARED_FROM,
    QUEUED_FROM,
    Verdict,
    candidate,
    contradicts,
    is_compared,
    judge,
    may_pair,
    survives_first,
)
from pmb_lsp.engine.memories.permissions import has_lost, is_a_persons
from pmb_lsp.engine.memories.relatives import are_apart, carried_over, merged
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.store.duplicates import Pair, PairTable
from pmb_lsp.store.memories import MemoryTable
from pmb_lsp.vectors.encoders import Vector

log = logging.getLogger(__name__)

_BATCH = 64  # they share one scan of the vectors, and one commit
_POLL_SECONDS, _LONGEST_REST_SECONDS = 0.5, 2
_AFTER_A_FAILURE_SECONDS = 30
_CATCH_UP_SECONDS, _CATCH_UP_POLL_SECONDS = 5, 0.005

_NEIGHBOURS = 24  # of which some are events, or in another scope
_COMPARED = 8
_QUEUED = 3


def wake(engine: Engine) -> int:
    """Somebody waits for the check. Returns how many memories it has left, and 0 if it cannot run."""
    check = engine.workbench.duplicate_check
    check.wanted.set()
    return count_unchecked(engine) if engine.vectors.model and not check.failure else 0


def count_unchecked(engine: Engine) -> int:
    with engine.locked():
        return sum(table.count_unchecked() for table in engine.pairs.values())


def catch_up(engine: Engine) -> None:
    """Wait a moment for the last few writes, but not for an import. Call without the lock."""
    deadline = time.monotonic() + _CATCH_UP_SECONDS
    while engine.vectors.state == "ready" and 0 < wake(engine) <= _BATCH and time.monotonic() < deadline:
        time.sleep(_CATCH_UP_POLL_SECONDS)


def run(engine: Engine, stopping: threading.Event) -> None:
    check, rest = engine.workbench.duplicate_check, _POLL_SECONDS
    pace = engine.polls.pace(_POLL_SECONDS, _LONGEST_REST_SECONDS)
    while not stopping.is_set():
        check.wanted.wait(rest)
        check.wanted.clear()
        started = time.monotonic()
        try:
            with pace.polling():
                checked = sum(_check_some(engine, scope) for scope in engine.tables)
            check.failure = ""
        except Exception as error:  # the job's boundary
            log.exception("memories could not be compared")
            check.failure = f"Memories could not be compared: {error}"
            stopping.wait(_AFTER_A_FAILURE_SECONDS)
            continue
        # Unless somebody waits, a long queue gets half of one core.
        rest = time.monotonic() - started if checked >= _BATCH else pace.seconds_left


def _check_some(engine: Engine, scope: Scope) -> int:
    table, queue = engine.tables[scope], engine.pairs[scope]
    with engine.locked():
        unchecked = queue.unchecked(_BATCH)
    with engine.locked():  # anew, to take in whatever another process had put into that queue
        if not (unchecked and engine.vectors.is_complete):
            return 0
        memories = [m for m in map(engine.catalog.find, unchecked) if m and is_compared(m)]
    verdicts = _verdicts_on(engine, memories)

    def write() -> None:
        for memory_id, sequence in unchecked.items():
            done = [_apply(engine, table, verdict) for verdict in verdicts.get(memory_id, ())]
            if all(done):
                queue.mark_checked(sequence)

    with engine.locked():
        if any(verdicts.values()):
            engine.commit(None, write, scope)
        else:  # nothing for editors to redraw
            table.database.once(None, write)
    return len(unchecked)


def _apply(engine: Engine, table: MemoryTable, verdict: Verdict) -> bool:
    """False if the memory needs another look: its neighbours have changed, by this merge or meanwhile."""
    memory, other = verdict.memory, verdict.other
    if not (_is_current(engine, memory) and _is_current(engine, other)):
        return False
    # A person's merge into it makes no revision of it.
    if (verdict.kind == "merge" or verdict.for_agent) and is_a_persons(table, memory):
        return False
    if verdict.kind == "merge":
        fields, reason = merged(memory, other, verdict.why)
        table.revise(memory, "merge", ENGINE, reason, **fields)
        if gained := carried_over(memory, other):
            table.revise(other, "carry over", ENGINE, f"from {memory.id}", **gained)
        return False
    PairTable(table.database).save(Pair(memory.id, other.id, verdict.kind, verdict.cosine, verdict.for_agent))
    return True


def _is_current(engine: Engine, memory: Memory) -> bool:
    return engine.tables[memory.scope].get(memory.id).revision == memory.revision


def _verdicts_on(engine: Engine, memories: list[Memory]) -> dict[str, list[Verdict]]:
    """Finds the pairs of some memories. It writes nothing, and holds the lock only to look things up."""
    vectors = engine.vectors
    nearest = vectors.nearest([memory.id for memory in memories], _NEIGHBOURS)
    return {
        memory.id: [*_revivals(engine, memory, own), *_among(engine, memory, own, nearest[memory.id])]
        for memory in engine.priority.between_hooks(memories)
        if memory.id in nearest and (own := vectors.vector(memory.id)) is not None
    }


def _among(engine: Engine, memory: Memory, own: Vector, neighbours: list[str]) -> list[Verdict]:
    with engine.locked():
        others = [m for m in map(engine.catalog.find, neighbours) if m and may_pair(memory, m)][:_COMPARED]
        vectors = {other.id: engine.vectors.vector(other.id) for other in others}
    # Rules under one heading would all look alike.
    headed = (each for each in (memory, *others) if each.words != each.content)
    vectors |= {each.id: engine.encode(each.words) for each in headed}
    if (compared := vectors.get(memory.id, own)) is None:
        return []
    cosines = {other.id: _cosine(compared, vectors[other.id]) for other in others}
    with engine.locked():
        close = [candidate(engine, other) for other in others if cosines[other.id] >= COMPARED_FROM]
        itself, may_merge = candidate(engine, memory), engine.settings.duplicates_merge
    close.sort(key=survives_first)
    judged = (judge(itself, each, cosines[each.memory.id], may_merge=may_merge) for each in close)
    verdicts = [verdict for verdict in judged if verdict]
    if merges := [verdict for verdict in verdicts if verdict.kind == "merge"]:
        return merges
    # One that differs a little from all its neighbours belongs to a series, such as one fact for each port.
    if sum(verdict.kind == "conflict" for verdict in verdicts) == _COMPARED:
        return []
    return sorted(verdicts, key=lambda verdict: -verdict.cosine)[:_QUEUED]


def _revivals(engine: Engine, memory: Memory, own: Vector) -> Iterator[Verdict]:
    with engine.locked():
        last = engine.last_in_effect(memory)
        if not is_agent(memory.author) or is_person(last.revised_by):
            return
        rejections = engine.rejections.closest(memory.content)
    for rejection in rejections:
        if rejection.at > last.revised_at or rejection.memory_id == memory.id:
            continue
        cosine = _cosine(own, engine.encode(rejection.text))
        if cosine < QUEUED_FROM or contradicts(memory.content, rejection.text):
            continue
        with engine.locked():
            now = engine.catalog.find(rejection.memory_id)
        if now and has_lost(now, rejection.text) and not are_apart(memory, now):
            # It may just agree with the correction.
            as_corrected = _cosine(own, engine.vectors.vector(now.id))
            if as_corrected < cosine or contradicts(memory.content, now.content):
                yield Verdict("revived", memory, now, cosine, "")


def _cosine(one: Vector, other: Vector | None) -> float:
    return -1.0 if other is None else min(1.0, float(one @ other))
