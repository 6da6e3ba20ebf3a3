"""One lesson's record, and the verdicts that it supports."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, TypeVar, get_args

from pmb_lsp.domain.evidence import Repeats
from pmb_lsp.domain.rule import digest_of
from pmb_lsp.evidence.recurrence import Recurrence
from pmb_lsp.evidence.statistics import MIN_N, Tally, breach_direction, direction, randomised_direction
from pmb_lsp.evidence.totals import Totals

Verdict = Literal["useful", "harmful", "unverified", "insufficient"]
Effect = Literal["helps", "hurts", "inconclusive", "insufficient"]
FollowStatus = Literal["USEFUL", "DEAD", "UNVERIFIED"]
TrialState = Literal["running", "paused", "stopped", "ended"]
TrialOutcome = Literal["breaches", "passes"]

_Label = TypeVar("_Label")
_VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
_EFFECTS: tuple[Effect, ...] = get_args(Effect)

_ON_PASSES, _ON_BREACHES = ("given", "withheld"), ("kept_given", "kept_withheld")
_THIN_SIGNAL = 20
_ENOUGH_SIGNAL = 50


class TrialArms(NamedTuple):
    """The conversations that a trial compares."""

    outcome: TrialOutcome
    given: Tally
    withheld: Tally
    verdict: Effect
    was_reworded: bool  # since it enrolled some
    set_aside: int  # of the present words, but with another rule or the other outcome

    @property
    def is_decided(self) -> bool:
        return self.verdict in ("helps", "hurts")


def trial_arms(lifetime: Totals, wording: int, rule: str) -> TrialArms:
    """A rule's breaches, unless a trial on passing checks is all that there is, or alone has a verdict."""
    current = lifetime.of_wording(wording).of_rule(rule)
    ever, enrolled = (
        each.tally(*_ON_PASSES, *_ON_BREACHES).n for each in (lifetime, lifetime.of_wording(wording))
    )

    def arms(outcome: TrialOutcome, measures: tuple[str, str], apart: int) -> TrialArms:
        given, withheld = map(current.tally, measures)
        verdict = _label(_EFFECTS, min(given.n, withheld.n), apart)
        return TrialArms(outcome, given, withheld, verdict, ever > enrolled, enrolled - given.n - withheld.n)

    passes = arms("passes", _ON_PASSES, randomised_direction(*map(current.tally, _ON_PASSES)))
    if not rule or (current.tally(*_ON_PASSES).n and not current.tally(*_ON_BREACHES).n):
        return passes
    final = [current.tally(each, final=True) for each in _ON_BREACHES]
    breaches = arms("breaches", _ON_BREACHES, breach_direction(*final) if enrolled else 0)
    return passes if passes.is_decided and not breaches.is_decided else breaches


class Trial(NamedTuple):
    state: TrialState
    reason: str | None = None

    @property
    def is_open(self) -> bool:
        """A paused trial goes on by itself once the reason is gone."""
        return self.state in ("running", "paused")


@dataclass(frozen=True)
class Evidence:
    """A turn that is still open is in the figures, but waits for its end to move a verdict."""

    lifetime: Totals
    wording: int
    project: Totals  # with the baseline
    trial: Trial | None = None
    can_be_tried: bool = True  # it can be withheld
    recurrence: Recurrence | None = None  # if it has a rule
    suggested: Recurrence | None = None  # if it has none, and its suggested one has had a chance
    repeats: Repeats | None = None

    @cached_property
    def current(self) -> Totals:
        """Since its meaning was last edited."""
        return self.lifetime.of_wording(self.wording)

    @cached_property
    def trial_arms(self) -> TrialArms:
        return trial_arms(
            self.lifetime, self.wording, digest_of(self.recurrence.rule) if self.recurrence else ""
        )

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
        followed, ignored = marked.passed, marked.failed
        if max(followed, ignored) < 2 or followed == ignored:
            return "UNVERIFIED"
        return "USEFUL" if followed > ignored else "DEAD"

    @property
    def calls_for_a_trial(self) -> bool:
        """A difference was observed, and nothing says yet whether the lesson causes it."""
        is_tried = self.trial_arms.is_decided or (self.trial and self.trial.is_open)
        return self.can_be_tried and not is_tried and self.verdict in ("useful", "harmful")

    @property
    def is_harmful(self) -> bool:
        """A trial's verdict outranks an observation."""
        tried = self.trial_arms.verdict
        return tried == "hurts" or (tried != "helps" and self.verdict == "harmful")


def signal_sufficiency(outcome_turns: int, baseline_turns: int) -> str:
    if outcome_turns < _THIN_SIGNAL or baseline_turns < MIN_N:
        return "insufficient"
    return "thin" if outcome_turns < _ENOUGH_SIGNAL else "ok"


def _label(labels: Sequence[_Label], n: int, apart: int) -> _Label:
    better, worse, undecided, too_few = labels
    return too_few if n < MIN_N else {1: better, -1: worse, 0: undecided}[apart]
