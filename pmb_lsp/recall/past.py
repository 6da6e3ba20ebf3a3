"""The memories as they were at a past moment."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from pmb_lsp.domain.memory import Memory
from pmb_lsp.recall.index import SearchIndex
from pmb_lsp.vectors.meaning import Closeness


def live_at(
    moment: float, memories: Iterable[Memory], history: Callable[[Memory], Sequence[Memory]]
) -> list[Memory]:
    """A memory counts from its timestamp, even if it was written down later."""
    found: dict[object, Memory] = {}
    for memory in sorted(memories, key=lambda each: (each.occurred_at, each.id)):
        if memory.occurred_at > moment:
            break
        then = memory
        if memory.revision > 1 and memory.revised_at > moment:
            first, *later = history(memory)
            then = next((each for each in reversed(later) if each.revised_at <= moment), first)
        # Of one key's values, the latest so far stands.
        found[(then.scope, then.project, then.identity) if then.kind == "keyed_fact" else then.id] = then
    return [replace(each, state="live") for each in found.values() if each.state in ("live", "superseded")]


def closeness_then(closeness: Closeness, present: SearchIndex, past: SearchIndex) -> Closeness:
    """Only a text that is still live has a vector."""
    cosines = np.full(len(past.memories), -np.inf, np.float32)
    for row, memory in enumerate(past.memories):
        now = present.rows.of(memory.id)
        if now < len(closeness.cosines) and present.memories[now].wording == memory.wording:
            cosines[row] = closeness.cosines[now]
    return closeness._replace(cosines=cosines)
