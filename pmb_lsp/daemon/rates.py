"""Stops a client that has run away in a loop, and leaves the others their share."""

import threading
import time

from pmb_lsp.domain.errors import UnavailableError


class Rates:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._counts: dict[str, int] = {}
        self._since = time.monotonic()

    def admit(self, author: str, per_minute: int) -> None:
        with self._lock:
            if (now := time.monotonic()) >= self._since + 60:
                self._counts, self._since = {}, now
            count = self._counts[author] = self._counts.get(author, 0) + 1
        if count > per_minute:
            raise UnavailableError(
                f"too many requests from {author}: the limit is {per_minute:,} a minute "
                "(engine.requests_per_minute). Nothing was done; try again in a minute"
            )
