"""Memories in the order of their times, so that a page or a count costs the same in any store."""

from bisect import bisect_left, insort
from collections.abc import Iterable, Iterator
from operator import attrgetter

from pmb_lsp.domain.memory import Memory

in_time = attrgetter("occurred_at", "id")


class Timeline:
    """Adding is quickest with the oldest first."""

    def __init__(self, oldest_first: Iterable[Memory] = ()) -> None:
        self._memories = list(oldest_first)

    def __len__(self) -> int:
        return len(self._memories)

    def __iter__(self) -> Iterator[Memory]:
        """Newest first."""
        return reversed(self._memories)

    def copy(self) -> "Timeline":
        return Timeline(self._memories)

    def add(self, memory: Memory) -> None:
        if self._memories and in_time(memory) < in_time(self._memories[-1]):
            insort(self._memories, memory, key=in_time)
        else:
            self._memories.append(memory)

    def discard(self, memory: Memory) -> None:
        at = bisect_left(self._memories, in_time(memory), key=in_time)
        if at < len(self._memories) and self._memories[at] is memory:
            del self._memories[at]

    def count_since(self, moment: float) -> int:
        return len(self._memories) - bisect_left(self._memories, moment, key=attrgetter("occurred_at"))
