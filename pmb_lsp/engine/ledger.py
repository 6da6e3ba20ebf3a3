"""Keeps the totals of the evidence current, and each lesson's at hand: a lens asks on every keystroke."""

from pmb_lsp.domain.evidence import ALL_MEMORY
from pmb_lsp.domain.memory import Memory
from pmb_lsp.earned.evidence import Evidence, Totals
from pmb_lsp.earned.findings import findings_of
from pmb_lsp.store.records import Records


class Ledger:
    def __init__(self, records: Records) -> None:
        self._records = records
        self._totals: dict[str, Totals] = {}
        self._trials: dict[str, bool] | None = None

    @property
    def trials(self) -> dict[str, bool]:
        """Whether each subject's trial is still running."""
        if self._trials is None:
            self._trials = self._records.trials.all()
        return self._trials

    def totals(self, subject: str) -> Totals:
        if subject not in self._totals:
            self._totals[subject] = Totals(self._records.findings.totals(subject))
        return self._totals[subject]

    def evidence(self, lesson: Memory) -> Evidence:
        lifetime, on_trial = self.totals(lesson.id), self.trials.get(lesson.id, False) and not lesson.pinned
        return Evidence(lifetime, lifetime.of_wording(lesson.wording), self.totals(ALL_MEMORY), on_trial)

    def settle(self) -> None:
        """Call this at the end of each transaction."""
        for conversation in self._records.findings.take_unsettled():
            self._records.findings.replace(conversation, findings_of(self._records.of(conversation)))

    def invalidate(self) -> None:
        self._totals.clear()
        self._trials = None
