"""What follows the end of an agent's turn: follow-through, fixes, and a line for the journal."""

from pmb_lsp.code.changes import CLOCK_TICK_SECONDS, Change
from pmb_lsp.code.files import stamp_of
from pmb_lsp.domain.author import ENGINE
from pmb_lsp.domain.evidence import Run, Turn
from pmb_lsp.domain.memory import AUTOWRITE, Draft
from pmb_lsp.domain.text import headline
from pmb_lsp.engine.agent_writes import note_changes
from pmb_lsp.engine.duplicates import find_duplicate
from pmb_lsp.engine.evidence.judging import Judging
from pmb_lsp.engine.evidence.workbench import Work
from pmb_lsp.outcomes.journal import entry_for, may_be_a_fix, repairs
from pmb_lsp.store.outcomes import Fix

_FIX_ITEMS = 4
_KEPT_TURNS = 4


class Concluding(Judging):
    def conclude_ended_turns(self) -> None:
        """Whatever ended them. Call it outside the lock: it reads files and runs git."""
        # Whoever comes second waits, so that a read after a stop sees what follows from it.
        with self.engine.workbench.concluding:
            for turn, work in self._take_ended():
                changes = self._changes_of(turn, work)
                note_changes(self.engine, self.caller.checkout, (each.after.path for each in changes or []))
                self._judge(turn, work, changes)
                with self.engine.locked():
                    runs = self.engine.records.outcomes.of(turn.id)
                    is_hooked = self.engine.records.conversations.has(turn.conversation, "hooked")
                self._keep_fixes(work, runs, changes or [])
                # Without hooks, nothing says that the edits were the agent's.
                if is_hooked and self.engine.settings.autowrite_enabled and not work.recorded:
                    self._write_journal(turn, work, runs, changes or [])

    def _take_ended(self) -> list[tuple[Turn, Work]]:
        works, ended = self.engine.workbench.turns, []
        with self.engine.locked():
            for turn_id in [each for each, work in works.items() if work.concluded][:-_KEPT_TURNS]:
                del works[turn_id]
            for turn_id, work in works.items():
                if work.root == self.caller.checkout.root and not work.concluded:
                    turn = self.engine.records.turns.get(turn_id)
                    work.concluded = turn.ended_at is not None
                    ended += [(turn, work)] if work.concluded else []
        return ended

    def _changes_of(self, turn: Turn, work: Work) -> list[Change] | None:
        """Beside others' work, only the files that this one's hooks reported are known to be its own."""
        with self.engine.locked():
            beside = self.engine.records.turns.overlapping(self._root, turn)
        changes = None if beside or work.is_shared else work.snapshot.changes()
        return (
            (work.snapshot.changes(self._only_its_own(turn, work.edited)) or None)
            if changes is None
            else changes
        )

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
            # What was written before the lesson arrived cannot have followed it.
            if mark.status != "followed" or self._acted_since(present[each.id].at, work, changes or [])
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

    def _acted_since(self, moment: float, work: Work, changes: list[Change]) -> bool:
        stamps = (stamp_of(self.caller.checkout, change.after.path) for change in changes)
        if changes:
            return any(stamp and stamp.changed_at >= moment - CLOCK_TICK_SECONDS for stamp in stamps)
        return any(at >= moment for at, _ in work.commands)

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
        work.recorded = True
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
