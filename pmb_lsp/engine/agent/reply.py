"""Puts a hook's reply together, within its budgets, and notes why each other lesson is held back."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from pmb_lsp.agents.events import Event
from pmb_lsp.domain.author import is_person
from pmb_lsp.domain.framing import FRAME_BYTES
from pmb_lsp.domain.memory import CORRECTION, Memory
from pmb_lsp.domain.text import count
from pmb_lsp.domain.times import DAY
from pmb_lsp.domain.triggers import TRIGGER_KEYS
from pmb_lsp.engine.checkout.request import UNSERVED, Located, Request
from pmb_lsp.engine.notes import BYTES_PER_TOKEN, Fitting, Offer, own_note, size_of
from pmb_lsp.engine.standing import is_own, is_vouched_for, standing_lessons
from pmb_lsp.engine.state.context import Call, Context
from pmb_lsp.store.calls import ALREADY_TOLD

STANDING, RESTORE = "standing", "restore"

_MISFITS = 8  # after this many, the reply is full
_LINE_OF_THE_REST = 100  # bytes, for saying how many will follow
_MAX_OWED = 500
_RECORDED_LEFT_OUT = 30
_NOT_STANDING = "it did not fit among the standing lessons (`inject.standing_tokens`)"
_NO_ROOM = "the reply was full (`inject.max_tokens`), so it waited for the next one"
_UNHEARD = "the agent could not hear a reply at that point, so it waited for the next one"
WISH = "If you can tell when lesson {} applies, say so with `annotate_lesson` (ulid {})."
_REMINDER = (
    "If the user has just stated a rule or preference that outlasts this task, record it with `record_batch` "
    "as a lesson, with its `when` and `commands`. If not, ignore this."
)


@dataclass
class Reply:
    """A reply that is being put together."""

    request: Request
    event: Event
    context: Context
    present: set[tuple[str, int]]  # the id and wording of each lesson that the agent has
    why_not_told: Callable[[Memory], str | None]  # because of its rules files
    misfits: int = 0
    channels: list[str] = field(default_factory=list)
    standing: list[Offer] = field(default_factory=list)
    fitting: Fitting = field(default_factory=Fitting)
    lines: list[str] = field(default_factory=list)  # our own
    hints: list[str] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)  # for the record
    bare: Memory | None = None  # a lesson without triggers, which the agent is asked to annotate

    @property
    def offers(self) -> list[Offer]:
        return self.fitting.offers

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
        return self.fitting.add(
            offer._replace(verdict=verdict), self.room - _LINE_OF_THE_REST * bool(self.offers)
        )


def add_standing(reply: Reply) -> None:
    standing = standing_lessons(reply.request, reply.why_not_told, reply.event["room"])
    reply.standing = [each for each in standing.given if not reply.has(each.memory)]
    reply.calls += [Call(each.memory, "standing", each.why) for each in reply.standing]
    reply.present |= {(each.memory.id, each.memory.wording) for each in reply.standing}
    left_out = (lesson for lesson, _ in standing.left_out[:_RECORDED_LEFT_OUT])
    reply.calls += [
        Call(each, "standing", "the conversation began", held_back=_NOT_STANDING) for each in left_out
    ]
    reply.lines += standing.rest
    if reply.standing or reply.lines:
        reply.channels.append(STANDING)


def untold_standing(reply: Reply, *, only_persons: bool) -> list[Call]:
    """A lesson that a person adds, or that another worktree has, does not wait for the next start."""
    room = reply.event["room"]
    given = standing_lessons(reply.request, reply.why_not_told, room, wanted_only=only_persons).given
    wanted = (each for each in given if not only_persons or is_person(each.memory.revised_by))
    new = (each for each in wanted if not reply.has(each.memory))
    return [Call(each.memory, "standing", each.why) for each in new]


def add_called(reply: Reply, calls: Sequence[Call]) -> None:
    request, context = reply.request, reply.context
    seen = set()
    for call in sorted(calls, key=_urgency):
        with request.engine.locked():  # one that was owed may have changed since
            lesson = request.catalog.find(call.lesson.id)
        if lesson is None or lesson.state != "live" or lesson.id in seen or not request.is_visible(lesson):
            continue
        seen.add(lesson.id)
        spared = None if call.cause == "broken" else reply.why_not_told(lesson)
        held = spared or call.held_back or _add_or_say_why_not(reply, call._replace(lesson=lesson))
        reply.calls.append(call._replace(lesson=lesson, held_back=held))
        with request.engine.locked():
            if held in (_NO_ROOM, _UNHEARD) and len(context.owed) < _MAX_OWED:
                context.owed[lesson.id] = call
            if call.cause == "broken":
                context.retold.add(lesson.id)
    if waiting := sum(each.held_back == _NO_ROOM for each in reply.calls):
        line = own_note(f"{count(waiting, 'more lesson')} will follow. `lessons_at` gives a file's at once.")
        reply.lines += [line] if reply.offers and size_of(reply.offers) + len(line) < reply.room else []


def _add_or_say_why_not(reply: Reply, call: Call) -> str | None:
    lesson, is_repeat = call.lesson, call.cause == "broken"
    if not is_repeat and reply.has(lesson):
        return ALREADY_TOLD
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


def remind_to_record(reply: Reply) -> None:
    """It takes only the room that lessons have left, and otherwise waits for the turn's next reply."""
    line = own_note(_REMINDER)
    with reply.request.engine.locked():
        if reply.context.owes_reminder and size_of(reply.offers) + len(line) < reply.room:
            reply.context.owes_reminder = False
            reply.lines.append(line)
            reply.channels = reply.channels or [str(reply.event["kind"])]


def ask_for_triggers(reply: Reply) -> None:
    """Once a day at most, about a lesson that only a prompt's words brought, and so came by luck."""
    bare = [
        lesson
        for lesson in (call.lesson for call in reply.calls if call.cause == "prompt" and not call.held_back)
        if not (lesson.chosen_anchor or lesson.details.keys() & {*TRIGGER_KEYS, "from_shared_file"})
    ]
    if not bare or size_of(reply.offers) + len(WISH) * 2 > reply.room:
        return
    with reply.request.engine.locked():
        asked = reply.request.engine.records.calls.asked_to_annotate()
    if max(asked.values(), default=0) < time.time() - DAY:
        reply.bare = next((each for each in bare if each.id not in asked), None)
