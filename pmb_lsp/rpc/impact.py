"""The report on whether lessons help: its public shape, and its text for the terminal and the editors."""

import textwrap
from collections.abc import Iterator
from typing import TypedDict

from pmb_lsp.domain.text import count, headline

_WIDTH = 100


class TrialView(TypedDict):
    lesson_ulid: str | None  # None for memory as a whole
    content: str | None
    running: bool
    withholding_probability: float
    n_given: int
    n_withheld: int
    given_success_rate: float | None
    withheld_success_rate: float | None
    effect: float | None
    verdict: str
    summary: str


class LessonImpact(TypedDict):
    lesson_ulid: str
    content: str
    n: int
    success_rate: float | None
    ci_low: float
    ci_high: float
    lift: float | None
    verdict: str
    n_followed: int
    n_ignored: int
    followed_success_rate: float | None
    ignored_success_rate: float | None
    followed_lift: float | None
    causal_verdict: str
    summary: str
    follow_status: str
    times_shown: int
    times_followed: int
    times_ignored: int
    violations_caught: int
    n_editor_turns: int
    editor_success_rate: float | None


class Impact(TypedDict):
    window_days: float
    n_outcome_turns: int
    n_baseline_turns: int
    baseline_success_rate: float | None
    min_n: int
    signal_sufficiency: str
    trustworthy: bool
    caveat: str
    expected_false_verdicts: float
    lessons: list[LessonImpact]
    trials: list[TrialView]


def describe_impact(impact: Impact) -> Iterator[str]:
    rate = impact["baseline_success_rate"]
    turns = count(impact["n_outcome_turns"], "agent turn")
    yield (
        f"Last {impact['window_days']:g} days: {turns} with an outcome, "
        f"{impact['n_baseline_turns']} in the baseline{'' if rate is None else f' ({rate:.0%} passed)'}. "
        f"Signal: {impact['signal_sufficiency']}."
    )
    for trial in impact["trials"]:
        yield from ("", *describe_trial(trial))
    for lesson in impact["lessons"]:
        yield from ("", *_describe_lesson(lesson))
    yield ""
    yield from textwrap.wrap(
        impact["caveat"] if impact["lessons"] else "No agent has been shown a lesson yet.", _WIDTH
    )


def describe_trial(trial: TrialView) -> Iterator[str]:
    subject = trial["lesson_ulid"] or "memory as a whole"
    state = "running" if trial["running"] else "stopped"
    yield f"Randomised trial of {subject}: {state} · {trial['verdict']}"
    if trial["content"]:
        yield f"  {headline(trial['content'], _WIDTH - 2)}"
    yield from textwrap.wrap(
        f"So far, {trial['summary']}", _WIDTH, initial_indent="  ", subsequent_indent="  "
    )


def _describe_lesson(lesson: LessonImpact) -> Iterator[str]:
    status = "" if lesson["follow_status"] == "UNVERIFIED" else f" · {lesson['follow_status']}"
    yield f"{lesson['lesson_ulid']}  {lesson['summary']}{status}"
    yield f"  {headline(lesson['content'], _WIDTH - 2)}"
    if lesson["success_rate"] is not None:
        lift = "" if lesson["lift"] is None else f", lift {100 * lesson['lift']:+.0f} points (confounded)"
        yield (
            f"  When shown: passed {lesson['success_rate']:.0%} of {lesson['n']} "
            f"(95% Wilson interval {lesson['ci_low']:.0%} to {lesson['ci_high']:.0%}){lift}"
        )
    if lesson["followed_lift"] is not None:
        yield (
            f"  When followed: passed {lesson['followed_success_rate']:.0%} of {lesson['n_followed']}; "
            f"when ignored, {lesson['ignored_success_rate']:.0%} of {lesson['n_ignored']}: "
            f"{lesson['causal_verdict']} (observed)"
        )
    if lesson["editor_success_rate"] is not None:
        edits = count(lesson["n_editor_turns"], "edit")
        yield f"  In the editor, apart: passed after {lesson['editor_success_rate']:.0%} of {edits}"
