"""The rules that turn conversations into verdicts."""

import random
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pmb_lsp.domain.evidence import (
    Conversation,
    Draw,
    Mark,
    Surfacing,
    Total,
    Turn,
    deciding_mark,
)
from pmb_lsp.evidence.descriptions import explanation, summary
from pmb_lsp.evidence.findings import findings_of
from pmb_lsp.evidence.record import Evidence, Trial
from pmb_lsp.evidence.statistics import Tally, direction, randomised_direction, wilson_direction
from pmb_lsp.evidence.totals import Totals

tallies = st.integers(0, 2_000).flatmap(lambda n: st.builds(Tally, st.integers(0, n), st.just(n)))


def evidence(*, final=True, **measures):
    totals = Totals([Total(1, name, final, *tally) for name, tally in measures.items()])
    return Evidence(totals, 1, totals)


def turns(*results):
    return [Turn(n, "c", "agent:a", 10 * n, 10 * n + 9, result) for n, result in enumerate(results, 1)]


def measured(conversation, *measures):
    return [(each.measure, each.positive) for each in findings_of(conversation) if each.measure in measures]


@pytest.mark.parametrize(
    ("passed", "n", "low", "high"), [(1, 1, 0.2065, 1), (0, 10, 0, 0.2775), (81, 263, 0.2553, 0.3662)]
)
def test_wilson_intervals_match_known_values(passed, n, low, high):
    assert Tally(passed, n).interval == pytest.approx((low, high), abs=0.0001)


@given(tallies, tallies)
def test_an_interval_holds_its_rate_and_a_comparison_is_symmetric(tally, other):
    assert 0 <= tally.interval[0] <= (tally.rate or 0) <= tally.interval[1] <= 1
    assert direction(tally, other) == -direction(other, tally)
    assert direction(tally, other) in (0, wilson_direction(tally, other))
    assert randomised_direction(tally, other) == -randomised_direction(other, tally)


@pytest.mark.parametrize("rule", [direction, randomised_direction])
def test_looking_after_every_turn_seldom_gives_noise_a_verdict_and_finds_a_real_lift(rule):
    chance = random.Random(7)

    def gets_a_verdict(*rates):
        arms = [Tally(0, 0), Tally(0, 0)]
        for _ in range(200):
            arm = chance.randrange(2)
            arms[arm] = Tally(arms[arm].passed + (chance.random() < rates[arm]), arms[arm].n + 1)
            if rule(*arms):
                return True
        return False

    assert sum(gets_a_verdict(0.6, 0.6) for _ in range(100)) <= 5
    assert sum(gets_a_verdict(0.8, 0.5) for _ in range(100)) >= 75


def test_intervals_that_have_just_parted_are_no_verdict():
    assert wilson_direction(Tally(15, 15), Tally(600, 1000)) == 1
    assert evidence(**{"with": (15, 15)}, baseline=(600, 1000)).verdict == "unverified"


def test_an_open_turn_is_counted_but_moves_no_verdict():
    measures = {"with": (0, 20), "baseline": (20, 20)}

    assert evidence(**measures).verdict == "harmful"
    assert evidence(final=False, **measures).verdict == "unverified"


@pytest.mark.parametrize(
    ("followed", "ignored", "verdict"),
    [
        ((20, 20), (0, 4), "insufficient"),
        ((5, 6), (2, 6), "inconclusive"),
        ((19, 20), (2, 20), "helps"),
        ((2, 20), (19, 20), "hurts"),
    ],
)
def test_followed_against_ignored(followed, ignored, verdict):
    assert evidence(followed=followed, ignored=ignored).follow_verdict == verdict


@pytest.mark.parametrize(
    ("followed", "ignored", "status"),
    [
        (1, 1, "UNVERIFIED"),
        (2, 0, "USEFUL"),
        (2, 1, "USEFUL"),
        (1, 2, "DEAD"),
        (2, 2, "UNVERIFIED"),
        (2, 5, "DEAD"),
    ],
)
def test_follow_status(followed, ignored, status):
    assert evidence(by_agent=(followed, followed + ignored)).follow_status == status


def test_only_a_trial_is_worded_as_a_cause_and_its_word_outranks_an_observation():
    observed = {"shown": (40, 40), "with": (5, 40), "baseline": (38, 40)}
    tried = replace(evidence(**observed, given=(45, 50), withheld=(15, 50)), trial=Trial("stopped"))

    assert "may just come up on harder work. Start a trial" in explanation(evidence(**observed))[-1]
    assert (evidence(**observed).is_harmful, tried.is_harmful) == (True, False)
    assert (summary(tried, None), explanation(tried)[0][-9:]) == ("helps (trial) · shown 40×", "It helps.")


def test_a_lesson_is_present_until_compaction_and_gives_one_observation():
    shown = Surfacing(1, "L", 1, "prompt", turn_id=1, at=11, until=35)
    conversation = Conversation(turns("unknown", "fail", "pass", "pass", "fail"), [shown])

    assert measured(conversation, "with", "baseline") == [("baseline", True), ("with", False)]
    assert len(measured(conversation, "turn")) == 4


def test_a_later_turns_breach_does_not_change_the_observed_turn():
    marks = (Mark("followed", "rule", 1), Mark("ignored", "rule", 2))
    conversation = Conversation(turns("pass", "fail"), [Surfacing(1, "L", 1, "prompt", 1, 11, None, marks)])

    assert measured(conversation, "by_rule", "followed", "ignored") == [
        ("by_rule", False),
        ("followed", True),
    ]


def test_a_trial_counts_a_turn_with_no_check_as_no_success():
    draw = Draw("L", 1, withheld=True, turn_id=1, at=11)

    assert measured(Conversation(turns("unknown", "pass"), draws=[draw]), "withheld") == [("withheld", False)]


def test_marks_are_trusted_in_order():
    marks = [Mark("followed", source) for source in ("person", "rule", "agent", "inference")]

    assert [deciding_mark(marks[first:][::-1]) for first in range(4)] == marks
