"""Takes in the events of agents' hooks, and answers each with what is worth saying then."""

import time
from dataclasses import replace

from pmb_lsp.agents.events import Event, Injection
from pmb_lsp.domain.author import agent
from pmb_lsp.domain.errors import UnavailableError
from pmb_lsp.domain.evidence import Run, Turn
from pmb_lsp.domain.framing import without_injections
from pmb_lsp.domain.redaction import redact
from pmb_lsp.domain.text import clip
from pmb_lsp.engine.agent import auto_recall, corrections, moves, refusals, rule_checks, unrecorded
from pmb_lsp.engine.agent.event_log import log_event, new_losses
from pmb_lsp.engine.agent.injection import answer
from pmb_lsp.engine.checkout.request import BRIEFLY, Request
from pmb_lsp.engine.evidence.editor_turns import EditorTurns, close_edits
from pmb_lsp.engine.evidence.runs import runs_of_event, update_result
from pmb_lsp.engine.evidence.turn_end import conclude_ended_turns
from pmb_lsp.engine.rules_files.loads import note_files_worked_on, note_loading
from pmb_lsp.engine.rules_files.sync import follow_for_hook, settle_at_start
from pmb_lsp.engine.state.context import Context, UnsurePrompt
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.engine.state.workbench import Announcement, Work
from pmb_lsp.engine.team.sync import try_shared_files
from pmb_lsp.outcomes.shell import steps
from pmb_lsp.outcomes.working_tree import leaves_work_stashed
from pmb_lsp.triggers.commands import paths_shown_by
from pmb_lsp.workspace.refs import current_branch

WRITING = ("edit", "command")  # the events that may have changed a file
_HANDOVER_SECONDS = 1
_KEPT_OF_A_COMMAND = 1_000


def observe(request: Request, event: Event) -> Injection | None:
    engine, conversation = request.engine, event["conversation"]
    request = replace(request, author=agent(event["agent"]), conversation=conversation, rival_turns=())
    request = replace(request, subagent=event.get("subagent", ""))
    with engine.locked():
        arrival = engine.workbench.arrivals.of(event)
    with arrival.lock:  # two hooks may deliver it at once
        if event["kind"] == "attempt":  # it may never run, so it is no part of the record
            return refusals.refuse_attempt(request, event, arrival.refused_for)
        event = {**event, "id": arrival.id}
        if event["kind"] in ("start", "prompt") and event["room"]:
            return _take_in_opening(request, event)
        return None if _is_anothers_stop(engine, event) else _take_in(request, event)


def _take_in_opening(request: Request, event: Event) -> Injection | None:
    """One at a time, and once the reply to the one before counts as told."""
    with request.engine.locked():
        opening = request.engine.workbench.context(event["conversation"]).opening
    with opening.lock:
        if opening.reply_id:
            opening.is_handed_over.wait(min(_patience(event) / 2, _HANDOVER_SECONDS))
        injection = _take_in(request, event)
        opening.is_handed_over.clear()
        opening.reply_id = injection["id"] if injection else 0
        return injection


def _is_anothers_stop(engine: Engine, event: Event) -> bool:
    """An agent that was started above the repository sends its stop to every engine there."""
    if event["kind"] != "stop" or "from_above" not in event:
        return False
    with engine.locked():
        return engine.records.turns.open_in(event["conversation"]) is None


def _take_in(request: Request, event: Event) -> Injection | None:
    engine, conversation = request.engine, event["conversation"]
    request, event = moves.follow(request, event)
    with engine.locked():
        if engine.records.conversations.is_scheduled(conversation, event.get("digest", "")):
            event = {**event, "speaker": "agent"}
    runs, losses = _runs_of(request, event), new_losses(engine, event)
    try:
        if event["kind"] in ("start", "prompt"):  # a budget that was changed a moment ago holds for these
            engine.reload_settings()
        is_news, turn = log_event(request, event, runs)
    except UnavailableError as error:  # the disk is full, say
        if not event["room"]:
            raise
        unrecorded.note_event(request, event, losses)
        return unrecorded.marked(request, event, _respond_in_no_turn(request, event, runs), error)
    if not is_news:
        return None
    if event["kind"] in WRITING:  # only now is it on record that this agent wrote a file
        try_shared_files(request, patience=BRIEFLY)
    follow_for_hook(request, _patience(event), is_a_start=event["kind"] == "start")
    if event["kind"] != "start":
        return _listen_and_respond(request, event, turn, runs)
    notice = "\n".join(f"pmb-lsp: {fault}" for fault in sorted(settle_at_start(request)))
    if engine.checkouts.has_changed(request.checkout.root):  # a shared file may say what a line said
        try_shared_files(request, patience=BRIEFLY)
    return _with_notice(_respond(request, event, turn, runs), notice)


def _patience(event: Event) -> float:
    """Seconds that the hook can wait for a rules file, and still be answered. A refusal must not be late."""
    if "answer_by" not in event:
        return BRIEFLY
    return (event["answer_by"] - time.time()) / (4 if event.get("can_send_back") else 2)


def _listen_and_respond(
    request: Request, event: Event, turn: Turn | None, runs: list[Run]
) -> Injection | None:
    if turn is None or "subagent" in event:
        return _respond(request, event, turn, runs)
    _listen(request, event, turn)
    injection = _respond(request, event, turn, runs)
    if event["kind"] == "stop" or (event["room"] and event["kind"] != "memory_call"):
        return _with_notice(injection, corrections.take_notices(request.engine, turn.conversation))
    return injection


def _listen(request: Request, event: Event, turn: Turn) -> None:
    """To the person. What is first heard at a stop is put to the agent with its next prompt."""
    engine, is_prompt = request.engine, event["kind"] == "prompt" and event.get("speaker") != "agent"
    if event["kind"] == "stop" and not event.get("waiting"):
        corrections.close_turn(engine, turn.conversation)
    elif is_prompt:
        corrections.open_turn(engine, turn.conversation)
    corrections.hear_rejections(request, event)
    if not is_prompt:
        return
    prompt = without_injections(event.get("prompt", ""))
    with engine.locked():
        if event.get("speaker") and engine.records.turns.of(turn.conversation)[0].id != turn.id:
            engine.workbench.context(turn.conversation).unsure_prompt = UnsurePrompt(
                turn.id, prompt, event["digest"]
            )
            return
    corrections.hear_prompt(request, turn, prompt, event.get("prompt_length", 0))


def _with_notice(injection: Injection | None, notice: str | None) -> Injection | None:
    return {**(injection or Injection(id=0, text="")), "notice": notice} if notice else injection


def _respond(request: Request, event: Event, turn: Turn | None, runs: list[Run]) -> Injection | None:
    note_loading(request, event, _patience(event))
    at_stop = _end_turn(request, event, turn) if event["kind"] == "stop" and turn else None
    if event["kind"] in ("prompt", "stop", "end"):
        conclude_ended_turns(request)
    if at_stop:
        return at_stop
    work = _work_of(request, event, turn) if turn else None
    paths = auto_recall.checkout_files(request, event["cwd"], event.get("paths", []))
    context = _take_note(request, event, work, paths)
    if event["kind"] == "prompt" and turn:
        return _answer_prompt(request, event, turn, context)
    if event["kind"] in ("memory_call", "stop", "end"):
        return None
    if event["kind"] == "read" and work:  # an edit may come next, and must not outrun it
        work.snapshot.wait()
    line = steps(event.get("command", ""), event.get("shell")) if event["kind"] == "command" else []
    touched = event.get("paths") or [*paths_shown_by(line)]
    calls = auto_recall.calls_of_paths(request, context, event["cwd"], touched)
    if event["kind"] == "edit" and turn and work:
        EditorTurns(request).note_agents_edit(paths)
    if event["kind"] in WRITING and turn:
        calls += rule_checks.calls_of_deed(request, event, turn, work)
    note_files_worked_on(request, event, line)  # only now, since an edit was made without what it brings
    if event["kind"] == "edit" and paths:
        calls += auto_recall.calls_of_edit(request, context)
    if line:
        calls += auto_recall.calls_of_command(request, context, event["command"], line)
    with request.engine.locked():
        hints = auto_recall.hints_for_errors(request, context, runs) if event["room"] else []
    return answer(request, event, context, calls, hints)


def _respond_in_no_turn(request: Request, event: Event, runs: list[Run]) -> Injection | None:
    if event["kind"] != "prompt":
        return _respond(request, event, None, runs)
    context, prompt = _take_note(request, event, None, []), without_injections(event.get("prompt", ""))
    return answer(
        request, event, context, auto_recall.calls_of_prompt(request, context, prompt, event["cwd"])
    )


def _work_of(request: Request, event: Event, turn: Turn) -> Work | None:
    bench = request.engine.workbench
    with request.engine.locked():
        if turn.ended_at is None:
            work = request.work_in(turn.id, turn.started_at)
            # Away from its own folder, only the edits that it reports are known to be its own.
            work.is_shared |= moves.whereabouts_of(request, event).reported != request.checkout
            return work
        # A subagent in the background may outlast its turn, which is then judged again.
        if "subagent" in event and (late := bench.turns.get((turn.id, request.checkout.root))):
            late.is_shared = True
            return late
    return None


def _end_turn(request: Request, event: Event, turn: Turn) -> Injection | None:
    with request.engine.locked():
        unsure = request.engine.workbench.context(turn.conversation).unsure_prompt
    if unsure and unsure.turn_id == turn.id and event.get("answers", unsure.digest) != unsure.digest:
        event = {**event, "sent_back": True}  # Gemini CLI forgets that at its next tool call
    ends = [] if event.get("waiting") else rule_checks.turn_ends(request, turn)
    if not (refusal := refusals.send_back(request, event, turn, ends)):
        rule_checks.judge_stop(request, event, turn, ends)
    if not refusal:  # which must not wait for the totals
        request.engine.commit(None, request.engine.ledger.settle)
    _settle_speaker(request, event, turn)
    return refusal


def _settle_speaker(request: Request, event: Event, turn: Turn) -> None:
    """At a stop."""
    engine = request.engine
    with engine.locked():
        context = engine.workbench.context(turn.conversation)
        unsure, context.unsure_prompt = context.unsure_prompt, None
    if unsure is None or unsure.turn_id != turn.id:
        return
    if event.get("sent_back"):
        _join_to_previous(engine, turn)
    else:
        corrections.hear_prompt(request, turn, unsure.text)


def _runs_of(request: Request, event: Event) -> list[Run]:
    root = request.checkout.root
    with request.engine.locked():
        context = request.engine.workbench.context(event["conversation"])
        # After a prompt or an edit, what is in the tree is the work.
        was_stashed = root in context.stashed_in and event["kind"] not in ("prompt", "edit")
        context.stashed_in -= {*context.stashed_in} if event["kind"] == "prompt" else {root}
        if leaves_work_stashed(event.get("command", ""), was_stashed, event.get("shell")):
            context.stashed_in.add(root)
        # A run in a worktree that it only visits checks other code, such as the default branch's.
        is_own = request.checkout in moves.whereabouts_of(request, event).worked_in
    is_a_run = event["kind"] == "command" and is_own
    return runs_of_event(request, event, was_stashed=was_stashed) if is_a_run else []


def _take_note(request: Request, event: Event, work: Work | None, paths: list[str]) -> Context:
    """Returns the context of whoever hears the reply."""
    engine = request.engine
    branch = current_branch(request.checkout) if event["kind"] == "edit" else None
    with engine.locked():
        engine.want_model(searching=True)
        context = engine.workbench.context(event["conversation"])
        context.in_play.extend(path for path in paths if path not in context.in_play)
        if event["kind"] == "memory_call":
            call = Announcement(event["at"], event["conversation"], request.checkout, event.get("call"))
            engine.workbench.announcements.append(call)
        if work and event["kind"] in ("edit", "command"):
            for other in engine.workbench.turns.values():
                other.is_shared |= other is not work and other.root == work.root and not other.concluded
        if work and event["kind"] == "edit":
            work.edited.update(paths)
            work.branch = branch
            work.concluded = False
            files = (request.checkout.root / path for path in paths)
            engine.workbench.touches.extend((event["at"], event["conversation"], each) for each in files)
        if work and event["kind"] == "command":
            work.commands.append((event["at"], clip(redact(event.get("command", "")), _KEPT_OF_A_COMMAND)))
        return engine.workbench.context(event["conversation"], event.get("subagent", ""))


def _answer_prompt(request: Request, event: Event, turn: Turn, context: Context) -> Injection | None:
    engine = request.engine
    prompt, injection = without_injections(event.get("prompt", "")), None
    if turn.ended_at is None:
        calls = auto_recall.calls_of_prompt(request, context, prompt, event["cwd"])
        if event.get("speaker") != "agent":
            calls += auto_recall.calls_of_last_turn(request, context, turn.conversation)
        context.prompted = [each for each in calls if each.cause != "broken" and not each.held_back]
        injection = answer(request, event, context, calls)
    if event.get("speaker") != "agent":
        with engine.locked():
            close_edits(engine, request.checkout)
    return injection


def _join_to_previous(engine: Engine, turn: Turn) -> None:
    """Its prompt came from another hook, which sent the agent back to work."""
    records, works = engine.records, engine.workbench.turns

    def write() -> int:
        previous = records.turns.join_to_previous(turn.id)
        update_result(records, previous)
        return previous

    with engine.workbench.concluding, engine.locked():
        previous = engine.commit(None, write)
        for later in engine.workbench.works_of(turn.id):
            del works[turn.id, later.root]
            if (work := works.setdefault((previous, later.root), later)) is not later:
                work.edited |= later.edited
                work.commands += later.commands
            work.concluded = False
