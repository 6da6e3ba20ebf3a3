"""Gives each finished check to the turn that it belongs to, once."""

import os
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from pmb_lsp.code.changes import Change, committed_source
from pmb_lsp.domain.author import PERSON, could_be_same_agent, is_agent
from pmb_lsp.domain.evidence import EDITED, Run, Turn
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.redaction import redact
from pmb_lsp.domain.text import clip
from pmb_lsp.engine.placing import Placing
from pmb_lsp.outcomes.classify import MAX_COMMAND_LENGTH, checks_in, turn_result
from pmb_lsp.outcomes.errors import signature
from pmb_lsp.outcomes.output import excerpt
from pmb_lsp.outcomes.own import own_checks
from pmb_lsp.outcomes.same_run import SLACK_SECONDS, checks_of, merged, twin_among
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
            turns = self._agent_turns_at(runs[0].at)
            owners = [turn for turn in turns if could_be_same_agent(turn.actor, self.caller.author)]
            if not (turns or is_agent(self.caller.author)) and edited is not None:
                owners = self._editor_turn(edited, runs)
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

        read = partial(checks_in, inside=inside, own=own_checks(self.engine.settings), finished=finished)
        line, checks = redact(command), read(command, exit_code, output)
        if line != command:
            # Redaction can swallow an `||`, so the result is the raw line's. The selection must be safe.
            safe = {each.runner: each.selection for each in read(line, exit_code, output)}
            checks = [replace(each, selection=safe.get(each.runner, "(part)")) for each in checks]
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

    def _store(self, run: Run, owners: list[Turn], *, certain: bool = False) -> None:
        """In a transaction. A `certain` owner takes the run from whichever turn another source gave it to."""
        outcomes, twin = (
            self.engine.records.outcomes,
            self._twin_of(run, min((t.started_at for t in owners), default=0)),
        )
        owner = owners[0].id if len(owners) == 1 else None
        if twin is None:
            outcome_id = outcomes.save(run, self._root, owner)
            outcomes.contest(outcome_id, [] if owner else [turn.id for turn in owners])
        else:
            contestants = outcomes.lift_contest(twin.id)
            owner = owner if certain else twin.turn_id
            outcomes.save(merged(twin.run, run), self._root, owner, replacing=twin.id)
            outcomes.contest(twin.id, [] if owner else contestants)
        for turn_id in {owner, twin and twin.turn_id}:
            if turn_id:
                self.engine.records.turns.touch(turn_id)
                self.engine.records.turns.set_result(turn_id, turn_result(checks_of(outcomes.of(turn_id))))

    def _twin_of(self, run: Run, turn_began: float) -> Outcome | None:
        """What was stored before both its turn and this run began is another run."""
        began = run.at - (run.seconds or 0)
        recent = self.engine.records.outcomes.since(
            self._root, max(began - SLACK_SECONDS, min(began, turn_began))
        )
        twin = twin_among([each.run for each in recent], run)
        return next((each for each in recent if each.run is twin), None)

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

    def _editor_turn(self, lessons: list[Memory], runs: list[Run]) -> list[Turn]:
        """None for a run that another source has reported already."""
        records, edits = self.engine.records, self.engine.workbench.edits.get(self.caller.checkout.root, {})
        began, conversation = (
            min((each.at for each in edits.values()), default=None),
            f"editor-{os.urandom(8).hex()}",
        )
        if began is None or any(self._twin_of(run, began) for run in runs):
            return []
        edits.clear()
        turn_id = records.turns.begin(conversation, PERSON, self._root, began)
        records.turns.stop(turn_id, runs[0].at)
        for lesson in lessons:
            records.surfacings.add(lesson, EDITED, conversation, turn_id)
        return [records.turns.get(turn_id)]
