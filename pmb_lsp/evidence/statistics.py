"""Success rates, their intervals, and when two of them can be said to differ."""

import math
import operator
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

MIN_N = 5
_Z_95 = 1.959964
FALSE_ALARM_RATE = 0.05
WITHHOLDING_PROBABILITY = 0.5  # the randomised e-value is written for a fair coin
_LOG_THRESHOLD = -math.log(FALSE_ALARM_RATE)
# Any priors keep the error rate. These only decide which effects are found soonest.
_BETA_PRIORS = (1, 2)
_LOG_ODDS_RATIOS = (0.7, 1.4, 2.8)
_BREACH_RATES = (0.1, 0.2, 0.3, 0.4, 0.6)
_BREACH_ODDS_RATIOS = (1.5, 3, 4, 5, 10)
_PRIOR_OF_HELPING = 0.85  # telling a rule seldom gets it broken more
# This test uses nearly all of its error rate, so it is held to 4%: a late event can change a final outcome.
_LOG_BREACH_THRESHOLD = math.log(25)
# In a trial on breaches, a conversation is watched until this many more have been enrolled.
OPEN_DRAWS = 10


@dataclass(frozen=True, slots=True)
class Tally:
    passed: int
    n: int

    def __sub__(self, part: "Tally") -> "Tally":
        return Tally(self.passed - part.passed, self.n - part.n)

    @property
    def failed(self) -> int:
        return self.n - self.passed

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


def wilson_direction(group: Tally, other: Tally) -> int:
    """1 or -1 if the group's interval is wholly above or below the other's, else 0."""
    if min(group.n, other.n) < MIN_N:
        return 0
    (low, high), (other_low, other_high) = group.interval, other.interval
    return (low > other_high) - (high < other_low)


def direction(group: Tally, other: Tally) -> int:
    """1 or -1 if the group passes more or less often beyond reasonable doubt, else 0.

    A lens is read after every turn, and sooner or later intervals would separate by chance.
    So the e-value must agree, which holds its error rate however often it is looked at.
    """
    apart = wilson_direction(group, other)
    return apart if apart and _log_e_value(group, other) >= _LOG_THRESHOLD else 0


def randomised_direction(given: Tally, withheld: Tally) -> int:
    """As `direction`, for groups assigned by a fair coin."""
    if min(given.n, withheld.n) < MIN_N:
        return 0
    is_apart = _log_randomised_e_value(given, withheld, _guesses_at_passing()) >= _LOG_THRESHOLD
    difference = (lift(given, withheld) or 0) * is_apart
    return (difference > 0) - (difference < 0)


def breach_direction(given: Tally, withheld: Tally) -> int:
    """Likewise, where a success is to keep a rule. Breaches are final first, so rates give no sign."""
    helps = _log_randomised_e_value(given, withheld, _guesses_at_keeping()) + math.log(_PRIOR_OF_HELPING)
    hurts = _log_randomised_e_value(withheld, given, _guesses_at_keeping()) + math.log(1 - _PRIOR_OF_HELPING)
    if _log_mean((helps, hurts)) + math.log(2) < _LOG_BREACH_THRESHOLD:
        return 0
    return 1 if helps > hurts else -1


def _log_e_value(first: Tally, second: Tally) -> float:
    """Two separate rates, against the one shared rate that fits best, since the baseline's is not known.

    The best fit is at least as likely as the true rate, which puts this below a martingale.
    """
    separate = _log_mean(
        sum(_log_beta(arm.passed + a, arm.n - arm.passed + a) - _log_beta(a, a) for arm in (first, second))
        for a in _BETA_PRIORS
    )
    passed, n = first.passed + second.passed, first.n + second.n
    return separate - sum(times * math.log(times / n) for times in (passed, n - passed) if times)


def _log_randomised_e_value(given: Tally, withheld: Tally, guesses: list[list[float]]) -> float:
    """A sequential test of whether a conversation's result predicts its randomly assigned arm.

    With no effect it cannot. The test needs no shared rate, so it finds an effect sooner than `_log_e_value`,
    and holds when the rate drifts.
    """
    counts = (given.passed, given.failed, withheld.passed, withheld.failed)
    return _log_mean(sum(map(operator.mul, counts, ratios)) for ratios in guesses)


@cache
def _guesses_at_passing() -> list[list[float]]:
    centres = [math.log(step / (20 - step)) for step in range(1, 20)]
    shifts = [sign * effect / 2 for effect in _LOG_ODDS_RATIOS for sign in (1, -1)]
    guesses = ([1 / (1 + math.exp(each - c)) for each in (by, -by)] for c in centres for by in shifts)
    return [_log_likelihood_ratios(*each) for each in guesses]


@cache
def _guesses_at_keeping() -> list[list[float]]:
    """In each, the first arm keeps the rule more often."""
    return [
        _log_likelihood_ratios(1 - rate / (rate + (1 - rate) * odds_ratio), 1 - rate)
        for rate in _BREACH_RATES
        for odds_ratio in _BREACH_ODDS_RATIOS
    ]


def _log_likelihood_ratios(p: float, q: float) -> list[float]:
    """For a guess at the two rates, the ratio to a fair coin for each combination of arm and result."""
    pairs = ((p, q), (1 - p, 1 - q), (q, p), (1 - q, 1 - p))
    return [math.log(2 * own / (own + rival)) for own, rival in pairs]


def _log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)


def _log_mean(logs: Iterable[float]) -> float:
    values = list(logs)
    top = max(values)
    return top + math.log(sum(math.exp(each - top) for each in values) / len(values))
