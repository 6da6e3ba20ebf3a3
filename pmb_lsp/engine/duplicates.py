"""Whether a new item repeats a stored memory."""

from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.memory import EVENT_KINDS, GOAL_KINDS, Draft, Memory, plain
from pmb_lsp.domain.times import DAY
from pmb_lsp.engine.core import Engine


def find_duplicate(engine: Engine, draft: Draft) -> Memory | None:
    known = engine.tables[draft.scope].ever_identical(draft.identity)
    same = (memory for memory in known if memory.state == "live" and _traits(memory) == _traits(draft))
    return next((m for m in same if _is_on(engine, m, draft.anchor) and not _is_reopened(m, draft)), None)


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
