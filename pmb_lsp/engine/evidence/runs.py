"""Gives each finished check to the turn that it belongs to, once."""

import os
import time
from pathlib import Path

from pmb_lsp.code.changes import Change, committed_source
from pmb_lsp.domain.author import PERSON, could_be_same_agent, is_agent
from pmb_lsp.domain.evidence import EDITED, Run
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.redaction import redact
from pmb_lsp.domain.text import clip
from pmb_lsp.engine.placing import Placing
from pmb_lsp.outcomes.classify import MAX_COMMAND_LENGTH, checks_in, turn_result
from pmb_lsp.outcomes.errors import signature
from pmb_lsp.outcomes.output import excerpt
from pmb_lsp.outcomes.own import own_checks
from pmb_lsp.outcomes.same_run import SLACK_SECONDS, is_same_run, merged
from pmb_lsp.store.outcomes import Outcome

_MAX_EDITED_FILES = 50


class Runs(Placing):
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
        self.take_runs(self._runs_in(command, cwd, exit_code, output, source, time.time(), seconds))

    def take_runs(self, runs: list[Run]) -> None:
        """From a source that does not say whose they are."""
        if not runs:
            return
        self.engine.end_idle_turns()
        edited = self._edited_lessons() if any(run.check.result != "unknown" for run in runs) else None

        def write() -> None:
            twins = [self._twin_of(run) for run in runs]
            turns = self._agent_turns_at(runs[0].at)
            owners = [turn.id for turn in turns if could_be_same_agent(turn.actor, self.caller.author)]
            if not (turns or any(twins) or is_agent(self.caller.author)) and edited is not None:
                owners = self._editor_turn(edited, runs[0].at)
            for run in runs:
                self._store(run, owners)

        self.engine.commit(self.caller.key, write)

    def _runs_in(
        self,
        command: str,
        cwd: str,
        exit_code: int | None,
        output: str | None,
        source: str,
        at: float,
        seconds: float | None,
        *,
        finished: bool = True,
    ) -> list[Run]:
        """Only checks: nothing is kept of any other command."""

        def inside(folder: str) -> str | None:
            return self.caller.checkout.relative(Path(cwd) / folder)

        line, own = redact(command), own_checks(self.engine.settings)
        checks = checks_in(line, exit_code, output, inside=inside, own=own, finished=finished)
        tail = excerpt(output) if checks and output is not None else None
        error = signature(output) if output and any(check.result == "fail" for check in checks) else None
        return [
            Run(
                check,
                source,
                clip(line, MAX_COMMAND_LENGTH),
                exit_code,
                tail,
                at,
                seconds,
                error if check.result == "fail" else None,
            )
            for check in checks
        ]

    def _store(self, run: Run, owners: list[int], *, certain: bool = False) -> None:
        """In a transaction. A `certain` owner takes the run from whichever turn another source gave it to."""
        outcomes, twin = self.engine.records.outcomes, self._twin_of(run)
        owner = owners[0] if len(owners) == 1 else None
        if twin is None:
            outcome_id = outcomes.save(run, self._root, owner)
            outcomes.contest(outcome_id, [] if owner else owners)
        else:
            contestants = outcomes.lift_contest(twin.id)
            owner = owner if certain else twin.turn_id
            outcomes.save(merged(twin.run, run), self._root, owner, replacing=twin.id)
            outcomes.contest(twin.id, [] if owner else contestants)
        for turn_id in {owner, twin and twin.turn_id}:
            if turn_id:
                self.engine.records.turns.touch(turn_id)
                self.engine.records.turns.set_result(
                    turn_id, turn_result(r.check for r in outcomes.of(turn_id))
                )

    def _twin_of(self, run: Run) -> Outcome | None:
        recent = self.engine.records.outcomes.since(self._root, run.at - (run.seconds or 0) - SLACK_SECONDS)
        twins = (each for each in recent if is_same_run(each.run, run))
        return min(twins, key=lambda each: abs(each.run.at - run.at), default=None)

    def _edited_lessons(self) -> list[Memory] | None:
        """Those whose code was edited in an editor since the last run. None if nothing was edited."""
        with self.engine.locked():
            edits = dict(self.engine.workbench.edits.get(self.caller.checkout.root, {}))
        changes = [
            Change(edit.before, after)
            for path, edit in list(edits.items())[-_MAX_EDITED_FILES:]
            if (after := self._newest_text(path))
            # An editor also reloads what git has checked out.
            and after.text != committed_source(self.caller.checkout, self._head, path).text
        ]
        placed = ((change, each) for change in changes for each in self._memories_on(change.after))
        lessons = [memory for change, (memory, at) in placed if memory.is_lesson and change.touches(at.lines)]
        return lessons if any(change.blocks for change in changes) else None

    def _editor_turn(self, lessons: list[Memory], at: float) -> list[int]:
        records, conversation = self.engine.records, f"editor-{os.urandom(8).hex()}"
        if not (edits := self.engine.workbench.edits.pop(self.caller.checkout.root, None)):
            return []  # another source's report has just taken them
        turn_id = records.turns.begin(
            conversation, PERSON, self._root, min(each.at for each in edits.values())
        )
        records.turns.stop(turn_id, at)
        for lesson in lessons:
            records.surfacings.add(lesson, EDITED, conversation, turn_id)
        return [turn_id]
