"""Decides when computed vectors go to LanceDB. Whatever a kill loses, the next engine computes again."""

import logging
import threading
from collections.abc import Iterable

from pmb_lsp.domain.errors import DamagedError, UnavailableError
from pmb_lsp.vectors.encoders import Vector
from pmb_lsp.vectors.table import VectorTable

log = logging.getLogger(__name__)

# A save costs about as much as computing this many vectors, so fewer wait for company.
_WORTH_SAVING = 32
_OVERDUE = 2048


class Saver:
    def __init__(self, table: VectorTable) -> None:
        self.trouble = ""
        self._table = table
        self._lock = threading.Lock()
        self._changes: dict[str, Vector | None] = {}
        self._unsaved = 0  # vectors, of which a long memory has many
        self._urgent = self._scrub = self.saving = False

    @property
    def busy(self) -> bool:
        return self.saving or self._urgent

    @property
    def due(self) -> bool:
        return self._urgent or self._unsaved >= _WORTH_SAVING

    @property
    def overdue(self) -> bool:
        return self._unsaved >= _OVERDUE

    def load(self) -> dict[str, Vector]:
        try:
            return self._table.load_checked()
        except DamagedError as error:
            log.warning("%s, and will be computed again", error)
            self._table.discard()
        except UnavailableError as error:
            self._report(error)
        return {}

    def add(self, key: str, vectors: Vector) -> None:
        with self._lock:
            self._changes[key] = vectors
            self._unsaved += len(vectors)

    def remove(self, keys: Iterable[str]) -> None:
        with self._lock:
            for key in keys:
                self._changes[key] = None
                self._urgent |= self.saving or key in self._table

    def scrub(self) -> None:
        """Have the next save leave no trace of what was removed."""
        with self._lock:
            self._scrub = self._urgent = True

    def hurry(self) -> None:
        self._urgent = True

    def start_over(self) -> None:
        with self._lock:
            self._changes, self._unsaved = {}, 0
            self._table.clear()

    def save(self) -> bool:
        """False if a table that had been working has just been lost, and must be filled again."""
        with self._lock:
            changes, self._changes, self.saving, self._urgent = self._changes, {}, True, False
            scrub, self._scrub, self._unsaved = self._scrub, False, 0
        was_working = len(self._table) > 0 and not self.trouble
        try:
            if self._table.save(changes, scrub=scrub):
                self.trouble = ""
        except UnavailableError as error:
            self._report(error)
            self._table.clear()
            self._urgent = was_working
            return not was_working
        finally:
            self.saving = False
        return True

    def _report(self, error: UnavailableError) -> None:
        log.warning("%s", error)
        self.trouble = f"{error}. Search works, but each start computes the vectors again."
