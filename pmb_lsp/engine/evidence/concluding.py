"""What follows the end of an agent's turn: follow-through, fixes, and a line for the journal."""

from pmb_lsp.code.changes import Change
from pmb_lsp.code.files import stamp_of
from pmb_lsp.domain.author import ENGINE
from pmb_lsp.domain.evidence import Run, Turn
from pmb_lsp.domain.memory import AUTOWRITE, Draft
from pmb_lsp.domain.text import headline
from pmb_lsp.engine.duplicates import find_duplicate
from pmb_lsp.engine.evidence.judging import Judging
from pmb_lsp.engine.evidence.workbench import Work
from pmb_lsp.outcomes.journal import entry_for, may_be_a_fix, repairs
from pmb_lsp.store.outcomes import Fix

_FIX_ITEMS = 4


class Concluding(Judging):
    def conclude_ended_turns(self) -> None:
        """Whatever ended them. Call it outside the lock: it reads files and runs git."""
        engine, root = self.engine, self.caller.checkout.root
        with engine.locked():
            turns = [
                engine.records.turns.get(each)
                for each, work in engine.workbench.turns.items()
                if work.root == root
            ]
            ended = [
                (turn, engine.workbench.turns.pop(turn.id)) for turn in turns if turn.ended_at is not None
            ]
        for turn, work in ended:
            changes = self._changes_of(turn, work)
            self._judge(turn, work, changes)
            with engine.locked():
                runs, is_hooked = (
                    engine.records.outcomes.of(turn.id),
                    engine.records.conversations.has(turn.conversation, "hooked"),
                )
            self._keep_fixes(work, runs, changes or [])
            # Without hooks, nothing says that the edits were the agent's.
            if is_hooked and engine.settings.autowrite_enabled and not work.recorded:
                self._write_journal(turn, work, runs, changes or [])

    def _changes_of(self, turn: Turn, work: Work) -> list[Change] | None:
        """Beside another turn, only the files that this one's hooks reported are known to be its own."""
        with self.engine.locked():
            beside = self.engine.records.turns.overlapping(self._root, turn)
            others = {
                path
                for each in beside
                if (other := self.engine.workbench.turns.get(each.id))
                for path in other.edited
            }
        changes = None if beside else work.snapshot.changes()
        return (work.snapshot.changes(work.edited - others) or None) if changes is None else changes

    def _judge(self, turn: Turn, work: Work, changes: list[Change] | None) -> None:
        surfacings, commands = self.engine.records.surfacings, [line for _, line in work.commands]
        with self.engine.locked():
            present = {
                each.memory_id: each for each in surfacings.of(turn.conversation) if each.is_present_in(turn)
            }
            lessons = [
                lesson
                for each in present.values()
                if (lesson := self.engine.catalog.find(each.memory_id))
                and (lesson.state, lesson.wording) == ("live", each.wording)
            ]
        marks = [
            (present[each.id], mark)
            for each in lessons
            for mark in self._marks(each, turn.id, changes, commands)
        ]
        caught = [
            (each, breach)
            for each in lessons
            if "rule" in each.details
            for breach in self._breaches(each, changes or [])
        ]

        def write() -> None:
            for surfacing, mark in marks:
                surfacings.mark(surfacing.id, mark, ENGINE)
            for lesson, breach in caught:
                surfacings.catch(turn.conversation, lesson, breach.key)

        if marks:
            self.engine.commit(None, write)

    def _keep_fixes(self, work: Work, runs: list[Run], changes: list[Change]) -> None:
        fixes = {}
        for failed, passed in repairs(runs):
            stamps = ((each, stamp_of(self.caller.checkout, each.after.path)) for each in changes)
            places = [
                p for each, stamp in stamps if stamp and stamp.changed_at >= failed.at for p in each.places
            ]
            between = (
                line for at, line in work.commands if failed.at < at < passed.at and may_be_a_fix(line)
            )
            commands = [headline(line, 120) for line in between]
            if failed.error and (places or commands):
                fixes[failed.error] = Fix(places[:_FIX_ITEMS], commands[-_FIX_ITEMS:], passed.at)

        def write() -> None:
            for error, fix in fixes.items():
                self.engine.records.outcomes.save_fix(error, fix)

        if fixes:
            self.engine.commit(None, write)

    def _write_journal(self, turn: Turn, work: Work, runs: list[Run], changes: list[Change]) -> None:
        seen = {change.after.path for change in changes}
        places = [place for change in changes for place in change.places] + sorted(work.edited - seen)
        if (entry := entry_for(places, runs, turn.result)) is None:
            return
        draft = Draft(
            kind="activity",
            content=entry.text,
            occurred_at=turn.ended_at or turn.started_at,
            importance=entry.importance,
            session=turn.conversation,
            details={"source": AUTOWRITE, "outcome": entry.outcome},
        )

        def write() -> None:
            if not find_duplicate(self.engine, draft):
                self.engine.tables["project"].add(draft, turn.actor)

        self.engine.commit(None, write)
