"""Lets hooks, which have a second, go before long work, which has no deadline."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

# By then the hook has given up. It may even be waiting for a lock that the long work holds.
_HELD_SECONDS = 1


class Priority:
    """The engine's lock is not fair, and a hook takes it many times. So long work pauses altogether."""

    def __init__(self) -> None:
        self._released = threading.Condition()
        self._held_until: dict[int, float] = {}  # by thread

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

    def give_way(self) -> None:
        """Call it between two steps, outside the engine's lock. Hooks that come meanwhile do not stop it."""
        with self._released:
            ahead = dict(self._held_until)
            if ahead and threading.get_ident() not in ahead:
                seconds = max(ahead.values()) - time.monotonic()
                self._released.wait_for(lambda: ahead.keys().isdisjoint(self._held_until), seconds)
