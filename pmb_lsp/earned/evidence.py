"""One lesson's record: how often it was shown and followed, and how those conversations went."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from pmb_lsp.domain.evidence import JudgedTurn, Surfacing
from pmb_lsp.earned.statistics import MIN_N, Tally, direction

Verdict = Literal["useful", "harmful", "unverified", "insufficient"]
FollowVerdict = Literal["helps", "hurts", "inconclusive", "insufficient"]

_THIN_SIGNAL = 20
_ENOUGH_SIGNAL = 50


@dataclass(frozen=True, slots=True)
class Evidence:
    shown: int
    followed: int
    ignored: int
    when_shown: Tally
    when_followed: Tally
    when_ignored: Tally
    baseline: Tally

    @property
    def verdict(self) -> Verdict:
        if self.when_shown.n < MIN_N:
            return "insufficient"
        verdicts: dict[int, Verdict] = {1: "useful", -1: "harmful", 0: "unverified"}
        return verdicts[direction(self.when_shown, self.baseline)]

    @property
    def follow_verdict(self) -> FollowVerdict:
        if min(self.when_followed.n, self.when_ignored.n) < MIN_N:
            return "insufficient"
        verdicts: dict[int, FollowVerdict] = {1: "helps", -1: "hurts", 0: "inconclusive"}
        return verdicts[direction(self.when_followed, self.when_ignored)]


def weigh(surfacings: Sequence[Surfacing], wording: int, baseline: Tally) -> Evidence:
    """Follow counts span the lesson's life; outcomes count only for its present words."""
    observed = _one_per_conversation(each for each in surfacings if each.revision >= wording)
    return Evidence(
        shown=sum(each.conversation is not None for each in surfacings),
        followed=sum(each.follow == "followed" for each in surfacings),
        ignored=sum(each.follow == "ignored" for each in surfacings),
        when_shown=Tally.of(each.passed for each in observed),
        when_followed=Tally.of(each.passed for each in observed if each.follow == "followed"),
        when_ignored=Tally.of(each.passed for each in observed if each.follow == "ignored"),
        baseline=baseline,
    )


def baseline_of(turns: Iterable[JudgedTurn]) -> Tally:
    """Each conversation's first judged turn, if no lesson had been shown by then."""
    first: dict[str, bool] = {}
    for turn in turns:
        if not turn.had_lesson:
            first.setdefault(turn.conversation, turn.passed)
    return Tally.of(first.values())


def signal_sufficiency(outcome_turns: int, baseline_turns: int) -> str:
    if outcome_turns < _THIN_SIGNAL or baseline_turns < MIN_N:
        return "insufficient"
    return "thin" if outcome_turns < _ENOUGH_SIGNAL else "ok"


def _one_per_conversation(surfacings: Iterable[Surfacing]) -> list[Surfacing]:
    """Turns of one conversation are not independent, so only its first judged turn counts."""
    chosen: dict[str | None, Surfacing] = {}
    for each in surfacings:
        if each.judged_turn is not None:
            first = chosen.setdefault(each.conversation, each)
            if each.follow and each.judged_turn == first.judged_turn:
                chosen[each.conversation] = each
    return list(chosen.values())
