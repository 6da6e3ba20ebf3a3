"""What follows the end of an agent's turn: follow-through, fixes, and a line for the journal."""

from dataclasses import replace

from pmb_lsp.code.change import Change
from pmb_lsp.code.changes import CLOCK_TICK_SECONDS
from pmb_lsp.code.files import stamp_of
from pmb_lsp.domain.author import ENGINE
from pmb_lsp.domain.evidence import Run, Turn
from pmb_lsp.domain.memory import AUTOWRITE, EVENT_KINDS, Draft
from pmb_lsp.domain.text import headline
from pmb_lsp.engine.branches.work import origin_of_work, own_events
from pmb_lsp.engine.checkout.agent_writes import note_changes
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.evidence.follow_through import count_suggested_lines, infer_marks, judge_lines, own_edits
from pmb_lsp.engine.memories.record import find_duplicate
from pmb_lsp.engine.state.workbench import Work
from pmb_lsp.outcomes.classify import turn_result
from pmb_lsp.outcomes.journal import entry_for, may_be_a_fix, repairs
from pmb_lsp.outcomes.same_run import checks_of
from pmb_lsp.rules.command_lines import CommandLine
from pmb_lsp.store.outcomes import Fix

_FIX_ITEMS = 4
_KEPT_TURNS = 4


def conclude_ended_turns(request: Request) -> None:
    """Whatever ended them. Call it outside the lock: it reads files and runs git."""
    engine = request.engine
    # Whoever comes second waits, so that a read after a stop sees what follows from it.
    with engine.workbench.concluding:
        for turn, work in _take_ended(request):
            if work.root.is_dir():  # else the worktree was removed, and its changes with it
                _conclude(request.moved_to(work.checkout), turn, work)


def _conclude(request: Request, turn: Turn, work: Work) -> None:
    """A turn's work in one checkout."""
    engine = request.engine
    changes = changes_of(request, turn, work)
    note_changes(engine, request.checkout, (each.after.path for each in changes or []))
    judge_lines(request, turn, turn.ended_at or turn.started_at, lambda: changes, is_whole_turn=True)
    count_suggested_lines(request, turn, changes or [])
    _judge(request, turn, work, changes)
    with engine.locked():
        outcomes = engine.records.outcomes.of(turn.id)
        is_hooked = engine.records.conversations.has(turn.conversation, "hooked")
    runs = [each.run for each in outcomes if each.checkout == request.root]
    if len(runs) < len(outcomes):
        turn = replace(turn, result=turn_result(checks_of(runs)))
    _keep_fixes(request, work, runs, changes or [])
    # Without hooks, nothing says that the edits were the agent's.
    if is_hooked and engine.settings.autowrite_enabled and not work.recorded:
        _write_journal(request, turn, work, runs, changes or [])


def _take_ended(request: Request) -> list[tuple[Turn, Work]]:
    engine = request.engine
    works, ended = engine.workbench.turns, []
    with engine.locked():
        for key in [each for each, work in works.items() if work.concluded][:-_KEPT_TURNS]:
            del works[key]
        for (turn_id, _), work in works.items():
            if (turn_id, request.checkout.root) in works and not work.concluded:
                turn = engine.records.turns.get(turn_id)
                work.concluded = turn.ended_at is not None
                ended += [(turn, work)] if work.concluded else []
    return ended


def changes_of(request: Request, turn: Turn, work: Work) -> list[Change] | None:
    """Beside others' work, only the files that this one's hooks reported are known to be its own."""
    with request.engine.locked():
        beside = request.engine.records.turns.overlapping(request.root, turn)
    changes = None if beside or work.is_shared else work.snapshot.changes()
    if changes is None:
        return work.snapshot.changes(own_edits(request, turn, work.edited)) or None
    return changes


def _judge(request: Request, turn: Turn, work: Work, changes: list[Change] | None) -> None:
    engine = request.engine
    surfacings = engine.records.surfacings
    commands = [
        CommandLine(line, request.root, request.root) for _, line in work.commands
    ]  # each parsed once
    with engine.locked():
        shown = surfacings.of(turn.conversation)
        present = {each.memory_id: each for each in shown if each.is_present_in(turn)}
        known = filter(None, map(request.catalog.find, present))
        lessons = [each for each in known if (each.state, each.wording) == ("live", present[each.id].wording)]
    marks = [
        (present[each.id], mark)
        for each in lessons
        for mark in infer_marks(request, each, turn.id, changes, commands)
        # What was written before the lesson arrived cannot have followed it.
        if mark.status != "followed" or _acted_since(request, present[each.id].at, work, changes or [])
    ]

    def write() -> None:
        for surfacing, mark in marks:
            surfacings.mark(surfacing.id, mark, ENGINE)

    if marks:
        engine.commit(None, write)


def _acted_since(request: Request, moment: float, work: Work, changes: list[Change]) -> bool:
    stamps = (stamp_of(request.checkout, change.after.path) for change in changes)
    if changes:
        return any(stamp and stamp.changed_at >= moment - CLOCK_TICK_SECONDS for stamp in stamps)
    return any(at >= moment for at, _ in work.commands)


def _keep_fixes(request: Request, work: Work, runs: list[Run], changes: list[Change]) -> None:
    fixes = {}
    for failed, passed in repairs(runs):
        stamps = ((each, stamp_of(request.checkout, each.after.path)) for each in changes)
        places = [p for each, stamp in stamps if stamp and stamp.changed_at >= failed.at for p in each.places]
        between = (line for at, line in work.commands if failed.at < at < passed.at and may_be_a_fix(line))
        commands = [headline(line, 120) for line in between]
        if failed.error and (places or commands):
            fixes[failed.error] = Fix(places[:_FIX_ITEMS], commands[-_FIX_ITEMS:], passed.at)

    def write() -> None:
        for error, fix in fixes.items():
            request.engine.records.outcomes.save_fix(error, fix)

    if fixes:
        request.engine.commit(None, write)


def _write_journal(request: Request, turn: Turn, work: Work, runs: list[Run], changes: list[Change]) -> None:
    engine = request.engine
    seen = {change.after.path for change in changes}
    places = [place for change in changes for place in change.places] + sorted(work.edited - seen)
    if (entry := entry_for(places, runs, turn.result)) is None:
        return
    work.recorded = True
    origin = origin_of_work(request, (work.branch, turn.started_at) if work.branch else None)
    draft = Draft(
        kind="activity",
        content=entry.text,
        occurred_at=turn.ended_at or turn.started_at,
        importance=entry.importance,
        session=turn.conversation,
        details={"source": AUTOWRITE, "outcome": entry.outcome, **origin},
    )

    def is_the_latest() -> bool:
        latest = next(own_events(request, request.catalog.newest(EVENT_KINDS)), None)
        return latest is not None and latest.identity == draft.identity

    def write() -> None:
        # An entry that comes again after another is where work stopped now.
        if not find_duplicate(request, draft) or not is_the_latest():
            engine.tables["project"].add(draft, turn.actor)

    engine.commit(None, write)
