"""Taking in follow marks and outcomes, and reporting what they add up to."""

import time
from pathlib import Path

from pmb_lsp.domain.author import could_be_same_agent
from pmb_lsp.domain.errors import InvalidInputError, NotFoundError
from pmb_lsp.domain.evidence import Follow
from pmb_lsp.domain.items import require_number
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.redaction import redact
from pmb_lsp.domain.text import clip, require_text
from pmb_lsp.domain.times import DAY
from pmb_lsp.earned.evidence import baseline_of, signal_sufficiency, weigh
from pmb_lsp.earned.statistics import MIN_N, Tally, lift
from pmb_lsp.earned.wording import CAVEAT, summary
from pmb_lsp.engine.service import Service
from pmb_lsp.outcomes.classify import MAX_COMMAND_LENGTH, classify, excerpt, turn_result
from pmb_lsp.rpc.views import Impact, LessonImpact


class Observing(Service):
    def mark_surfacing(self, *, surface_id: int, followed: bool, applicable: bool, note: str | None) -> None:
        note = require_text(note, "note") if note and note.strip() else None
        status: Follow = "not_applicable" if not applicable else "followed" if followed else "ignored"

        def write() -> None:
            if not self.engine.surfacings.exists(surface_id):
                raise NotFoundError(f"unknown surface_id {surface_id}; use the one that came with the lesson")
            self.engine.surfacings.mark(surface_id, status, self.caller.author, note)

        self.engine.commit(self.caller.key, write)

    def mark_lesson(self, *, memory_id: str, followed: bool) -> None:
        """Marks the latest showing. If no agent has seen the lesson, the editor's showing stands in."""
        surfacings = self.engine.surfacings
        with self.engine.locked():
            lesson = self.engine.catalog.get(memory_id)
        if not lesson.is_lesson:
            raise InvalidInputError(
                f"{lesson.id} is a {lesson.kind}; only a lesson can be followed or ignored"
            )

        def write() -> None:
            surface_id = surfacings.latest(lesson.id) or surfacings.add(lesson, "editor", None, None)
            surfacings.mark(surface_id, "followed" if followed else "ignored", self.caller.author, None)

        self.engine.commit(self.caller.key, write)

    def report_command(
        self,
        *,
        command: str,
        cwd: str,
        exit_code: int | None,
        output: str | None,
        source: str,
        seconds: float | None = None,
    ) -> None:
        """Only checks are stored. One joins a turn only if no other agent could have run it."""

        def inside(folder: str) -> str | None:
            return self.caller.checkout.relative(Path(cwd) / folder)

        command, output = redact(command), output or ""
        check = classify(command[:MAX_COMMAND_LENGTH], exit_code, output, inside)
        if check is None:
            return
        turns, checkout = self.engine.turns, str(self.caller.checkout.root)

        def write() -> None:
            self.engine.end_idle_turns()
            actors = turns.open_in_checkout(checkout).items()
            open_turns = [turn for turn, actor in actors if could_be_same_agent(actor, self.caller.author)]
            owner = open_turns[0] if len(open_turns) == 1 else None
            turns.add_outcome(
                check,
                turn_id=owner,
                checkout=checkout,
                source=source,
                command=clip(command, MAX_COMMAND_LENGTH),
                exit_code=exit_code,
                excerpt=excerpt(output),
            )
            if owner:
                turns.touch(owner)
                turns.set_result(owner, turn_result(turns.checks(owner)))
            else:
                for turn_id in open_turns:
                    turns.doubt(turn_id, "shared_checkout")

        self.engine.commit(self.caller.key, write)

    def impact(self, *, window_days: float) -> Impact:
        since = time.time() - require_number(window_days, "window_days", 0, 10**6) * DAY
        with self.engine.locked():
            turns = [turn for turn in self.engine.turns.judged() if turn.started_at >= since]
            baseline = baseline_of(turns)
            surfaced = map(self.engine.catalog.find, self.engine.surfacings.surfaced_ids())
            lessons = [
                self._impact_of(each, since, baseline) for each in surfaced if each and each.state == "live"
            ]
        sufficiency = signal_sufficiency(len(turns), baseline.n)
        return {
            "window_days": window_days,
            "n_outcome_turns": len(turns),
            "n_baseline_turns": baseline.n,
            "baseline_success_rate": baseline.rate,
            "min_n": MIN_N,
            "signal_sufficiency": sufficiency,
            "trustworthy": sufficiency == "ok",
            "caveat": CAVEAT,
            "lessons": sorted(lessons, key=lambda row: (row["lift"] is None, row["lift"] or 0, -row["n"])),
        }

    def _impact_of(self, lesson: Memory, since: float, baseline: Tally) -> LessonImpact:
        """The window narrows the figures. Verdicts use all the evidence, so that no window can pick one."""
        whole = self.engine.ledger.evidence(lesson)
        recent = weigh(
            [s for s in self.engine.surfacings.of(lesson.id) if s.at >= since], lesson.wording, baseline
        )
        low, high = recent.when_shown.interval
        return {
            "lesson_ulid": lesson.id,
            "content": lesson.content,
            "n": recent.when_shown.n,
            "success_rate": recent.when_shown.rate,
            "ci_low": low,
            "ci_high": high,
            "lift": lift(recent.when_shown, baseline),
            "verdict": whole.verdict,
            "n_followed": recent.when_followed.n,
            "n_ignored": recent.when_ignored.n,
            "followed_success_rate": recent.when_followed.rate,
            "ignored_success_rate": recent.when_ignored.rate,
            "followed_lift": lift(recent.when_followed, recent.when_ignored),
            "causal_verdict": whole.follow_verdict,
            "summary": summary(whole),
        }
