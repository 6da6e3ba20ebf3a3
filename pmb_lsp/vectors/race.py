"""Finds out, while in use, which of several ways to do one job is the fastest here."""

import statistics
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Generic, TypeVar

_Way = TypeVar("_Way")

_REMEMBERED = 9
_RETRIED_EVERY = 25  # the machine's load changes


class Race(Generic[_Way]):
    def __init__(self, ways: Sequence[_Way], clock: Callable[[], float] = time.perf_counter) -> None:
        self._entrants = [(way, deque([0.0] * _REMEMBERED, _REMEMBERED)) for way in ways]
        self._clock = clock
        self._jobs = 0

    @contextmanager
    def fastest(self, size: int) -> Iterator[_Way]:
        """Each way starts as if it took no time, so all get tried."""
        self._jobs += 1
        ranked = sorted(self._entrants, key=lambda entrant: statistics.median(entrant[1]))
        (way, paces), started = ranked[0 if self._jobs % _RETRIED_EVERY else -1], self._clock()
        yield way
        paces.append((self._clock() - started) / size)
