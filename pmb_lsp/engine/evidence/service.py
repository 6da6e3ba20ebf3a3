"""What the evidence adds up to, and the trials that a person asks for."""

import time

from pmb_lsp.contract.impact import Impact, LessonImpact, TrialView, has_enough_data, is_tried
from pmb_lsp.domain.author import is_agent
from pmb_lsp.domain.errors import InvalidInputError, RefusedError
from pmb_lsp.domain.evidence import ALL_MEMORY
from pmb_lsp.domain.items import require_number
from pmb_lsp.domain.memory import LESSON_KINDS, Memory
from pmb_lsp.domain.times import DAY
from pmb_lsp.engine.evidence.marking import Marking
from pmb_lsp.engine.evidence.runs import Runs
from pmb_lsp.engine.ledger import obstacle_to_trial
from pmb_lsp.engine.service import Located
from pmb_lsp.evidence.record import Totals, Trial, signal_sufficiency
from pmb_lsp.evidence.statistics import FALSE_ALARM_RATE, MIN_N, WITHHOLDING_PROBABILITY, Tally, lift
from pmb_lsp.evidence.wording import FOLLOW_STATUSES, caveat, standing, summary, trial_result


class Observing(Marking, Runs):
    def impact(self, *, window_days: float) -> Impact:
        since = time.time() - require_number(window_days, "window_days", 0, 10**6) * DAY
        with self.engine.locked():
            live = self.engine.catalog.select(LESSON_KINDS)
        located, trials = self._located(live), self.trials()
        with self.engine.locked():
            project = Totals(self.engine.ledger.findings.totals_since(ALL_MEMORY, since))
            turns, baseline = project.tally("turn"), project.tally("baseline")
            lessons = [self._impact_of(each, since, baseline) for each in located]
        sufficiency = signal_sufficiency(turns.n, baseline.n)
        judged = sum(row[each] != "insufficient" for row in lessons for each in ("verdict", "causal_verdict"))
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
        }

    def trials(self) -> list[TrialView]:
        with self.engine.locked():
            subjects = [*self.engine.ledger.trials]
        return [self._trial_view(subject) for subject in subjects]

    def set_trial(self, *, memory_id: str | None, running: bool) -> TrialView:
        """Of one lesson, or with None of memory as a whole."""
        if is_agent(self.caller.author):
            raise RefusedError("only a person can start or stop a trial")
        subject = ALL_MEMORY if memory_id is None else self._subject_of_trial(memory_id, starting=running)
        trials = self.engine.records.trials
        self.engine.commit(self.caller.key, lambda: (trials.start if running else trials.stop)(subject))
        return self._trial_view(subject)

    def _subject_of_trial(self, memory_id: str, *, starting: bool) -> str:
        """A trial can be stopped whatever has become of its lesson."""
        with self.engine.locked():
            if (
                not starting
                and (subject := memory_id.strip().upper())
                and subject in self.engine.ledger.trials
            ):
                return subject
        lesson = self._lesson(memory_id, "tried")
        if starting and (obstacle := obstacle_to_trial(lesson)):
            raise InvalidInputError(f"{lesson.id} cannot be tried: {obstacle}")
        return lesson.id

    def _trial_view(self, subject: str) -> TrialView:
        with self.engine.locked():
            lesson, lifetime = self.engine.catalog.find(subject), self.engine.ledger.totals(subject)
        trial = self._trial_of(subject, lesson) or Trial("stopped", "it was never started")
        totals = lifetime.of_wording(lesson.wording) if lesson else lifetime
        given, withheld = totals.tally("given"), totals.tally("withheld")
        return {
            "lesson_ulid": subject or None,
            "content": lesson.content if lesson else None,
            "running": trial.state == "running",
            "state": trial.state,
            "reason": trial.reason,
            "withholding_probability": WITHHOLDING_PROBABILITY,
            "n_given": given.n,
            "n_withheld": withheld.n,
            "given_success_rate": given.rate,
            "withheld_success_rate": withheld.rate,
            "effect": lift(given, withheld),
            "verdict": totals.trial_verdict,
            "summary": trial_result(totals, lifetime),
        }

    def _trial_of(self, subject: str, lesson: Memory | None) -> Trial | None:
        """Its state follows from its lesson's, so no way of changing a lesson can leave it behind."""
        if lesson:
            [located] = self._located([lesson])
            with self.engine.locked():
                return self.engine.ledger.evidence(lesson, located.state).trial
        if subject != ALL_MEMORY:
            return Trial("ended", "the lesson was erased or has left this project")
        with self.engine.locked():
            has_any = not all(each.pinned for each in self.engine.catalog.select(LESSON_KINDS))
            return self.engine.ledger.trial(
                subject, None if has_any else "there is no unpinned lesson to withhold"
            )

    def _impact_of(self, located: Located, since: float, baseline: Tally) -> LessonImpact:
        """The window narrows the figures. Verdicts use all the evidence, so that no window can pick one."""
        lesson = located.memory
        whole = self.engine.ledger.evidence(lesson, located.state)
        recent = Totals(self.engine.ledger.findings.totals_since(lesson.id, since)).of_wording(lesson.wording)
        with_it, followed, ignored, edited = map(recent.tally, ("with", "followed", "ignored", "edited"))
        (low, high), marked = with_it.interval, recent.follow_through
        return {
            "lesson_ulid": lesson.id,
            "content": lesson.content,
            "standing": standing(whole),
            "summary": summary(whole),
            "calls_for_a_trial": whole.calls_for_a_trial,
            "follow_status": whole.follow_status,
            "follow_summary": FOLLOW_STATUSES.get(whole.follow_status),
            "times_shown": recent.tally("shown").n,
            "times_followed": marked.passed,
            "times_ignored": marked.n - marked.passed,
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
            "trial_verdict": whole.current.trial_verdict if whole.trial else None,
            "n_editor_turns": edited.n,
            "editor_success_rate": edited.rate,
        }


def _rank(row: LessonImpact) -> tuple[float, ...]:
    """A lift from a few conversations is mostly chance, so it orders only those that have enough."""
    points = row["lift"] if row["lift"] is not None and row["n"] >= MIN_N else 0
    amounts = (row["n"], row["times_shown"], row["n_editor_turns"])
    is_harmless = row["trial_verdict"] != "hurts"
    return is_harmless, not is_tried(row), not has_enough_data(row), points, *(-each for each in amounts)
