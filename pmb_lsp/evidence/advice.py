"""What to do next about a lesson, where its evidence is enough to say."""

from typing import Literal, NamedTuple

from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.rule import ABOUT_LINES, form_of
from pmb_lsp.domain.text import count
from pmb_lsp.domain.times import DAY
from pmb_lsp.evidence.descriptions import times_repeated, trial_result
from pmb_lsp.evidence.record import Evidence
from pmb_lsp.evidence.recurrence import Recurrence

Step = Literal["enforce", "reword", "retire"]  # in the report's order

_MIN_FAILURES = 3
_MIN_SHARE_BROKEN = 0.1
_RECENT_DAYS = 30
# With no breach in this many, the true rate is under 10% with 95% confidence.
_MIN_CLEAN_CONVERSATIONS = 30


class Advice(NamedTuple):
    step: Step
    reason: str
    weight: int  # orders the lessons that have the same step


def advice_on(
    lesson: Memory, evidence: Evidence, now: float, *, is_enforced: bool, is_gone: bool
) -> Advice | None:
    trial = evidence.trial_arms
    if trial.verdict == "hurts":
        return Advice("retire", f"In its trial, {trial_result(trial)}", trial.given.n)
    if is_gone:
        return Advice("retire", "Its code is gone. Anchor it anew if it still applies.", 0)
    repeats = (
        evidence.repeats if evidence.repeats and evidence.repeats.last_at > now - _RECENT_DAYS * DAY else None
    )
    if repeats and "rule" in lesson.details and not is_enforced:
        return Advice("enforce", f"You had to say it again {times_repeated(repeats)}.", repeats.n)
    if (recurrence := evidence.recurrence) and recurrence.chances.n:
        if advice := _on_breaches(lesson, recurrence, now, is_enforced=is_enforced):
            return advice
        is_wanted = repeats or lesson.pinned or is_enforced or trial.verdict == "helps"
        return None if is_wanted else _on_never_broken(recurrence)
    marked = evidence.current.follow_through
    if evidence.follow_status == "DEAD" and marked.failed >= _MIN_FAILURES:
        return Advice("reword", f"It was ignored {marked.failed} of {marked.n} times.", marked.failed)
    return None


def _on_breaches(lesson: Memory, recurrence: Recurrence, now: float, *, is_enforced: bool) -> Advice | None:
    def is_still_broken(measure: str) -> bool:
        conversations = recurrence.current.tally(measure)
        # Where keeping cannot be seen, only time shows that the breaches have stopped.
        is_recent = recurrence.can_be_seen_kept or (recurrence.last_broken or 0) > now - _RECENT_DAYS * DAY
        return is_recent and conversations.failed >= max(_MIN_FAILURES, _MIN_SHARE_BROKEN * conversations.n)

    def figures(measure: str) -> tuple[str, int]:
        tally = recurrence.current.tally(measure)
        among = f"{tally.failed:,} of " if recurrence.can_be_seen_kept else ""
        return f"{among}{count(tally.n, 'conversation')}", tally.failed

    if is_enforced:
        if not is_still_broken("unstopped_once_told"):
            return None
        among, weight = figures("unstopped_once_told")
        return Advice("reword", f"Though told it, an agent had to be stopped in {among}.", weight)
    if is_still_broken("kept_once_told"):
        among, weight = figures("kept_once_told")
        return Advice("enforce", f"It was broken after it was told in {among}.", weight)
    if "rules_file" in lesson.details and is_still_broken("kept_throughout"):
        among, weight = figures("kept_throughout")
        return Advice("enforce", f"It is in a rules file, and was broken in {among}.", weight)
    return None


def _on_never_broken(recurrence: Recurrence) -> Advice | None:
    """Most edits do not bear on a rule about lines, so a clean record there says little."""
    untold = recurrence.untold.firsts.n
    if (
        form_of(recurrence.rule) in ABOUT_LINES
        or recurrence.chances.failed
        or untold < _MIN_CLEAN_CONVERSATIONS
    ):
        return None
    kept = f"It was kept all {recurrence.chances.n:,} times"
    return Advice("retire", f"{kept}, even in {untold:,} conversations that had not been told it.", untold)
