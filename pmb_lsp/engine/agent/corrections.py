"""Takes in what a person says to an agent: keeps a rule, counts a repeat, or has the agent word a lesson."""

import time
from dataclasses import replace
from pathlib import Path

from pmb_lsp.agents import agent_of_author
from pmb_lsp.agents.events import Event
from pmb_lsp.domain.author import PERSON
from pmb_lsp.domain.evidence import Remark, Turn
from pmb_lsp.domain.memory import CORRECTION, Draft, Memory
from pmb_lsp.domain.redaction import redact
from pmb_lsp.domain.text import headline
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.repeats import MessageParts, bounded, read_message
from pmb_lsp.engine.state.context import Call, Context, Heard
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.exchange.transcripts import message_id, rejection_notes

_NOTICE_LENGTH = 200
_MOST_OF_A_PROMPT = 0.8


def hear_prompt(request: Request, turn: Turn, prompt: str, length: int = 0) -> None:
    """`length` is the whole prompt's, if this is only a part."""
    engine = request.engine
    if not engine.settings.corrections_enabled:
        return
    parts = read_message(request, redact(prompt))
    with engine.locked():
        is_first = engine.records.turns.of(turn.conversation)[0].id == turn.id
    # A first prompt that says much else sets a task, whose conditions need not outlast it.
    stated = len(parts.note or "") + sum(len(words) for _, words in parts.repeated)
    if is_first and stated < (length or len(prompt)) * _MOST_OF_A_PROMPT:
        parts = MessageParts([], None, parts.remarks)
    _take_in(request, parts, Remark(turn.conversation, time.time(), ""))


def hear_rejections(request: Request, event: Event) -> None:
    """The note with which a person rejects a tool call is in no hook that we get, only in the transcript."""
    engine, conversation = request.engine, event["conversation"]
    agent = agent_of_author(event["agent"])
    if not (agent and agent.transcripts and event.get("transcript") and engine.settings.corrections_enabled):
        return
    with engine.locked():
        context = engine.workbench.context(conversation)
        start = context.transcript_read
    notes, read_to = rejection_notes(agent.transcripts, Path(event["transcript"]), start or 0)
    with engine.locked():
        if context.transcript_read != start:  # the hook of a parallel tool call has read them
            return
        context.transcript_read = read_to
        if notes and start is None:  # the conversation was resumed, or the engine restarted
            since = engine.records.turns.of(conversation)[-2:][0].started_at
            notes = [each for each in notes if each.at >= since]
        notes = [each for each in notes if not engine.records.remarks.knows(message_id(each))]
    for note in notes:
        _take_in(
            request, read_message(request, note.text), Remark(conversation, note.at, "", message_id(note))
        )


def close_turn(engine: Engine, conversation: str) -> None:
    """What an agent records later is not about what it was told in this turn."""
    with engine.locked():
        context = engine.workbench.context(conversation)
        context.heard, context.tied, context.owes_reminder = [], set(), False


def open_turn(engine: Engine, conversation: str) -> None:
    """An interrupted turn has no stop. What the agent has not been reminded of yet is kept for this one."""
    with engine.locked():
        if not engine.workbench.context(conversation).owes_reminder:
            close_turn(engine, conversation)


def take_notices(engine: Engine, conversation: str) -> str:
    with engine.locked():
        context = engine.workbench.context(conversation)
        notices, context.notices = context.notices, []
    return "\n".join(notices)


def announce_lesson(engine: Engine, context: Context, lesson_id: str, text: str, how: str = "Kept") -> None:
    """To the person, in the agent and in editors. Hold the lock."""
    engine.workbench.kept.append((time.time(), lesson_id))
    quoted = headline(text, _NOTICE_LENGTH)
    context.notices.append(f'{how} as a lesson: "{quoted}". To undo: pmb-lsp forget {lesson_id}')


def count_repeat(engine: Engine, context: Context, lesson: Memory, remark: Remark) -> None:
    """Hold the lock."""
    engine.commit(None, lambda: engine.records.remarks.add(lesson.id, remark, is_repeat=True))
    offer = "to enforce it" if "rule" in lesson.details else "a rule that checks it"
    advice = "" if lesson.id in engine.enforcements else f" `pmb-lsp review` offers {offer}."
    context.notices.append(
        f'You have said this before: "{headline(lesson.content, _NOTICE_LENGTH, lesson.heading)}".{advice}'
    )


def _take_in(request: Request, parts: MessageParts, said: Remark) -> None:
    engine = request.engine
    with engine.locked():
        context = engine.workbench.context(said.conversation)
        for lesson, words in parts.repeated:
            count_repeat(engine, context, lesson, remark := said._replace(words=words))
            why = "the person said it again"
            context.owed[lesson.id] = Call(lesson, "broken", why, "the user has had to say this again")
            context.heard.append(Heard(remark, lesson.id))
        if parts.note and (lesson_id := _keep(engine, remark := said._replace(words=parts.note))):
            announce_lesson(engine, context, lesson_id, parts.note)
            context.heard.append(Heard(remark, lesson_id))
        context.tied |= {each.lesson_id for each in context.heard if each.lesson_id}
        context.heard += [Heard(said._replace(words=bounded(each))) for each in parts.remarks]
        context.owes_reminder |= bool(parts.remarks)


def _keep(engine: Engine, remark: Remark) -> str | None:
    """None if a person has forgotten or reworded these words."""
    draft = Draft(kind="lesson", content=remark.words, occurred_at=remark.at, session=remark.conversation)

    def write() -> str:
        lesson = engine.tables["project"].add(replace(draft, details={"source": CORRECTION}), PERSON)
        engine.records.remarks.add(lesson.id, remark, is_repeat=False)
        return lesson.id

    return None if engine.ever_identical(draft.identity) else engine.commit(None, write)
