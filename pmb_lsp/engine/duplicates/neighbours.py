"""Finds the pairs of some memories. It writes nothing, and holds the lock only to look things up."""

from collections.abc import Iterator

from pmb_lsp.domain.author import is_agent, is_person
from pmb_lsp.domain.memory import Memory
from pmb_lsp.engine.duplicates.verdicts import (
    COMPARED_FROM,
    QUEUED_FROM,
    Verdict,
    candidate,
    contradicts,
    judge,
    may_pair,
    survives_first,
)
from pmb_lsp.engine.memories.merges import are_apart
from pmb_lsp.engine.memories.permissions import has_lost
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.vectors.encoders import Vector

_NEIGHBOURS = 24  # of which some are events, or in another scope
_COMPARED = 8
_QUEUED = 3


def verdicts_on(engine: Engine, memories: list[Memory]) -> dict[str, list[Verdict]]:
    vectors = engine.vectors
    nearest = vectors.nearest([memory.id for memory in memories], _NEIGHBOURS)
    return {
        memory.id: [
            *_revivals(engine, memory, own),
            *_among(engine, memory, own, nearest[memory.id]),
        ]
        for memory in memories
        if memory.id in nearest and (own := vectors.plain_vector(memory.id)) is not None
    }


def _among(engine: Engine, memory: Memory, own: Vector, neighbours: list[str]) -> list[Verdict]:
    with engine.locked():
        others = [m for m in map(engine.catalog.find, neighbours) if m and may_pair(memory, m)][:_COMPARED]
        vectors = {other.id: engine.vectors.plain_vector(other.id) for other in others}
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
    verdicts = [
        v for each in close if (v := judge(itself, each, cosines[each.memory.id], may_merge=may_merge))
    ]
    if merges := [verdict for verdict in verdicts if verdict.kind == "merge"]:
        return merges
    # One that differs a little from all its neighbours belongs to a series, such as one fact for each port.
    if sum(verdict.kind == "conflict" for verdict in verdicts) == _COMPARED:
        return []
    return sorted(verdicts, key=lambda verdict: -verdict.cosine)[:_QUEUED]


def _revivals(engine: Engine, memory: Memory, own: Vector) -> Iterator[Verdict]:
    with engine.locked():
        last = engine.tables[memory.scope].last_in_effect(memory)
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
            as_corrected = _cosine(own, engine.vectors.plain_vector(now.id))
            if as_corrected < cosine or contradicts(memory.content, now.content):
                yield Verdict("revived", memory, now, cosine, "")


def _cosine(one: Vector, other: Vector | None) -> float:
    return -1.0 if other is None else min(1.0, float(one @ other))
