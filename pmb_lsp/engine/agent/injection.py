"""Answers a hook with what is due, records that, and counts it as shown on delivery."""

from collections.abc import Sequence

from pmb_lsp.agents.events import Event, Injection
from pmb_lsp.domain.errors import UnavailableError
from pmb_lsp.domain.evidence import ALL_MEMORY
from pmb_lsp.domain.framing import framed
from pmb_lsp.engine.agent import unrecorded
from pmb_lsp.engine.agent.brief import where_work_stands
from pmb_lsp.engine.agent.delivery import record_surfacings
from pmb_lsp.engine.agent.reply import (
    RESTORE,
    STANDING,
    WISH,
    Reply,
    add_called,
    add_standing,
    ask_for_triggers,
    remind_to_record,
    untold_standing,
)
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.notes import notes_for, own_note
from pmb_lsp.engine.rules_files.loads import loaded_by_caller
from pmb_lsp.engine.state.context import Call, Context
from pmb_lsp.engine.state.loaded_rules import LOADS_IT
from pmb_lsp.store.calls import ALREADY_TOLD
from pmb_lsp.store.conversations import ToldMemory

_MAX_RECORDED = 200  # of the lessons that one event holds back


def answer(
    request: Request, event: Event, context: Context, calls: Sequence[Call], hints: Sequence[str] = ()
) -> Injection | None:
    """What the agent cannot hear now, or what does not fit, comes with its next reply."""
    engine, conversation = request.engine, event["conversation"]
    with engine.locked():
        flags = engine.records.conversations
        if "subagent" in event:
            present, needs_standing, needs_brief = context.present(), not context.has_standing, False
        else:
            stored = () if context.has_unrecorded_loss else engine.records.surfacings.present_in(conversation)
            present, newer = context.with_confirmed(stored), context.unrecorded_flags
            needs_standing = not newer.get("has_standing", flags.has(conversation, "has_standing"))
            needs_brief = newer.get("owed_brief", flags.has(conversation, "owed_brief"))
        owed, context.owed = context.owed, {}
        has_news = event["kind"] == "prompt" and context.persons_changes != engine.persons_changes
        is_new_here = context.is_new_here and not needs_standing
        if event["room"]:
            context.is_new_here = False
        if event["room"] and (needs_standing or has_news):
            context.persons_changes = engine.persons_changes
    reply = Reply(request, event, context, present, loaded_by_caller(request).why_not_told)
    if needs_standing and event["room"]:
        add_standing(reply)
    elif (has_news or is_new_here) and event["room"]:
        calls = [*calls, *untold_standing(reply, only_persons=not is_new_here)]
    reply.hints = [hint for hint in hints if len(hint.encode(errors="replace")) < reply.room][:1]
    add_called(reply, [*calls, *owed.values()])
    if reply.offers or reply.hints:
        reply.channels.insert(0, str(event["kind"]))
    if (needs_brief or (is_new_here and "subagent" not in event)) and event["room"]:
        untold = (each for each in where_work_stands(request) if needs_brief or not reply.has(each.memory))
        reply.channels += [RESTORE] if [each for each in untold if reply.add(each)] else []
    remind_to_record(reply)
    ask_for_triggers(reply)
    settled = [STANDING] * needs_standing + [RESTORE] * needs_brief if event["room"] else []
    return _record(reply, [each for each in settled if each not in reply.channels])


def delivered(request: Request, injection_id: int) -> None:
    engine, records = request.engine, request.engine.records

    def write() -> None:
        if told := records.injections.deliver(injection_id):
            context = engine.workbench.context(told.conversation, told.subagent)
            context.confirm(each["id"] for each in told.memories)
            records.conversations.set(told.conversation, "informed")
            if context.opening.reply_id == injection_id:
                context.opening.is_handed_over.set()
            _settle(request, told.conversation, told.subagent, told.channel.split())
            for surface_id in (each["surface_id"] for each in told.memories if each["surface_id"]):
                records.surfacings.confirm(surface_id)

    engine.commit(None, write, durable=False)


def _record(reply: Reply, settled: list[str]) -> Injection | None:
    """`settled` is what was owed, but has nothing to say."""
    request, context, records = reply.request, reply.context, reply.request.engine.records
    conversation, subagent = reply.event["conversation"], reply.event.get("subagent", "")
    offers, channel = [*reply.standing, *reply.offers], " and ".join(reply.channels)
    with request.engine.locked():
        turn_id = turn.id if (turn := records.turns.open_in(conversation)) else None
        calls = _news(context, turn_id, reply.calls)

    def write() -> Injection | None:
        memories = [each.memory for each in offers]
        handed = record_surfacings(request, conversation, memories, channel, pending=True, subagent=subagent)
        _settle(request, conversation, subagent, settled)
        for call in calls:
            is_withheld = call.lesson.id in handed["withheld"]
            held = "a trial withholds it from this conversation" if is_withheld else call.held_back
            records.calls.add(call.lesson.id, conversation, turn_id, call.cause, call.why, held)
        given = [each for each in offers if each.memory.id not in handed["withheld"]]
        draws = records.trials.draws(conversation) if reply.hints or reply.lines else []
        is_silenced = any(draw.subject == ALL_MEMORY and draw.withheld for draw in draws)
        ids = handed["surface_ids"]
        notes = notes_for(given, ids) + ([] if is_silenced else reply.hints + reply.lines)
        if reply.bare and reply.bare.id in ids:
            notes.append(own_note(WISH.format(ids[reply.bare.id], reply.bare.id)))
            records.calls.add(reply.bare.id, conversation, None, "annotate", "it has no triggers", None)
        if not notes:
            _settle(request, conversation, subagent, reply.channels)
            return None
        text = framed(notes, is_first=not context.told)
        context.expect((each.memory.id, each.memory.wording) for each in given)
        told = [ToldMemory(id=m.memory.id, why=m.why, surface_id=ids.get(m.memory.id)) for m in given]
        added = records.injections.add(conversation, request.author, channel, text, told, subagent=subagent)
        return {"id": added, "text": text}

    is_news = offers or reply.hints or reply.lines or calls or settled
    try:
        return request.engine.commit(None, write, durable=False) if is_news else None
    except UnavailableError:  # the disk is full, say
        if not reply.event["room"]:
            raise
        return unrecorded.tell(request, reply.event, context, offers, reply.hints + reply.lines)


def _news(context: Context, turn_id: int | None, calls: Sequence[Call]) -> list[Call]:
    """Each outcome is recorded once in a turn, and that of a lesson that the agent has once in all."""
    news: list[Call] = []
    for call in calls:
        key = (
            call.lesson.id,
            call.held_back,
            None if call.held_back in (ALREADY_TOLD, LOADS_IT) else turn_id,
        )
        if not call.held_back or (key not in context.recorded and len(news) < _MAX_RECORDED):
            context.recorded.add(key)
            news.append(call)
    return news


def _settle(request: Request, conversation: str, subagent: str, channels: Sequence[str]) -> None:
    """In a transaction. What these channels owed has been given."""
    flags = request.engine.records.conversations
    context = request.engine.workbench.context(conversation, subagent)
    if STANDING in channels and subagent:
        context.has_standing = True
    elif STANDING in channels:
        flags.set(conversation, "has_standing")
        context.unrecorded_flags.pop("has_standing", None)
    if RESTORE in channels:
        flags.set(conversation, "owed_brief", False)
        context.unrecorded_flags.pop("owed_brief", None)
