"""The revisions that imports make, and what they ask about a memory's earlier ones."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from pmb_lsp.domain.author import is_outsider, is_person
from pmb_lsp.domain.memory import RETIRE, Memory
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.exchange.markdown import endings

History = Sequence[Memory]  # oldest first


def history_of(engine: Engine, memory_id: str) -> list[Memory]:
    """A memory that has changed scope has the higher revision number in its new file."""
    histories = (table.history(memory_id) for table in engine.tables.values())
    return max(histories, key=lambda revisions: revisions[-1].revision if revisions else -1)


def next_revision(memory: Memory, action: str, by: str, reason: str | None = None, **changes: Any) -> Memory:
    step: dict[str, Any] = {"revision": memory.revision + 1, "action": action, "reason": reason}
    return replace(memory, **step | changes, revised_by=by, revised_at=time.time())


def by_a_person(revisions: Iterable[Memory]) -> bool:
    return any(is_person(each.revised_by) for each in revisions)


def is_retired(memory: Memory) -> bool:
    return memory.action == RETIRE


def keeps_out(twin: Memory, identity: str, glob: str = "") -> bool:
    """Whether a new lesson would repeat a memory that has its words, or undo the rejection of them."""
    if is_retired(twin) or is_outsider(twin.revised_by):
        return False
    is_rejected = twin.state != "live" or twin.identity != identity
    return is_rejected or twin.details.get("glob", glob) == glob


def lacks_heading(memory: Memory) -> bool:
    """It was imported by a version that kept only some headings."""
    return "heading" not in memory.details


def bare_texts(text: str, words: str) -> list[str]:
    """The texts that such a version may have stored for an item."""
    return [each for each in endings(text)[1:] if each.endswith(words)]
