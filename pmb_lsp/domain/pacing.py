"""Keeps an idle engine's polls within one share of a core, however many there are and whatever they cost."""

import math
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakSet

_SHARE_OF_A_CORE = 0.004
# A poll that finds something has work to do. So what polling costs is the least of the last few.
_REMEMBERED = 3


class Pace:
    """When one poll is next due. It rests for between `shortest` and `longest` seconds."""

    def __init__(self, budget: "PollBudget", shortest: float, longest: float, weight: float) -> None:
        self.weight = weight
        self._budget, self._shortest, self._longest = budget, shortest, longest
        self._costs = deque([0.0], _REMEMBERED)
        self._cost = 0.0
        self._due_at = 0.0

    @property
    def demand(self) -> float:
        """The share of a core that it would take at full speed."""
        return self._cost / self._shortest

    @property
    def seconds_left(self) -> float:
        return max(0, self._due_at - time.monotonic())

    @property
    def is_due(self) -> bool:
        return not self.seconds_left

    @contextmanager
    def polling(self) -> Iterator[None]:
        started = time.thread_time()
        try:
            yield
        finally:
            self._costs.append(time.thread_time() - started)
            self._cost = min(self._costs)
            rest = self._cost / (self.weight * self._budget.fair_share())
            self._due_at = time.monotonic() + min(max(rest, self._shortest), self._longest)


class PollBudget:
    """Cheap polls run at full speed, and the others divide what is left by their weights."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._paces: WeakSet[Pace] = WeakSet()

    def pace(self, shortest: float, longest: float = math.inf, weight: float = 1) -> Pace:
        pace = Pace(self, shortest, longest, weight)
        with self._lock:
            self._paces.add(pace)
        return pace

    def fair_share(self) -> float:
        """Of a core, for each unit of weight: the max-min fair one."""
        with self._lock:
            wants = sorted((each.demand / each.weight, each.weight) for each in self._paces)
        left, weights = _SHARE_OF_A_CORE, sum(weight for _, weight in wants)
        for want, weight in wants:
            if want >= left / weights:
                return left / weights
            left, weights = left - want * weight, weights - weight
        return _SHARE_OF_A_CORE
