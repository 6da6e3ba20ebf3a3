"""Polls on a clock that the test moves."""

import pytest

from pmb_lsp.domain import pacing
from pmb_lsp.domain.pacing import PollBudget


class Clock:
    def __init__(self):
        self.now = self.spent = 0.0

    def monotonic(self):
        return self.now

    def thread_time(self):
        return self.spent

    def poll(self, pace, cost):
        with pace.polling():
            self.spent += cost

    def run(self, costs, seconds):
        """Each pace polls whenever it is due. Returns the share of a core that they took."""
        end, before = self.now + seconds, self.spent
        while self.now < end:
            pace = min(costs, key=lambda each: each.seconds_left)
            self.now += pace.seconds_left
            self.poll(pace, costs[pace])
        return (self.spent - before) / seconds


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(pacing, "time", clock := Clock())
    return clock


@pytest.mark.parametrize("polls", [1, 5, 40])
def test_any_number_of_costly_polls_take_one_share_of_a_core(clock, polls):
    budget = PollBudget()
    costs = {budget.pace(0.5, weight=1 + number % 4): 0.003 * (1 + number % 3) for number in range(polls)}
    clock.run(costs, 600)
    assert clock.run(costs, 3_600) == pytest.approx(0.004, rel=0.05)


def test_a_cheap_poll_keeps_its_speed_beside_costly_ones_and_none_rests_too_long(clock):
    budget = PollBudget()
    cheap, costly, bounded = budget.pace(0.5), budget.pace(0.5), budget.pace(0.5, longest=3)
    costs = {cheap: 0.0002, costly: 0.05, bounded: 0.05}
    clock.run(costs, 60)
    for pace, cost in costs.items():
        clock.poll(pace, cost)
    assert (cheap.seconds_left, bounded.seconds_left) == pytest.approx((0.5, 3))
    assert costly.seconds_left > 20


def test_a_poll_that_had_work_to_do_is_not_slowed_for_it(clock):
    pace = PollBudget().pace(0.5)
    for cost in (10, 0.0001, 10, 10):
        clock.poll(pace, cost)
        assert pace.seconds_left == 0.5
