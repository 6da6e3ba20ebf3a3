"""The memories as they were at a past moment."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from pmb_lsp.domain.memory import Memory
from pmb_lsp.recall.index import SearchIndex
from pmb_lsp.vectors.matrix import Cosines
from pmb_lsp.vectors.meaning import Closeness
from pmb_lsp.vectors.passages import phrases_of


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
    """Only a text that is still live has a vector, and only the phrases that it still has."""
    then = Cosines(*(np.full(len(past.memories), -np.inf, np.float32) for _ in Cosines._fields))
    for row, memory in enumerate(past.memories):
        now = present.rows.of(memory.id)
        if now < len(closeness.cosines.text) and present.memories[now].wording == memory.wording:
            same_phrases = phrases_of(present.memories[now]) == phrases_of(memory)
            for old, new in zip(then, closeness.cosines[: None if same_phrases else 1], strict=False):
                old[row] = new[now] if now < len(new) else -np.inf
    return closeness._replace(cosines=then)
