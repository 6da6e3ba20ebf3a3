"""Keeps Python's garbage collector, which stops every thread, from walking the whole store."""

import gc
import time

_LONG_SECONDS = 0.1


class ShortCollections:
    """After a long full collection, what has survived it is never walked again.

    Such an object is still freed with its last reference. Only a cycle among them stays until the exit.
    """

    def __init__(self) -> None:
        self._began = 0.0

    def __call__(self, phase: str, details: dict[str, int]) -> None:
        if details["generation"] < 2:
            return
        if phase == "start":
            self._began = time.thread_time()
        elif time.thread_time() - self._began > _LONG_SECONDS:
            gc.freeze()


def start_collecting() -> None:
    """Once the store is loaded."""
    gc.freeze()
    gc.callbacks.append(ShortCollections())
    gc.enable()
