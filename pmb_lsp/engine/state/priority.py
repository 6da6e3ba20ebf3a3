"""Lets hooks, which have a second, go before long work, which has no deadline."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

# By then a hook has given up, even on a busy machine. It may be waiting for a lock that the long work holds.
_HELD_SECONDS = 3
_LONGEST_STEP_SECONDS = 5

_Item = TypeVar("_Item")


class Priority:
    """A lock is not fair: whoever has just released it gets it again first.

    So whoever wants the engine's lock goes behind those who wait for it. For a hook, which takes that lock
    many times, long work pauses altogether between its steps.
    """

    def __init__(self) -> None:
        self._released = threading.Condition()
        self._held_until: dict[int, float] = {}  # by thread
        self._turnstile = threading.Lock()  # held by the first who waits for the engine's lock
        self._last_step = float("-inf")

    @property
    def has_long_work(self) -> bool:
        return time.monotonic() < self._last_step + _LONGEST_STEP_SECONDS

    def acquire(self, lock: "threading.RLock") -> None:
        is_behind = self._turnstile.locked() and not lock._is_owned()  # type: ignore[attr-defined]
        if is_behind or not lock.acquire(blocking=False):
            with self._turnstile:
                lock.acquire()

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._released:
            self._held_until[threading.get_ident()] = time.monotonic() + _HELD_SECONDS
        try:
            yield
        finally:
            with self._released:
                del self._held_until[threading.get_ident()]
                self._released.notify_all()

    @contextmanager
    def released(self) -> Iterator[None]:
        """While a hook waits for long work."""
        with self._released:
            until = self._held_until.pop(threading.get_ident(), None)
            self._released.notify_all()
        try:
            yield
        finally:
            if until is not None:
                with self._released:
                    self._held_until[threading.get_ident()] = time.monotonic() + _HELD_SECONDS

    def await_hooks(self) -> None:
        """Call it outside the engine's lock. Hooks that come meanwhile do not stop it."""
        with self._released:
            ahead = dict(self._held_until)
            if ahead and threading.get_ident() not in ahead:
                seconds = max(ahead.values()) - time.monotonic()
                self._released.wait_for(lambda: ahead.keys().isdisjoint(self._held_until), seconds)

    def between_hooks(self, items: Iterable[_Item]) -> Iterator[_Item]:
        """For a long loop outside all locks, which would else share the interpreter with each hook."""
        for item in items:
            if self._held_until:
                self.await_hooks()
            yield item

    def give_way(self) -> None:
        """Call it between two steps, outside the engine's lock."""
        self.await_hooks()
        if self._turnstile.acquire(timeout=_HELD_SECONDS):
            self._turnstile.release()
        self._last_step = time.monotonic()
