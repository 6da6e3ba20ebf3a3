"""What the evidence adds up to."""

import time
from collections.abc import Iterable

from pmb_lsp.contract.impact import (
    ComparisonView,
    Impact,
    LessonImpact,
    RecurrenceView,
    SideView,
    has_chances,
    has_enough_data,
    is_tried,
)
from pmb_lsp.domain.evidence import ALL_MEMORY
from pmb_lsp.domain.items import require_number
from pmb_lsp.domain.memory import LESSON_KINDS
from pmb_lsp.domain.times import DAY, local_day
from pmb_lsp.engine.checkout.request import Located, Request
from pmb_lsp.engine.evidence.next_steps import next_steps
from pmb_lsp.engine.evidence.trials import list_trials
from pmb_lsp.evidence.descriptions import (
    FOLLOW_STATUSES,
    Comparison,
    Side,
    caveat,
    comparisons,
    standing,
    summary,
)
from pmb_lsp.evidence.record import signal_sufficiency
from pmb_lsp.evidence.recurrence import Group, Recurrence
from pmb_lsp.evidence.statistics import FALSE_ALARM_RATE, MIN_N, Tally, lift
from pmb_lsp.evidence.totals import Totals


def impact(request: Request, window_days: float) -> Impact:
    since = time.time() - require_number(window_days, "window_days", 0, 10**6) * DAY
    live = request.memories(LESSON_KINDS)
    located, trials = request.locate(live), list_trials(request)
    with request.engine.locked():
        project = Totals(request.engine.ledger.findings.totals_since(ALL_MEMORY, since))
        turns, baseline = project.tally("turn"), project.tally("baseline")
    lessons = []
    for each in request.engine.priority.between_hooks(located):
        with request.engine.locked():
            lessons.append(impact_of(request, each, since, baseline))
    steps = next_steps(request, located)
    sufficiency = signal_sufficiency(turns.n, baseline.n)
    judged = count_verdicts(lessons)
    return {
        "window_days": window_days,
        "n_outcome_turns": turns.n,
        "n_baseline_turns": baseline.n,
        "baseline_success_rate": baseline.rate,
        "min_n": MIN_N,
        "signal_sufficiency": sufficiency,
        "trustworthy": sufficiency == "ok",
        "caveat": caveat(judged),
        "expected_false_verdicts": round(judged * FALSE_ALARM_RATE, 2),
        "lessons": sorted(lessons, key=_rank),
        "trials": trials,
        "next_steps": steps,
    }


def count_verdicts(lessons: Iterable[LessonImpact]) -> int:
    """The observed comparisons that have enough data."""
    verdicts = []
    for row in lessons:
        verdicts += [row["verdict"], row["causal_verdict"]]
        verdicts += (
            [each["verdict"] for each in row["recurrence"]["comparisons"]] if row["recurrence"] else []
        )
    return sum(each != "insufficient" for each in verdicts)


def impact_of(request: Request, located: Located, since: float, baseline: Tally) -> LessonImpact:
    """The window narrows the pass rates and showings. Verdicts use all, so that no window can pick one."""
    lesson = located.memory
    whole = request.engine.ledger.evidence(lesson, located.state)
    recent = Totals(request.engine.ledger.findings.totals_since(lesson.id, since)).of_wording(lesson.wording)
    before = request.engine.ledger.chances_before(lesson)
    with_it, followed, ignored, edited = map(recent.tally, ("with", "followed", "ignored", "edited"))
    (low, high), marked = with_it.interval, recent.follow_through
    return {
        "lesson_ulid": lesson.id,
        "content": lesson.content,
        "recurrence": _recurrence_view(whole.recurrence, before) if whole.recurrence else None,
        "standing": standing(whole),
        "summary": summary(whole, local_day(time.time())),
        "calls_for_a_trial": whole.calls_for_a_trial,
        "follow_status": whole.follow_status,
        "follow_summary": FOLLOW_STATUSES.get(whole.follow_status),
        "times_shown": recent.tally("shown").n,
        "times_followed": marked.passed,
        "times_ignored": marked.failed,
        "times_repeated": whole.repeats.n if whole.repeats else 0,
        "violations_caught": recent.tally("caught").n,
        "n": with_it.n,
        "success_rate": with_it.rate,
        "ci_low": low,
        "ci_high": high,
        "lift": lift(with_it, baseline),
        "verdict": whole.verdict,
        "n_followed": followed.n,
        "n_ignored": ignored.n,
        "followed_success_rate": followed.rate,
        "ignored_success_rate": ignored.rate,
        "followed_lift": lift(followed, ignored),
        "causal_verdict": whole.follow_verdict,
        "trial_verdict": whole.trial_arms.verdict if whole.trial else None,
        "n_editor_turns": edited.n,
        "editor_success_rate": edited.rate,
    }


def _recurrence_view(recurrence: Recurrence, before: Group | None) -> RecurrenceView:
    return {
        "chances": recurrence.chances.n,
        "kept": recurrence.chances.passed if recurrence.can_be_seen_kept else None,
        "broken": recurrence.chances.failed,
        "stopped": recurrence.stopped,
        "last_broken_at": recurrence.last_broken,
        "comparisons": [*map(_comparison_view, comparisons(recurrence, before))],
    }


def _comparison_view(comparison: Comparison) -> ComparisonView:
    return {
        "name": comparison.name,
        "sides": [_side_view(comparison.without), _side_view(comparison.with_it)],
        "verdict": comparison.difference,
        "remark": comparison.remark,
        "summary": comparison.sentence,
    }


def _side_view(side: Side) -> SideView:
    chances, firsts = side.group
    return {
        "label": side.label,
        "chances": chances.n,
        "broken": chances.failed,
        "first_chances": firsts.n,
        "first_broken": firsts.failed,
        "summary": side.figures,
    }


def _rank(row: LessonImpact) -> tuple[float, ...]:
    """A lift from a few conversations is mostly chance, so it orders only those that have enough."""
    points = row["lift"] if row["lift"] is not None and row["n"] >= MIN_N else 0
    amounts = (row["n"], row["times_shown"], row["n_editor_turns"])
    is_harmless = row["trial_verdict"] != "hurts"
    by_breaches = (not has_chances(row), -row["recurrence"]["broken"] if row["recurrence"] else 0)
    by_checks = (not has_enough_data(row), points, *(-each for each in amounts))
    return is_harmless, not is_tried(row), *by_breaches, *by_checks
