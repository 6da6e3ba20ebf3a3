"""How often a lesson's rule was kept, and how that compares between groups of its chances."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from pmb_lsp.domain.rule import Rule, can_be_seen_kept
from pmb_lsp.evidence.statistics import MIN_N, Tally, direction
from pmb_lsp.evidence.totals import Totals

Difference = Literal["fewer_breaches", "more_breaches", "inconclusive", "insufficient"]
_DIFFERENCES: dict[int, Difference] = {1: "fewer_breaches", -1: "more_breaches", 0: "inconclusive"}


class Group(NamedTuple):
    """Some of a rule's chances. A success is a chance that was kept."""

    chances: Tally
    firsts: Tally  # those that were the first of their conversation

    def without(self, part: "Group") -> "Group":
        return Group(self.chances - part.chances, self.firsts - part.firsts)


@dataclass(frozen=True, slots=True)
class Recurrence:
    rule: Rule
    totals: Totals  # of this rule, under every wording
    wording: int
    last_broken: float | None = None

    @property
    def can_be_seen_kept(self) -> bool:
        return can_be_seen_kept(self.rule)

    @property
    def current(self) -> Totals:
        return self.totals.of_wording(self.wording)

    @property
    def chances(self) -> Tally:
        return self.totals.tally("chance")

    @property
    def stopped(self) -> int:
        """The breaches that enforcement stopped."""
        return self.totals.tally("stopped").n

    @property
    def told(self) -> Group:
        """The agent had the present words, and not because it had broken the rule."""
        return group_of(self.current, "told")

    @property
    def told_earlier_words(self) -> Group:
        return group_of(self.totals, "told").without(self.told)

    @property
    def untold(self) -> Group:
        return group_of(self.totals, "untold")

    def difference(self, group: Group, other: Group) -> Difference:
        """Chances of one conversation are not independent, so only its first decides."""
        if not self.can_be_seen_kept or min(group.firsts.n, other.firsts.n) < MIN_N:
            return "insufficient"
        return _DIFFERENCES[direction(group.firsts, other.firsts)]


def group_of(totals: Totals, measure: str) -> Group:
    return Group(totals.tally(measure), totals.tally(f"first_{measure}"))
