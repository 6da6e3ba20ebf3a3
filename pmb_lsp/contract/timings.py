"""How long an engine took over its latest requests. Only their names are kept, and only in memory."""

import statistics
import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager

from pmb_lsp.contract.insight import Latency

KEPT = 500  # of each name


class Timings:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._calls: Counter[str] = Counter()
        self._latest: defaultdict[str, deque[float]] = defaultdict(lambda: deque(maxlen=KEPT))

    @contextmanager
    def timed(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            with self._lock:
                self._calls[name] += 1
                self._latest[name].append((time.perf_counter() - started) * 1000)

    def latencies(self) -> list[Latency]:
        """The most called first."""
        with self._lock:
            measured = [(name, n, sorted(self._latest[name])) for name, n in self._calls.most_common()]
        return [
            Latency(
                name=name,
                calls=calls,
                median_ms=statistics.median(times),
                p95_ms=times[int(0.95 * len(times))],
                slowest_ms=times[-1],
            )
            for name, calls, times in measured
        ]
