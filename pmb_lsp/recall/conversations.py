"""Neighbours in a conversation. An answer rarely repeats the words of the question before it."""

from array import array

import numpy as np

from pmb_lsp.domain.memory import Memory
from pmb_lsp.recall.bm25 import Scores
from pmb_lsp.recall.fusion import Fusion

_NONE = -1
_AFTERWARDS_SECONDS = 60


def conversation_of(memory: Memory) -> str | None:
    """The session of a memory that records a past conversation.

    An agent's own notes have a session too, but are ranked without neighbours, as lessons are.
    """
    is_record = memory.revision == 1 and memory.revised_at - memory.occurred_at > _AFTERWARDS_SECONDS
    return memory.session if is_record and not memory.is_lesson else None


class Conversations:
    """By row, in the order of writing."""

    def __init__(self) -> None:
        self._first, self._previous, self._next = array("i"), array("i"), array("i")
        self._last: dict[str, int] = {}

    def append(self, session: str | None) -> None:
        row, previous = len(self._first), self._last.get(session or "", _NONE)
        self._first.append(row if previous == _NONE else self._first[previous])
        self._previous.append(previous)
        self._next.append(_NONE)
        if previous != _NONE:
            self._next[previous] = row
        if session:
            self._last[session] = row

    def lend(self, words: Scores, shares: Fusion) -> Scores:
        """What each memory borrows of the word scores around it."""
        if not self._last:
            return np.zeros_like(words)
        first, previous, following = (np.array(each) for each in (self._first, self._previous, self._next))
        padded = np.append(words, 0)  # where _NONE points
        before = padded[previous]
        best = np.zeros_like(words)
        np.maximum.at(best, first, words)
        # A memory on its own is its conversation's best, so having neighbours adds nothing by itself.
        return np.asarray(
            shares.previous * before
            + shares.before_previous * np.append(before, 0)[previous]
            + shares.following * padded[following]
            + shares.conversation * (best[first] - words)
        )
