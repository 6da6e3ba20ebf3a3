"""Writes a hook's event into the record of its conversation, whenever and however often it arrives."""

from pathlib import Path

from pmb_lsp.agents import has_one_transcript_file
from pmb_lsp.agents.events import Event
from pmb_lsp.domain.evidence import Run, Turn
from pmb_lsp.engine.agent.moves import whereabouts_of
from pmb_lsp.engine.checkout.agent_writes import note_event
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.evidence.runs import store_run
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.store.records import Records

_DURING_A_TURN = ("read", "edit", "command", "web", "memory_call", "stop")
_SMALL_TALK_LENGTH = 10


def log_event(request: Request, event: Event, runs: list[Run]) -> tuple[bool, Turn | None]:
    """Whether the event is news, and its turn."""
    engine, records, conversation = request.engine, request.engine.records, event["conversation"]
    news: list[int | None] = []

    def write() -> None:
        records.conversations.set(conversation, "hooked")
        if (transcript := event.get("transcript", "")) or has_one_transcript_file(event["agent"]):
            records.transcripts.note_transcript(conversation, event["agent"], transcript)
        turn_id = _turn_of(request, event)
        _apply_losses(engine, event)
        _apply_to_conversation(records, event)
        if turn_id:
            _move_turn(request, event, turn_id)
            _apply_to_turn(engine, event, turn_id)
        owners = [records.turns.get(turn_id)] if turn_id else []
        for run in runs:
            store_run(request, run, owners, since=owners[0].started_at if owners else 0, certain=True)
        news.append(turn_id)

    with engine.locked():
        engine.end_idle_turns()
        durable = event["kind"] not in ("prompt", *_DURING_A_TURN)
        engine.commit(f"event/{conversation}/{event['id']}", write, durable=durable)
        return bool(news), records.turns.get(news[0]) if news and news[0] else None


def _turn_of(request: Request, event: Event) -> int | None:
    engine = request.engine
    turns, conversation, name = engine.records.turns, event["conversation"], event.get("turn")
    found = turns.find(conversation, name, event["at"])
    if event["kind"] == "prompt":
        # An empty prompt in an open turn is the agent's own notice, or our text fed back.
        continues = found and found.ended_at is None and event["room"] and not event.get("prompt", "").strip()
        if found and (turns.adopt(conversation, name) or continues):
            return found.id
        recently = event["at"] - engine.settings.turn_idle_seconds
        if event.get("speaker") == "agent" and (turn_id := turns.go_on(conversation, name, recently)):
            for work in engine.workbench.works_of(turn_id):
                work.is_shared |= work.concluded  # anyone may have written since it stopped
            return turn_id
        return turns.begin(conversation, request.author, request.root, event["at"], name)
    if found or event["kind"] not in _DURING_A_TURN:
        return found.id if found else None
    turn_id = turns.begin(conversation, request.author, request.root, event["at"], name)
    turns.doubt(turn_id, "no_prompt")
    return turn_id


def _move_turn(request: Request, event: Event, turn_id: int) -> None:
    """A turn is where its own agent is. What changes in a checkout that it has left is somebody else's."""
    engine, place = request.engine, whereabouts_of(request, event)
    if "subagent" in event or (left := engine.records.turns.checkout_of(turn_id)) == str(place.current.root):
        return
    engine.records.turns.move(turn_id, str(place.current.root))
    if work := engine.workbench.turns.get((turn_id, Path(left))):
        work.is_shared = True


def new_losses(engine: Engine, event: Event) -> list[tuple[float, float]]:
    """The stretches of time that the event is the first to report as gone from the agent's context."""
    compacted_at = event["at"] if event["kind"] == "compacted" else event.get("compacted_at")
    stretches = [(0.0, compacted_at)] if compacted_at else []
    stretches += [(event["rewound_to"][0], event["rewound_to"][1])] if "rewound_to" in event else []
    with engine.locked():
        known = engine.workbench.context(event["conversation"], event.get("subagent", "")).losses
        return [each for each in stretches if each not in known]


def _apply_losses(engine: Engine, event: Event) -> None:
    """What has left the agent's context is told again."""
    records, conversation, subagent = engine.records, event["conversation"], event.get("subagent", "")
    context = engine.workbench.context(conversation, subagent)
    for first, last in new_losses(engine, event):
        context.losses.add((first, last))
        context.lose(last)
        # Claude Code shows a rewind only after the next prompt, which was answered as if nothing were lost.
        if "rewound_to" in event and event["kind"] not in ("start", "prompt"):
            context.owed |= {call.lesson.id: call for call in context.prompted}
        # A restarted engine hears of an old loss again, and then finds that nothing is left of it.
        if not subagent and (records.surfacings.lose(conversation, first, last) or last == event["at"]):
            records.conversations.set(conversation, "has_standing", False)
            if not first:
                records.conversations.set(conversation, "owed_brief")


def _apply_to_conversation(records: Records, event: Event) -> None:
    conversation, kind = event["conversation"], event["kind"]
    # A conversation that is resumed still has what it was told.
    if kind == "start" and (event.get("is_new") or not records.conversations.has(conversation, "informed")):
        records.conversations.set(conversation, "owed_brief")
    # Memory is not searched for "ok".
    if kind == "prompt" and event["room"] and len(event.get("prompt", "")) > _SMALL_TALK_LENGTH:
        records.conversations.set(conversation, "informed")
    if "scheduled" in event:
        records.conversations.set_scheduled(conversation, event["scheduled"])
    if kind == "web":
        records.conversations.set(conversation, "read_web")
    if kind == "end":
        records.turns.end(conversation, "disconnect", event["at"])


def _apply_to_turn(engine: Engine, event: Event, turn_id: int) -> None:
    turns = engine.records.turns
    if event["kind"] == "stop":
        turns.stop(turn_id, event["at"])
    is_at_work = event["kind"] in ("edit", "memory_call") and event["room"] and "subagent" not in event
    if event.get("waiting") or is_at_work:
        turns.resume(turn_id)
    turns.touch(turn_id)
    note_event(engine, event, turns.get(turn_id))
