"""One lesson's record, and the verdicts that it supports."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar, get_args

from pmb_lsp.domain.evidence import MarkSource, Total
from pmb_lsp.evidence.statistics import MIN_N, Tally, direction, randomised_direction

Verdict = Literal["useful", "harmful", "unverified", "insufficient"]
Effect = Literal["helps", "hurts", "inconclusive", "insufficient"]
FollowStatus = Literal["USEFUL", "DEAD", "UNVERIFIED"]
TrialState = Literal["running", "paused", "stopped", "ended"]

_Label = TypeVar("_Label")
_VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
_EFFECTS: tuple[Effect, ...] = get_args(Effect)

_THIN_SIGNAL = 20
_ENOUGH_SIGNAL = 50


@dataclass(frozen=True, slots=True)
class Totals:
    """A subject's findings, added up. See `findings.py` for the measures."""

    rows: Sequence[Total]

    def tally(self, *measures: str, final: bool = False) -> Tally:
        rows = [row for row in self.rows if row.measure in measures and row.final >= final]
        return Tally(sum(row.positive for row in rows), sum(row.n for row in rows))

    def of_wording(self, wording: int) -> "Totals":
        return Totals([row for row in self.rows if row.wording == wording])

    @property
    def follow_through(self) -> Tally:
        """Followed, of those followed or ignored."""
        return self.tally("marked_unseen", *(f"by_{source}" for source in get_args(MarkSource)))

    @property
    def trial_verdict(self) -> Effect:
        given, withheld = self.tally("given"), self.tally("withheld")
        return _label(_EFFECTS, min(given.n, withheld.n), randomised_direction(given, withheld))


class Trial(NamedTuple):
    state: TrialState
    reason: str | None = None

    @property
    def is_open(self) -> bool:
        """A paused trial goes on by itself once the reason is gone."""
        return self.state in ("running", "paused")


@dataclass(frozen=True, slots=True)
class Evidence:
    """A turn that is still open is in the figures, but waits for its end to move a verdict."""

    lifetime: Totals
    current: Totals  # since its meaning was last edited
    project: Totals  # with the baseline
    trial: Trial | None = None
    can_be_tried: bool = True  # it can be withheld

    @property
    def verdict(self) -> Verdict:
        apart = direction(self.current.tally("with", final=True), self.project.tally("baseline", final=True))
        return _label(_VERDICTS, self.current.tally("with").n, apart)

    @property
    def follow_verdict(self) -> Effect:
        arms = ("followed", "ignored")
        apart = direction(*(self.current.tally(arm, final=True) for arm in arms))
        return _label(_EFFECTS, min(self.current.tally(arm).n for arm in arms), apart)

    @property
    def follow_status(self) -> FollowStatus:
        """Where it was both followed and ignored twice, the more frequent decides, and a tie is neither."""
        marked = self.current.follow_through
        followed, ignored = marked.passed, marked.n - marked.passed
        if max(followed, ignored) < 2 or followed == ignored:
            return "UNVERIFIED"
        return "USEFUL" if followed > ignored else "DEAD"

    @property
    def calls_for_a_trial(self) -> bool:
        """A difference was observed, and nothing says yet whether the lesson causes it."""
        is_tried = self.current.trial_verdict in ("helps", "hurts") or (self.trial and self.trial.is_open)
        return self.can_be_tried and not is_tried and self.verdict in ("useful", "harmful")

    @property
    def is_harmful(self) -> bool:
        """A trial's verdict outranks an observation."""
        tried = self.current.trial_verdict
        return tried == "hurts" or (tried != "helps" and self.verdict == "harmful")


def signal_sufficiency(outcome_turns: int, baseline_turns: int) -> str:
    if outcome_turns < _THIN_SIGNAL or baseline_turns < MIN_N:
        return "insufficient"
    return "thin" if outcome_turns < _ENOUGH_SIGNAL else "ok"


def _label(labels: Sequence[_Label], n: int, apart: int) -> _Label:
    better, worse, undecided, too_few = labels
    return too_few if n < MIN_N else {1: better, -1: worse, 0: undecided}[apart]
