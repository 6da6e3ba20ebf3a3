"""Work that a hook sets off, and that goes on in the background if it takes longer than the hook can wait."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from pmb_lsp.engine.state.priority import Priority

log = logging.getLogger(__name__)


class _Job(NamedTuple):
    thread: threading.Thread
    started_at: float


class Background:
    """One job of each name runs at a time. Use it outside the engine's lock."""

    def __init__(self, spawn: Callable[[Callable[[], None]], threading.Thread], priority: Priority) -> None:
        self._spawn, self._priority = spawn, priority
        self._lock = threading.Lock()
        self._running: dict[str, _Job] = {}

    def is_running(self, name: str) -> bool:
        return name in self._running

    def run(self, name: str, work: Callable[[], None], patience: float) -> None:
        """An earlier job of this name must end first. If it does not in time, `work` is left undone.

        The wait counts from a job's start, so that a long job holds up one hook, and not each that follows.
        """
        deadline, is_own = time.monotonic() + patience, False
        while not is_own:
            with self._lock:
                if is_own := name not in self._running:
                    self._running[name] = _Job(self._spawn(partial(self._run, name, work)), time.monotonic())
                job = self._running[name]
            with self._priority.released():  # or the job would pause for the hook that waits for it
                job.thread.join(min(deadline, job.started_at + patience) - time.monotonic())
            if job.thread.is_alive():
                return

    def _run(self, name: str, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception:  # the job's boundary
            log.exception("%s failed", name)
        finally:
            with self._lock:
                del self._running[name]
