"""Success rates, their intervals, and when two of them can be said to differ."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

MIN_N = 5
_Z_95 = 1.959964
_FALSE_ALARM_RATE = 0.05


@dataclass(frozen=True, slots=True)
class Tally:
    passed: int
    n: int

    @classmethod
    def of(cls, results: Iterable[bool | None]) -> "Tally":
        known = [result for result in results if result is not None]
        return cls(sum(known), len(known))

    @property
    def rate(self) -> float | None:
        return self.passed / self.n if self.n else None

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% Wilson score interval."""
        if not self.n:
            return 0.0, 1.0
        centre = self.passed + _Z_95**2 / 2
        spread = _Z_95 * math.sqrt(self.passed * (self.n - self.passed) / self.n + _Z_95**2 / 4)
        low, high = ((centre + sign * spread) / (self.n + _Z_95**2) for sign in (-1, 1))
        return (low if self.passed else 0.0), (high if self.passed < self.n else 1.0)


def lift(group: Tally, other: Tally) -> float | None:
    return None if group.rate is None or other.rate is None else group.rate - other.rate


def direction(group: Tally, other: Tally) -> int:
    """1 or -1 if the group passes more or less often beyond reasonable doubt, else 0.

    A lens is read after every turn, and intervals alone would part by chance at one look or another.
    So the e-value must agree, which holds its error rate however often it is looked at.
    """
    if min(group.n, other.n) < MIN_N or _log_e_value(group, other) < -math.log(_FALSE_ALARM_RATE):
        return 0
    (low, high), (other_low, other_high) = group.interval, other.interval
    return (low > other_high) - (high < other_low)


def _log_e_value(first: Tally, second: Tally) -> float:
    """Two separate rates with uniform priors, against the one shared rate that fits best."""
    separate = sum(
        math.lgamma(arm.passed + 1) + math.lgamma(arm.n - arm.passed + 1) - math.lgamma(arm.n + 2)
        for arm in (first, second)
    )
    passed, n = first.passed + second.passed, first.n + second.n
    return separate - sum(times * math.log(times / n) for times in (passed, n - passed) if times)
