"""Keeps the totals of the evidence current, and each lesson's at hand: a lens asks on every keystroke."""

import logging

from pmb_lsp.code.anchors.location import State
from pmb_lsp.domain.errors import UnavailableError
from pmb_lsp.domain.evidence import ALL_MEMORY
from pmb_lsp.domain.memory import Memory
from pmb_lsp.engine.state.enforcements import Enforcements
from pmb_lsp.evidence.descriptions import summary, trial_standing
from pmb_lsp.evidence.findings import findings_of
from pmb_lsp.evidence.record import Evidence, Totals, Trial
from pmb_lsp.store.database import Database
from pmb_lsp.store.findings import FindingTable
from pmb_lsp.store.records import Records

log = logging.getLogger(__name__)

ENFORCED = "the lesson is enforced, and so never withheld"
_UNSERVED = {
    "gone": "the lesson's code is gone",
    "elsewhere": "the lesson's code is on another branch",
    "waiting": "the lesson's code has not arrived",
}


class Ledger:
    def __init__(self, records: Records, database: Database, enforcements: Enforcements) -> None:
        self._enforcements = enforcements
        self._database = database
        self._records = records
        self._totals: dict[str, Totals] = {}
        self._summaries: dict[tuple[str, int, int, State], str] = {}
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
        """For each subject that has a trial, whether nobody has stopped it."""
        if self._trials is None:
            self._trials = self._records.trials.all()
        return self._trials

    def totals(self, subject: str) -> Totals:
        if subject not in self._totals:
            self._totals[subject] = Totals(self.findings.totals(subject))
        return self._totals[subject]

    def trial(self, subject: str, obstacle: str | None) -> Trial | None:
        """`obstacle` says why nothing can be withheld for now."""
        if subject not in self.trials:
            return None
        if not self.trials[subject]:
            return Trial("stopped")
        return Trial("paused", obstacle) if obstacle else Trial("running")

    def evidence(self, lesson: Memory, code: State = "here") -> Evidence:
        lifetime, obstacle = self.totals(lesson.id), obstacle_to_trial(lesson) or _UNSERVED.get(code)
        if lesson.id in self._enforcements:
            obstacle = obstacle or ENFORCED
        return Evidence(
            lifetime,
            lifetime.of_wording(lesson.wording),
            self.totals(ALL_MEMORY),
            self.trial(lesson.id, obstacle),
            can_be_tried=not obstacle,
        )

    def summary(self, lesson: Memory, code: State = "here") -> str:
        if (key := (lesson.id, lesson.revision, lesson.wording, code)) not in self._summaries:
            self._summaries[key] = summary(self.evidence(lesson, code))
        return self._summaries[key]

    def trial_standing(self, memory: Memory) -> str | None:
        """All that an agent hears of the evidence. Without a trial, a search does not wait for the totals."""
        return trial_standing(self.evidence(memory)) if memory.id in self.trials else None

    def settle(self) -> None:
        """In a transaction."""
        self._records.findings.settle(lambda conversation: findings_of(self._records.of(conversation)))

    def invalidate(self) -> None:
        self._totals.clear()
        self._summaries.clear()
        self._trials = None


def obstacle_to_trial(lesson: Memory) -> str | None:
    if lesson.state != "live":
        return f"the lesson is {lesson.state}"
    return "the lesson is pinned, and so never withheld" if lesson.pinned else None
