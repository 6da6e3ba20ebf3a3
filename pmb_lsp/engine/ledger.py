"""Keeps the totals of the evidence current, and each lesson's at hand: a lens asks on every keystroke."""

import logging

from pmb_lsp.domain.errors import UnavailableError
from pmb_lsp.domain.evidence import ALL_MEMORY
from pmb_lsp.domain.memory import Memory
from pmb_lsp.earned.evidence import Evidence, Totals
from pmb_lsp.earned.findings import findings_of
from pmb_lsp.store.database import Database
from pmb_lsp.store.findings import FindingTable
from pmb_lsp.store.records import Records

log = logging.getLogger(__name__)


class Ledger:
    def __init__(self, records: Records, database: Database) -> None:
        self._database = database
        self._records = records
        self._totals: dict[str, Totals] = {}
        self._trials: dict[str, bool] | None = None

    @property
    def findings(self) -> FindingTable:
        """With the showings counted that an agent was not kept waiting for. Not for use in a transaction."""
        if not self._records.findings.is_settled():
            try:
                self._database.once(None, self.settle)
            except UnavailableError as error:  # on a full disk, figures that lag are better than none
                log.warning("%s", error)
        return self._records.findings

    @property
    def trials(self) -> dict[str, bool]:
        """Whether each subject's trial is still running."""
        if self._trials is None:
            self._trials = self._records.trials.all()
        return self._trials

    def totals(self, subject: str) -> Totals:
        if subject not in self._totals:
            self._totals[subject] = Totals(self.findings.totals(subject))
        return self._totals[subject]

    def evidence(self, lesson: Memory) -> Evidence:
        lifetime, on_trial = self.totals(lesson.id), self.trials.get(lesson.id, False) and not lesson.pinned
        return Evidence(lifetime, lifetime.of_wording(lesson.wording), self.totals(ALL_MEMORY), on_trial)

    def settle(self) -> None:
        """In a transaction."""
        self._records.findings.settle(lambda conversation: findings_of(self._records.of(conversation)))

    def invalidate(self) -> None:
        self._totals.clear()
        self._trials = None
