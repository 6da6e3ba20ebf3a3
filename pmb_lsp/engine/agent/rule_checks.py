"""Tries the rules on what an agent has just done, and finds the lessons that it must hear it broke."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from pmb_lsp.agents.events import Event
from pmb_lsp.code.anchors.globs import matching
from pmb_lsp.code.change import Change
from pmb_lsp.code.changes import CLOCK_TICK_SECONDS
from pmb_lsp.domain.evidence import Turn
from pmb_lsp.engine.checkout.agent_writes import last_writer
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.evidence.chances import Deed, judge
from pmb_lsp.engine.evidence.follow_through import judge_lines, own_edits
from pmb_lsp.engine.evidence.turn_end import changes_of
from pmb_lsp.engine.state.context import Call
from pmb_lsp.engine.state.workbench import Work
from pmb_lsp.outcomes.journal import listed
from pmb_lsp.rules.command_lines import CommandLine
from pmb_lsp.rules.watch import Judgement, Watch


class TurnEnd:
    """The end of a turn in one checkout. The disk is looked at only if a rule needs it, and then once."""

    def __init__(self, request: Request, turn: Turn) -> None:
        self.request, self._turn = request, turn
        self.changes = cache(self._agents_changes)
        self._touched = cache(self._touched_files)
        with request.engine.locked():
            self._work = request.engine.workbench.turns.get((turn.id, request.checkout.root))

    def tell(self, watch: Watch) -> list[Judgement]:
        """A command may have changed the files of `also_change`, as an install changes a lock file."""
        if "also_change" in watch.rule:
            if watch.is_edited and self._has_taken_back(watch.covers):
                watch.is_edited = False
            watch.edit(each.after.path for each in self.changes())
            if watch.is_edited and not watch.is_met:  # it may be too large to compare, or binary
                watch.edit(matching(watch.rule["also_change"], self._touched()))
        return watch.end_of_turn()

    def _has_taken_back(self, covers: Callable[[str], bool]) -> bool:
        """All its edits of these files, as of a debugging line or a scratch script."""
        if (work := self._work) is None:
            return False
        with self.request.engine.locked():
            edited = sorted(work.edited)
        own = [*filter(covers, edited)]
        return bool(own) and all(map(work.snapshot.is_restored, own))

    def _agents_changes(self) -> Sequence[Change]:
        """Without what a person saved meanwhile."""
        engine, root = self.request.engine, self.request.checkout.root
        changes = changes_of(self.request, self._turn, self._work) if self._work else None
        return [each for each in changes or () if last_writer(engine, root / each.after.path)]

    def _touched_files(self) -> list[str]:
        return self.request.tracker.listing.written_since(self._turn.started_at - CLOCK_TICK_SECONDS)


def calls_of_deed(request: Request, event: Event, turn: Turn, work: Work | None) -> list[Call]:
    """For an edit or a command. A broken rule is told even if its lesson has been shown."""
    faults = judge(request, turn, event["at"], deed_of(request, event))
    calls = [
        Call(lesson, "broken", f"its rule was broken: {what}", f"your {event['kind']} breaks it: {what}")
        for lesson, what in faults
    ]
    if event["kind"] != "edit" or work is None:
        return calls
    paths = own_edits(request, turn, paths_of(request, event))
    for lesson, breaches in judge_lines(request, turn, event["at"], lambda: work.snapshot.changes(paths)):
        places = listed([each.place for each in breaches])
        why, remark = f"the edit breaks its rule at {places}", f"your edit breaks it at {places}"
        calls.append(Call(lesson, "broken", why, remark))
    return calls


def judge_stop(request: Request, event: Event, turn: Turn, ends: Sequence[TurnEnd]) -> None:
    """Nothing is heard at a stop, so a lesson that was broken comes with the next reply."""
    for end in ends:
        for lesson, what in judge(end.request, turn, event["at"], end.tell):
            call = Call(lesson, "broken", f"its rule was broken: {what}", f"your last turn broke it: {what}")
            with request.engine.locked():
                request.engine.workbench.context(turn.conversation).owed[lesson.id] = call


def deed_of(request: Request, event: Event) -> Deed:
    """What an edit or a command did, or what an attempt would do."""
    paths = paths_of(request, event)
    text, exit_code = event.get("command", ""), event.get("exit_code")
    line = CommandLine(text, event["cwd"], request.root, exit_code, request.checkout, event.get("shell"))
    return lambda watch: watch.edit(paths) + (watch.command(line) if "command" in event else [])


def paths_of(request: Request, event: Event) -> list[str]:
    """Those in this checkout, whether or not they exist."""
    named = (Path(event["cwd"], each) for each in event.get("paths", []) if "\0" not in each)
    return [*filter(None, map(request.checkout.relative, named))]


def turn_ends(request: Request, turn: Turn) -> list[TurnEnd]:
    """One for each checkout that the turn has worked in."""
    with request.engine.locked():
        checkouts = [work.checkout for work in request.engine.workbench.works_of(turn.id)]
    existing = (each for each in dict.fromkeys([request.checkout, *checkouts]) if each.root.is_dir())
    return [TurnEnd(request.moved_to(each), turn) for each in existing]
