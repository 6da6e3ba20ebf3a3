"""What the evidence adds up to, and the trials that a person asks for."""

import time

from pmb_lsp.domain.author import is_agent
from pmb_lsp.domain.errors import InvalidInputError, RefusedError
from pmb_lsp.domain.evidence import ALL_MEMORY
from pmb_lsp.domain.items import require_number
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.times import DAY
from pmb_lsp.earned.evidence import Totals, signal_sufficiency
from pmb_lsp.earned.statistics import FALSE_ALARM_RATE, MIN_N, WITHHOLDING_PROBABILITY, Tally, lift
from pmb_lsp.earned.wording import caveat, summary, trial_result
from pmb_lsp.engine.evidence.marking import Marking
from pmb_lsp.engine.evidence.runs import Runs
from pmb_lsp.rpc.impact import Impact, LessonImpact, TrialView


class Observing(Marking, Runs):
    def impact(self, *, window_days: float) -> Impact:
        since = time.time() - require_number(window_days, "window_days", 0, 10**6) * DAY
        with self.engine.locked():
            findings = self.engine.ledger.findings
            project = Totals(findings.totals_since(ALL_MEMORY, since))
            turns, baseline = project.tally("turn"), project.tally("baseline")
            known = (self.engine.catalog.find(subject) for subject in findings.subjects())
            lessons = [
                self._impact_of(each, since, baseline) for each in known if each and each.state == "live"
            ]
            trials = self.trials()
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
            "lessons": sorted(lessons, key=lambda row: (row["lift"] is None, row["lift"] or 0, -row["n"])),
            "trials": trials,
        }

    def trials(self) -> list[TrialView]:
        with self.engine.locked():
            return [self._trial_view(subject) for subject in self.engine.ledger.trials]

    def set_trial(self, *, memory_id: str | None, running: bool) -> TrialView:
        """Of one lesson, or with None of memory as a whole."""
        if is_agent(self.caller.author):
            raise RefusedError("only a person can start or stop a trial")
        lesson = None if memory_id is None else self._lesson(memory_id, "tried")
        if running and lesson and (lesson.pinned or lesson.state != "live"):
            reason = (
                "is pinned, and a pinned lesson is never withheld" if lesson.pinned else f"is {lesson.state}"
            )
            raise InvalidInputError(f"{lesson.id} {reason}, so it cannot be tried")
        subject, trials = lesson.id if lesson else ALL_MEMORY, self.engine.records.trials
        self.engine.commit(self.caller.key, lambda: (trials.start if running else trials.stop)(subject))
        with self.engine.locked():
            return self._trial_view(subject)

    def _trial_view(self, subject: str) -> TrialView:
        lesson, ledger = self.engine.catalog.find(subject), self.engine.ledger
        totals = ledger.totals(subject).of_wording(lesson.wording if lesson else 0)
        given, withheld = totals.tally("given"), totals.tally("withheld")
        return {
            "lesson_ulid": subject or None,
            "content": lesson.content if lesson else None,
            "running": ledger.trials.get(subject, False),
            "withholding_probability": WITHHOLDING_PROBABILITY,
            "n_given": given.n,
            "n_withheld": withheld.n,
            "given_success_rate": given.rate,
            "withheld_success_rate": withheld.rate,
            "effect": lift(given, withheld),
            "verdict": totals.trial_verdict,
            "summary": trial_result(totals),
        }

    def _impact_of(self, lesson: Memory, since: float, baseline: Tally) -> LessonImpact:
        """The window narrows the figures. Verdicts use all the evidence, so that no window can pick one."""
        whole = self.engine.ledger.evidence(lesson)
        recent = Totals(self.engine.ledger.findings.totals_since(lesson.id, since)).of_wording(lesson.wording)
        with_it, followed, ignored, edited = map(recent.tally, ("with", "followed", "ignored", "edited"))
        (low, high), marked = with_it.interval, recent.follow_through
        return {
            "lesson_ulid": lesson.id,
            "content": lesson.content,
            "summary": summary(whole),
            "follow_status": whole.follow_status,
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
            "n_editor_turns": edited.n,
            "editor_success_rate": edited.rate,
        }
