"""Whether a new item repeats a stored memory."""

from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.author import ENGINE, is_person
from pmb_lsp.domain.memory import EVENT_KINDS, GOAL_KINDS, Draft, Memory, plain
from pmb_lsp.domain.times import DAY
from pmb_lsp.engine.memories.merges import survivor_of
from pmb_lsp.engine.state.engine import Engine


def find_duplicate(engine: Engine, draft: Draft, author: str = ENGINE) -> Memory | None:
    """The live memory that has this text, or that a memory with this text was merged into."""
    known = engine.tables[draft.scope].ever_identical(draft.identity)
    same = [
        memory
        for memory in known
        if memory.state in ("live", "merged")
        and _traits(memory) == _traits(draft)
        and _is_on(engine, memory, draft.anchor)
        and not _is_reopened(memory, draft)
    ]
    for memory in sorted(same, key=lambda each: each.state != "live"):
        if memory.state == "live":
            return memory
        survivor = survivor_of(engine, memory)
        # A person's words are not exchanged for others, unless a person chose that.
        if (
            survivor
            and survivor.scope == draft.scope
            and (
                not is_person(author)
                or is_person(engine.tables[memory.scope].last_in_effect(memory).revised_by)
            )
        ):
            return engine.tables[survivor.scope].get(survivor.id)  # this batch may have revised it
    return None


def _traits(draft: Draft) -> tuple[object, ...]:
    # The same event on another day happened again.
    day = draft.occurred_at // DAY if draft.kind in EVENT_KINDS else None
    return (
        draft.kind,
        plain(draft.content),
        draft.parent_id,
        draft.project,
        draft.details.get("chain_name"),
        day,
    )


def _is_on(engine: Engine, memory: Memory, anchor: Anchor | None) -> bool:
    if anchor is None or memory.anchor is None:
        return anchor is None and (memory.anchor is None or memory.anchor.inferred)
    if memory.is_placed and anchor.kind == memory.anchor.kind != "line":
        last = engine.trails.of(memory)[-1]
        if last.path == anchor.path and anchor.symbol in (None, last.name):
            return True
    return str(anchor) == str(memory.anchor)


def _is_reopened(memory: Memory, draft: Draft) -> bool:
    return (
        draft.kind in GOAL_KINDS
        and not memory.is_open_goal
        and draft.details["status"] != memory.details["status"]
    )
