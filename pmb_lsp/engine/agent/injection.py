"""Fits what is due into a hook's reply, and counts it as shown on delivery."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from pmb_lsp.agents.events import Event, Injection
from pmb_lsp.domain.author import is_person
from pmb_lsp.domain.errors import UnavailableError
from pmb_lsp.domain.evidence import ALL_MEMORY
from pmb_lsp.domain.framing import FRAME_BYTES, framed
from pmb_lsp.domain.memory import CORRECTION, Memory
from pmb_lsp.domain.text import count
from pmb_lsp.domain.times import DAY
from pmb_lsp.domain.triggers import TRIGGER_KEYS
from pmb_lsp.engine.agent import unrecorded
from pmb_lsp.engine.agent.brief import where_work_stands
from pmb_lsp.engine.agent.delivery import known_to_agent, record_surfacings
from pmb_lsp.engine.checkout.request import UNSERVED, Located, Request
from pmb_lsp.engine.notes import BYTES_PER_TOKEN, Offer, notes_for, own_note, size_of
from pmb_lsp.engine.standing import is_own, is_vouched_for, standing_lessons
from pmb_lsp.engine.state.context import Call, Context
from pmb_lsp.store.calls import ALREADY_TOLD
from pmb_lsp.store.conversations import ToldMemory

STANDING, RESTORE = "standing", "restore"

_MISFITS = 20  # after this many, the reply is full
_LINE_OF_THE_REST = 100  # bytes, for saying how many will follow
_MAX_OWED = 500
_MAX_RECORDED = 100  # of the lessons that one event holds back
_NOT_STANDING = "it did not fit among the standing lessons (`inject.standing_tokens`)"
_NO_ROOM = "the reply was full (`inject.max_tokens`), so it waited for the next one"
_UNHEARD = "the agent could not hear a reply at that point, so it waited for the next one"
_WISH = "If you can tell when lesson {} applies, say so with `annotate_lesson` (ulid {})."


@dataclass
class _Reply:
    """A reply that is being put together."""

    request: Request
    event: Event
    context: Context
    present: set[tuple[str, int]]  # the id and wording of each lesson that the agent has
    is_known: Callable[[Memory], bool]  # from its rules files
    misfits: int = 0
    channels: list[str] = field(default_factory=list)
    standing: list[Offer] = field(default_factory=list)
    offers: list[Offer] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)  # our own
    hints: list[str] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)  # for the record
    bare: Memory | None = None  # a lesson without triggers, which the agent is asked to annotate

    @property
    def budget(self) -> int:
        return self.request.engine.settings.inject_max_tokens * BYTES_PER_TOKEN

    @property
    def room(self) -> int:
        """In bytes, for what is not a standing lesson."""
        lines = sum(len(each.encode(errors="replace")) + 1 for each in (*self.lines, *self.hints))
        return min(self.budget, self.event["room"] - size_of(self.standing)) - FRAME_BYTES - lines

    def has(self, lesson: Memory) -> bool:
        is_a_correction = lesson.details.get("source") == CORRECTION and lesson.is_as_recorded
        was_said = is_a_correction and lesson.session == self.event["conversation"]
        was_said = was_said and lesson.revised_at > self.context.since and "subagent" not in self.event
        return was_said or (lesson.id, lesson.wording) in self.present

    def add(self, offer: Offer) -> bool:
        """Whole notes only. What does not fit is not enrolled in a trial either."""
        verdict = self.request.trial_standings([offer.memory]).get(offer.memory.id, "")
        offers = [*self.offers, offer._replace(verdict=verdict)]
        if fits := size_of(offers) + _LINE_OF_THE_REST * (len(offers) > 1) <= self.room:
            self.offers = offers
        return fits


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
            present, newer = {*stored, *context.confirmed()}, context.unrecorded_flags
            needs_standing = not newer.get("has_standing", flags.has(conversation, "has_standing"))
            needs_brief = newer.get("owed_brief", flags.has(conversation, "owed_brief"))
        owed, context.owed = context.owed, {}
        has_news = event["kind"] == "prompt" and context.persons_changes != engine.catalog.persons_changes
        if event["room"] and (needs_standing or has_news):
            context.persons_changes = engine.catalog.persons_changes
    reply = _Reply(request, event, context, present, known_to_agent(request))
    if needs_standing and event["room"]:
        _add_standing(reply)
    elif has_news and event["room"]:
        calls = [*calls, *_persons_standing(reply)]
    reply.hints = [hint for hint in hints if len(hint.encode(errors="replace")) < reply.room][:1]
    _add_called(reply, [*calls, *owed.values()])
    if reply.offers or reply.hints:
        reply.channels.insert(0, str(event["kind"]))
    if needs_brief and event["room"]:
        reply.channels += (
            [RESTORE] if [each for each in where_work_stands(request) if reply.add(each)] else []
        )
    _ask_for_triggers(reply)
    settled = [STANDING] * needs_standing + [RESTORE] * needs_brief if event["room"] else []
    return _record(reply, [each for each in settled if each not in reply.channels])


def delivered(request: Request, injection_id: int) -> None:
    engine, records = request.engine, request.engine.records

    def write() -> None:
        if told := records.injections.deliver(injection_id):
            context = engine.workbench.context(told.conversation, told.subagent)
            context.confirm(each["id"] for each in told.memories)
            records.conversations.set(told.conversation, "informed")
            _settle(request, told.conversation, told.subagent, told.channel.split())
            for surface_id in (each["surface_id"] for each in told.memories if each["surface_id"]):
                records.surfacings.confirm(surface_id)

    engine.commit(None, write)


def _add_standing(reply: _Reply) -> None:
    standing = standing_lessons(reply.request, reply.is_known, reply.event["room"])
    reply.standing = [each for each in standing.given if not reply.has(each.memory)]
    reply.calls += [Call(each.memory, "standing", each.why) for each in reply.standing]
    reply.present |= {(each.memory.id, each.memory.wording) for each in reply.standing}
    left_out = (lesson for lesson, _ in standing.left_out[:_MAX_RECORDED])
    reply.calls += [
        Call(each, "standing", "the conversation began", held_back=_NOT_STANDING) for each in left_out
    ]
    reply.lines += standing.rest
    if reply.standing or reply.lines:
        reply.channels.append(STANDING)


def _persons_standing(reply: _Reply) -> list[Call]:
    """A lesson that a person adds in mid-conversation does not wait for the next start."""
    given = standing_lessons(reply.request, reply.is_known, reply.event["room"]).given
    new = (each for each in given if is_person(each.memory.revised_by) and not reply.has(each.memory))
    return [Call(each.memory, "standing", each.why) for each in new]


def _add_called(reply: _Reply, calls: Sequence[Call]) -> None:
    request, context = reply.request, reply.context
    seen = set()
    for call in sorted(calls, key=_urgency):
        with request.engine.locked():  # one that was owed may have changed since
            lesson = request.engine.catalog.find(call.lesson.id)
        if lesson is None or lesson.state != "live" or lesson.id in seen or not request.is_visible(lesson):
            continue
        seen.add(lesson.id)
        held = call.held_back or _add_or_say_why_not(reply, call._replace(lesson=lesson))
        reply.calls.append(call._replace(lesson=lesson, held_back=held))
        with request.engine.locked():
            if held in (_NO_ROOM, _UNHEARD) and len(context.owed) < _MAX_OWED:
                context.owed[lesson.id] = call
            if call.cause == "broken":
                context.retold.add(lesson.id)
    if waiting := sum(each.held_back == _NO_ROOM for each in reply.calls):
        line = own_note(f"{count(waiting, 'more lesson')} will follow. `lessons_at` gives a file's at once.")
        reply.lines += [line] if reply.offers and size_of(reply.offers) + len(line) < reply.room else []


def _add_or_say_why_not(reply: _Reply, call: Call) -> str | None:
    lesson, is_repeat = call.lesson, call.cause == "broken"
    if not is_repeat and reply.has(lesson):
        return ALREADY_TOLD
    if not is_repeat and reply.is_known(lesson):
        return "the agent loads its rules file by itself"
    if size_of([Offer(Located(lesson), call.why)]) > reply.budget - FRAME_BYTES:
        return "it is longer than `inject.max_tokens` allows a reply to be"
    if not reply.event["room"]:
        return _UNHEARD
    if reply.misfits == _MISFITS:
        return _NO_ROOM
    if not (located := reply.request.locate([lesson], drop=UNSERVED)):
        return "its code is gone, or is on another branch"
    if not reply.add(Offer(located[0], call.why, call.remark)):
        reply.misfits += 1
        return _NO_ROOM
    reply.standing = [each for each in reply.standing if each.memory.id != lesson.id]
    return None


def _urgency(call: Call) -> tuple[bool, ...]:
    lesson = call.lesson
    return (bool(call.held_back), call.cause != "broken", not is_own(lesson), not is_vouched_for(lesson))


def _ask_for_triggers(reply: _Reply) -> None:
    """Once a day at most, about a lesson that only a prompt's words brought, and so came by luck."""
    bare = [
        lesson
        for lesson in (call.lesson for call in reply.calls if call.cause == "prompt" and not call.held_back)
        if not (lesson.chosen_anchor or lesson.details.keys() & {*TRIGGER_KEYS, "from_shared_file"})
    ]
    if not bare or size_of(reply.offers) + len(_WISH) * 2 > reply.room:
        return
    with reply.request.engine.locked():
        asked = reply.request.engine.records.calls.asked_to_annotate()
    if max(asked.values(), default=0) < time.time() - DAY:
        reply.bare = next((each for each in bare if each.id not in asked), None)


def _record(reply: _Reply, settled: list[str]) -> Injection | None:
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
            notes.append(own_note(_WISH.format(ids[reply.bare.id], reply.bare.id)))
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
        key = (call.lesson.id, call.held_back, None if call.held_back == ALREADY_TOLD else turn_id)
        if not call.held_back or (key not in context.recorded and len(news) < 2 * _MAX_RECORDED):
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
