"""The report on whether lessons help: its public shape, and its text for the terminal and the editors."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import TypedDict

from pmb_lsp.contract.views import Action
from pmb_lsp.domain.text import count, headline

_WIDTH = 100
_WHEN_FOLLOWED = {
    "helps": "more passes (observed)",
    "hurts": "fewer passes (observed)",
    "inconclusive": "that could be chance",
    "insufficient": "too few to compare",
}


class TrialView(TypedDict):
    lesson_ulid: str | None  # None for memory as a whole
    content: str | None
    running: bool
    state: str  # running, paused, stopped or ended
    reason: str | None  # for that state
    withholding_probability: float
    outcome: str  # breaches, where a success is to have none, or passes
    n_given: int
    n_withheld: int
    given_success_rate: float | None
    withheld_success_rate: float | None
    effect: float | None
    verdict: str
    summary: str


class SideView(TypedDict):
    label: str
    chances: int
    broken: int
    first_chances: int  # each the first of its conversation
    first_broken: int
    summary: str


class ComparisonView(TypedDict):
    name: str  # existed, told or reworded
    sides: list[SideView]  # without the lesson or its words, and then with
    verdict: str
    remark: str  # that verdict in words
    summary: str


class RecurrenceView(TypedDict):
    chances: int
    kept: int | None  # None where keeping the rule cannot be seen
    broken: int
    stopped: int  # of those, by enforcement
    last_broken_at: float | None
    comparisons: list[ComparisonView]


class NextStep(TypedDict):
    step: str  # enforce, reword or retire
    lesson_ulid: str
    content: str
    reason: str
    command: str  # for a terminal
    action: Action


class LessonImpact(TypedDict):
    lesson_ulid: str
    content: str
    recurrence: RecurrenceView | None  # None without a rule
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
    trial_verdict: str | None
    standing: str | None
    summary: str
    calls_for_a_trial: bool
    follow_status: str
    follow_summary: str | None  # that status in words
    times_shown: int
    times_followed: int
    times_ignored: int
    times_repeated: int  # by a person, over all time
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
    next_steps: list[NextStep]


def is_tried(lesson: LessonImpact) -> bool:
    return lesson["trial_verdict"] in ("helps", "hurts")


def has_enough_data(lesson: LessonImpact) -> bool:
    return is_tried(lesson) or lesson["verdict"] != "insufficient"


def has_chances(lesson: LessonImpact) -> bool:
    return bool(lesson["recurrence"] and lesson["recurrence"]["chances"])


def describe_impact(impact: Impact) -> Iterator[str]:
    lessons = impact["lessons"]
    if ruled := [*filter(has_chances, lessons)]:
        yield f"How often rules were kept, over all time ({len(ruled):,}):"
        for lesson in ruled:
            yield from ("", *_describe_lesson(lesson, impact))
        yield ""
    yield from _describe_checks(impact)
    if ruled or any(map(has_enough_data, lessons)):
        yield from ("", *textwrap.wrap(impact["caveat"], _WIDTH))
    if lessons:
        yield from ("", *_describe_next_steps(impact["next_steps"]))
    if lessons and not ruled and not impact["next_steps"]:
        yield "`pmb-lsp review` proposes rules, and `pmb-lsp audit` counts how often they were kept before."


def _describe_next_steps(steps: Sequence[NextStep]) -> Iterator[str]:
    yield "What to do next:" if steps else "What to do next: nothing that the evidence supports yet."
    for number, step in enumerate(steps, 1):
        yield from ("", f"{number}. {step['step'].capitalize()}: {headline(step['content'], _WIDTH - 15)}")
        yield from (*_indented(step["reason"]), f"  {step['command']}")


def _indented(text: str) -> list[str]:
    return textwrap.wrap(text, _WIDTH, initial_indent="  ", subsequent_indent="  ")


def _describe_checks(impact: Impact) -> Iterator[str]:
    rate, lessons = impact["baseline_success_rate"], impact["lessons"]
    turns = count(impact["n_outcome_turns"], "agent turn")
    yield (
        f"Last {impact['window_days']:g} days: {turns} with an outcome, "
        f"{impact['n_baseline_turns']} in the baseline{'' if rate is None else f' ({rate:.0%} passed)'}."
    )
    yield from textwrap.wrap(_findings(lessons) if lessons else "There are no lessons yet.", _WIDTH)
    for trial in impact["trials"]:
        yield from ("", *describe_trial(trial))
    others = [each for each in lessons if not has_chances(each)]
    for title, has_enough in (("With enough data", True), ("With too few checks to compare", False)):
        if group := [each for each in others if has_enough_data(each) == has_enough]:
            yield from ("", f"{title} ({len(group):,}):")
        for lesson in group:
            yield from ("", *_describe_lesson(lesson, impact))


def describe_trial(trial: TrialView) -> Iterator[str]:
    verdict = f"{trial['verdict']} (trial)" if trial["verdict"] in ("helps", "hurts") else trial["verdict"]
    yield f"Randomised trial of {trial['lesson_ulid'] or 'memory as a whole'}: {trial['state']} · {verdict}"
    if trial["content"]:
        yield f"  {headline(trial['content'], _WIDTH - 2)}"
    yield from _indented(trial_progress(trial))


def trial_progress(trial: TrialView) -> str:
    why = [f"{trial['state'].capitalize()}, as {trial['reason']}."] if trial["reason"] else []
    return " ".join(why if trial["state"] == "ended" else [*why, f"So far, {trial['summary']}"])


def _findings(lessons: Sequence[LessonImpact]) -> str:
    tried = sum(map(is_tried, lessons))
    observed = sum(each["verdict"] in ("useful", "harmful") and not is_tried(each) for each in lessons)
    total = count(len(lessons), "lesson")
    if tried or observed:
        return f"Of {total}: {tried:,} with a trial's verdict, and {observed:,} with an observed difference."
    measured = sum(map(has_enough_data, lessons))
    on_checks = " on passing checks" if any(map(has_chances, lessons)) else ""
    return f"No lesson has a verdict{on_checks} yet. With enough data: {measured:,} of {total}."


def _describe_lesson(lesson: LessonImpact, impact: Impact) -> Iterator[str]:
    follow = f" · {lesson['follow_summary']}" if lesson["follow_summary"] and not has_chances(lesson) else ""
    yield f"{lesson['lesson_ulid']}  {lesson['summary']}{follow}"
    yield f"  {headline(lesson['content'], _WIDTH - 2)}"
    for comparison in lesson["recurrence"]["comparisons"] if lesson["recurrence"] else ():
        yield from _indented(comparison["summary"])
    if lesson["success_rate"] is not None:
        is_comparable = min(lesson["n"], impact["n_baseline_turns"]) >= impact["min_n"]
        lift = f", {100 * (lesson['lift'] or 0):+.0f} points (observed)" if is_comparable else ""
        yield (
            f"  When shown: passed {lesson['success_rate']:.0%} of {lesson['n']} "
            f"(95% Wilson interval {lesson['ci_low']:.0%} to {lesson['ci_high']:.0%}){lift}"
        )
    if lesson["followed_lift"] is not None:
        yield (
            f"  When followed: passed {lesson['followed_success_rate']:.0%} of {lesson['n_followed']}; "
            f"when ignored, {lesson['ignored_success_rate']:.0%} of {lesson['n_ignored']}: "
            f"{_WHEN_FOLLOWED[lesson['causal_verdict']]}"
        )
    if lesson["editor_success_rate"] is not None:
        edits = count(lesson["n_editor_turns"], "edit")
        yield f"  In the editor, apart: passed after {lesson['editor_success_rate']:.0%} of {edits}"
    if lesson["calls_for_a_trial"]:
        yield f"  Only a trial shows whether it is the cause: pmb-lsp trial start {lesson['lesson_ulid']}"
