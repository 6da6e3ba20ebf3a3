"""Keeps the totals of the evidence current, and each lesson's at hand: a lens asks on every keystroke."""

import logging
import time
from collections.abc import Callable
from datetime import date

from pmb_lsp.code.anchors.location import State
from pmb_lsp.domain.author import is_teammate
from pmb_lsp.domain.errors import UnavailableError
from pmb_lsp.domain.evidence import ALL_MEMORY, Repeats
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.rule import Rule, digest_of
from pmb_lsp.domain.times import local_day
from pmb_lsp.engine.state.counted_rules import as_counted, is_declined
from pmb_lsp.engine.state.enforcements import Enforcements
from pmb_lsp.evidence.descriptions import summary, trial_standing
from pmb_lsp.evidence.findings import findings_of
from pmb_lsp.evidence.record import Evidence, Trial
from pmb_lsp.evidence.recurrence import Group, Recurrence, group_of
from pmb_lsp.evidence.totals import Totals
from pmb_lsp.store.database import Database
from pmb_lsp.store.findings import FindingTable
from pmb_lsp.store.records import Records

log = logging.getLogger(__name__)

_UNSERVED = {
    "gone": "the lesson's code is gone",
    "elsewhere": "the lesson's code is on another branch",
    "waiting": "the lesson's code has not arrived",
}


class Ledger:
    def __init__(
        self,
        records: Records,
        database: Database,
        enforcements: Enforcements,
        history: Callable[[Memory], list[Memory]],
    ) -> None:
        self._history = history
        self._enforcements = enforcements
        self._database = database
        self._records = records
        self._totals: dict[str, Totals] = {}
        self._summaries: dict[tuple[str, int, int, State, date], str] = {}
        self._trials: dict[str, bool] | None = None
        self._repeats: dict[str, Repeats] | None = None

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

    @property
    def repeats(self) -> dict[str, Repeats]:
        if self._repeats is None:
            self._repeats = self._records.remarks.repeats()
        return self._repeats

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
        lifetime, rule = self.totals(lesson.id), lesson.details.get("rule")
        is_enforced = lesson.id in self._enforcements
        obstacle = obstacle_to_trial(lesson, is_enforced=is_enforced) or _UNSERVED.get(code)
        return Evidence(
            lifetime,
            lesson.wording,
            self.totals(ALL_MEMORY),
            self.trial(lesson.id, obstacle),
            can_be_tried=not obstacle,
            repeats=self.repeats.get(lesson.id),
            recurrence=self._recurrence(lesson, rule) if rule else None,
            suggested=self._of_suggested_rule(lesson),
        )

    def _recurrence(self, lesson: Memory, rule: Rule) -> Recurrence:
        digest = digest_of(rule)
        totals = self.totals(lesson.id).of_rule(digest)
        last_broken = self.findings.last_broken(lesson.id, digest) if totals.tally("chance").failed else None
        return Recurrence(rule, totals, lesson.wording, last_broken)

    def _of_suggested_rule(self, lesson: Memory) -> Recurrence | None:
        counted = as_counted(lesson) if self.totals(lesson.id).tally("chance").n else None
        if counted is None or is_declined(lesson, self._history(lesson)):
            return None
        found = self._recurrence(lesson, counted.details["rule"])
        return found if found.chances.n else None

    def chances_before(self, lesson: Memory) -> Group | None:
        """From before it existed. A lesson that came from a file may have stood there for any time."""
        is_from_a_file = "rules_file" in lesson.details or "from_shared_file" in lesson.details
        if "rule" not in lesson.details or is_from_a_file or is_teammate(lesson.author):
            return None
        since = Totals(self.findings.totals_since(lesson.id, lesson.occurred_at))
        digest = digest_of(lesson.details["rule"])
        ever, later = (group_of(each.of_rule(digest), "chance") for each in (self.totals(lesson.id), since))
        return ever.without(later)

    def summary(self, lesson: Memory, code: State = "here") -> str:
        today = local_day(time.time())
        if (key := (lesson.id, lesson.revision, lesson.wording, code, today)) not in self._summaries:
            self._summaries[key] = summary(self.evidence(lesson, code), today)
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
        self._trials = self._repeats = None


def obstacle_to_trial(lesson: Memory, *, is_enforced: bool) -> str | None:
    if lesson.state != "live":
        return f"the lesson is {lesson.state}"
    held = "pinned" if lesson.pinned else "enforced" if is_enforced else None
    return f"the lesson is {held}, and so never withheld" if held else None
