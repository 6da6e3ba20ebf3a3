"""What agents were told, and why a lesson was told in a turn or was not."""

import math
from functools import partial

from pmb_lsp.contract.views import ToldLesson, ToldView, TurnReason, WhyView
from pmb_lsp.domain.errors import NotFoundError
from pmb_lsp.domain.evidence import ALL_MEMORY, EDITED, LOADED, MARKED, Turn, deciding_mark
from pmb_lsp.domain.items import require_number
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.times import format_moment
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.evidence.follow_through import require_lesson
from pmb_lsp.engine.rules_files.loads import loaded_in
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.engine.state.loaded_rules import LOADS_IT
from pmb_lsp.store.calls import ALREADY_TOLD, CallRow
from pmb_lsp.store.conversations import ToldMemory
from pmb_lsp.triggers.inference import inferred_triggers


def list_told(request: Request, limit: int) -> list[ToldView]:
    with request.engine.locked():
        newest = request.engine.records.injections.newest(int(require_number(limit, "limit", 1, 200)))
        return [
            {
                "id": each.id,
                "agent": each.agent.removeprefix("agent:"),
                "conversation": each.conversation,
                "at": each.at,
                "channel": each.channel,
                "subagent": each.subagent,
                "text": each.text,
                "lessons": [*filter(None, map(partial(_told_lesson, request), each.memories))],
            }
            for each in newest
        ]


def why_told(request: Request, memory_id: str, turn: int | None, limit: int) -> WhyView:
    """For one turn, or for the agents' newest turns."""
    lesson, turns = require_lesson(request, memory_id, "told"), request.engine.records.turns
    limit = int(require_number(limit, "limit", 1, 200))
    with request.engine.locked():
        if turn is None:
            chosen = turns.newest_of_agents(limit)
        elif found := turns.find_by_id(turn):
            chosen = [found]
        else:
            raise NotFoundError(
                f"unknown turn {turn}; leave it out to see the newest turns and their numbers"
            )
    return {
        "id": lesson.id,
        "content": lesson.content,
        "turns": [_reason(request, lesson, t) for t in chosen],
    }


def _reason(request: Request, lesson: Memory, turn: Turn) -> TurnReason:
    records, agent = request.engine.records, turn.actor.removeprefix("agent:")
    with request.engine.locked():
        showings = records.surfacings.of(turn.conversation)
        calls = records.calls.of(lesson.id, turn.conversation)
        then = [each for each in request.engine.history(lesson) if each.revised_at < _end_of(turn)]
    own = [each for each in showings if each.memory_id == lesson.id and each.channel not in (MARKED, EDITED)]
    present = sorted(
        (each for each in own if each.is_present_in(turn)), key=lambda each: not each.is_to_a_subagent
    )
    is_loaded = any(each.channel == LOADED for each in present)
    if is_loaded:  # a line that it has loaded is told only after a breach
        sent = [call.why for call in calls if call.turn_id == turn.id and not call.held_back]
        is_told = bool(sent) or any(each.channel != LOADED and each.turn_id == turn.id for each in present)
        again = f" It was also told in this turn, because {sent[-1]}." if sent else ""
        why = f"It was in the agent's context: {LOADS_IT}.{again}"
    elif is_told := bool(present):
        shown = present[-1]
        causes = (
            call.why for call in reversed(calls) if call.turn_id == shown.turn_id and not call.held_back
        )
        cause = next(causes, None)
        because = f"because {cause}" if cause else f"in the answer to `{shown.channel}`"
        when = "in this turn" if shown.turn_id == turn.id else f"earlier, at {format_moment(shown.at)}"
        why = f"It was told{' to a subagent' if shown.is_to_a_subagent else ''} {when}, {because}."
        why += " It has been reworded since." if then and shown.wording != then[-1].wording else ""
    else:
        why = _why_not(request, then, turn, calls) if then else "It had not been recorded yet."
    return {
        "turn": turn.id,
        "at": turn.started_at,
        "agent": agent,
        "told": is_told,
        "why": why,
    }


def _end_of(turn: Turn) -> float:
    return turn.ended_at or math.inf


def _why_not(request: Request, revisions: list[Memory], turn: Turn, calls: list[CallRow]) -> str:
    """`revisions` are the lesson's, up to the end of the turn."""
    engine, ended, lesson = request.engine, _end_of(turn), revisions[-1]
    with engine.locked():
        is_hooked = engine.records.conversations.has(turn.conversation, "hooked")
        is_withheld = any(
            draw.withheld and draw.subject in (lesson.id, ALL_MEMORY) and draw.at < ended
            for draw in engine.records.trials.draws(turn.conversation)
        )
        was_answered = engine.records.conversations.has(turn.conversation, "has_standing")
        is_recorded = was_answered and engine.records.calls.kept_since() < ended
    if lesson.state != "live":
        return f"It was {lesson.state} at the time."
    if is_hooked and not engine.settings.inject_max_tokens:
        return "Hooks say nothing while `inject.max_tokens` is 0."
    if call := next((each for each in reversed(calls) if each.turn_id == turn.id), None):
        if call.held_back is None:
            return f"It was sent, because {call.why}, but the hook did not hand the reply over in time."
        return f"It was called for, because {call.why}, but {call.held_back}."
    if is_withheld and not lesson.pinned:
        return "A trial withholds it from this conversation."
    if reason := loaded_in(request, turn).why_not_told(lesson):
        return f"It was not told: {reason}."
    if not is_hooked:
        return "This agent has no hooks here, and none of its calls to `prepare` or a search brought it."
    if not is_recorded:
        return "The agent could not hear its hooks, or the turn is too old for its reasons to be kept."
    since = f"since its last change, at {format_moment(lesson.revised_at)}"
    when = since if lesson.revised_at > turn.started_at else "in this turn"
    return f"{_before(engine, [each for each in calls if each.at < ended])} {_uncalled(lesson, when)}"


def _before(engine: Engine, calls: list[CallRow]) -> str:
    if not calls and not engine.settings.inject_standing_tokens:
        return "There are no standing lessons while `inject.standing_tokens` is 0."
    if not calls:
        return "It was not among the standing lessons."
    if calls[-1].held_back in (None, ALREADY_TOLD):
        return "It was sent earlier, but the agent no longer had it."
    return f"Earlier in the conversation, {calls[-1].held_back}."


def _uncalled(lesson: Memory, when: str) -> str:
    inferred = inferred_triggers(lesson)
    files = [*([str(lesson.anchor)] if lesson.anchor else []), *inferred.files]
    commands = [f"`{each}`" for each in (*lesson.details.get("commands", ()), *inferred.commands)]
    misses = ["the prompt did not match it closely enough"]
    misses += [f"the agent did not touch {' or '.join(files)}"] if files else []
    misses += [f"the agent did not run {' or '.join(commands)}"] if commands else []
    advice = "" if files or commands else " Phrases, commands or an anchor would help."
    return f"Nothing called for it {when}: {', and '.join(misses)}.{advice}"


def _told_lesson(request: Request, told: ToldMemory) -> ToldLesson | None:
    engine = request.engine
    if (memory := request.catalog.find(told["id"])) is None:
        return None
    mark = deciding_mark(engine.records.surfacings.marks(told["surface_id"] or 0))
    return {
        "id": memory.id,
        "content": memory.content,
        "why": told["why"],
        "state": memory.state,
        "standing": engine.ledger.trial_standing(memory),
        "follow": mark.status if mark else None,
        "follow_source": mark.source if mark else None,
    }
