"""What an agent is told when it starts a task, picks one up, or concludes one without having read memory."""

import json
import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

from pmb_lsp.contract.views import BatchResult, GoalView, Note, Prepared, ProjectOverview, SessionBrief
from pmb_lsp.domain.framing import framed
from pmb_lsp.domain.items import MAX_BATCH_ITEMS, Item, require_number
from pmb_lsp.domain.memory import EVENT_KINDS, GOAL_KINDS, LESSON_KINDS, Draft, Memory
from pmb_lsp.domain.times import DAY
from pmb_lsp.engine.agent.delivery import (
    best_lessons,
    by_standing,
    first_servable,
    hand_over,
    in_project,
    surface,
    unknown_to_agent,
    watch_turn,
)
from pmb_lsp.engine.agent.worded import store_worded
from pmb_lsp.engine.branches.work import own_events, told_here
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.evidence.editor_turns import close_edits
from pmb_lsp.engine.evidence.turn_end import conclude_ended_turns
from pmb_lsp.engine.memories.record import read_batch
from pmb_lsp.engine.notes import Offer, notes_for
from pmb_lsp.engine.rules_files.loads import loaded_by_caller, record_loaded
from pmb_lsp.engine.search import relevant_to
from pmb_lsp.engine.shapes import goal_view, words_only_notice
from pmb_lsp.engine.standing import standing_lessons
from pmb_lsp.recall.copies import without_copies
from pmb_lsp.store.conversations import ToldMemory

_FACT_KINDS = ("fact", "keyed_fact", "preference")
_PREPARED_ITEMS = 3
_LISTED_ITEMS = 10
_RECENT_DAYS = 14
_SESSION_MINUTES = 24 * 60

_WARNING = (
    "You wrote a summary or a decision without reading this project's memory first. It was stored, but check "
    "it against the notes in `missed`, and call `prepare` before your next task."
)
_CONCLUSIONS = ("summary", "decision")
_MISSED_ITEMS = 3


def prepare(request: Request, message: str) -> Prepared:
    """Also begins the agent's turn, unless its hooks have."""
    _begin_turn(request)
    record_loaded(request)
    relevant = relevant_to(request, message)
    lessons = sorted((each.memory for each in relevant.lessons), key=lambda lesson: lesson.scope == "user")
    others = told_here(request, (each.memory for each in relevant.others))
    since = time.time() - _RECENT_DAYS * DAY
    recent = [memory for memory in _of_kind(others, EVENT_KINDS) if memory.occurred_at > since]
    given, context, activity = hand_over(
        request,
        "prepare",
        best_lessons(request, lessons),
        first_servable(
            request, _PREPARED_ITEMS, without_copies(_of_kind(others, (*_FACT_KINDS, "decision")))
        ),
        first_servable(request, _PREPARED_ITEMS, without_copies(recent)),
    )
    goals = _open_goals(others)[:_PREPARED_ITEMS]
    prepared = Prepared(lessons=given, project_context=context, recent_activity=activity, open_goals=goals)
    standing = _add_standing(request, prepared)
    if not relevant.semantic and (notice := words_only_notice(request.engine)):
        prepared["notice"] = notice
    ids = {each["ulid"] for each in given}
    reasons = {each.memory.id: each.why for each in relevant.lessons if each.memory.id in ids}
    _keep_told(request, prepared, reasons, standing)
    return prepared


def handoff(request: Request) -> str:
    notes = notes_for(where_work_stands(request), {})
    return framed(notes) if notes else ""


def session_brief(request: Request, minutes: float | None) -> SessionBrief:
    minutes = require_number(_SESSION_MINUTES if minutes is None else minutes, "minutes", 0, 10**9)
    live = told_here(request, request.memories())
    recent = [memory for memory in live if memory.occurred_at >= time.time() - minutes * 60]
    kinds = (["decision"], EVENT_KINDS, ["lesson"], ["failure"])
    decisions, done, lessons, failures = _listed(request, "session_brief", recent, kinds)
    goals = _open_goals(live)[:_LISTED_ITEMS]
    return {"decisions": decisions, "done": done, "lessons": lessons, "failures": failures, "goals": goals}


def project_overview(request: Request, name: str) -> ProjectOverview:
    ranked = by_standing(each for each in told_here(request, request.memories()) if in_project(each, name))
    kinds = (_FACT_KINDS, LESSON_KINDS, ["decision"])
    facts, lessons, decisions = _listed(request, "project_overview", ranked, kinds)
    goals = _open_goals(ranked)[:_LISTED_ITEMS]
    return {"key_facts": facts, "lessons": lessons, "decisions": decisions, "open_goals": goals}


def where_work_stands(request: Request) -> list[Offer]:
    since = time.time() - _RECENT_DAYS * DAY
    with request.engine.locked():
        newest = request.catalog.newest(["decision", *EVENT_KINDS])
        work = [
            *request.catalog.select(GOAL_KINDS),
            *takewhile(lambda each: each.occurred_at > since, newest),
        ]
    live = told_here(request, work)
    goals = [memory for memory in live if memory.is_open_goal]
    blocked = [goal for goal in goals if goal.details["status"] == "blocked"]
    unblocked = [goal for goal in goals if goal.details["status"] != "blocked"]
    events = own_events(request, live)
    groups: dict[str, tuple[int, Iterable[Memory]]] = {
        "it is an unresolved blocker": (_PREPARED_ITEMS, blocked),
        "it is where work stopped": (1, events),
        "it is an open goal": (_PREPARED_ITEMS, unblocked),
        "it is a recent decision": (_PREPARED_ITEMS, _of_kind(live, ["decision"])),
    }
    return [
        Offer(each, why, "where work stopped" if memories is events else "")
        for why, (limit, memories) in groups.items()
        for each in first_servable(request, limit, memories)
    ]


def record_batch(request: Request, items: list[Any]) -> BatchResult:
    """Records an agent's batch, and warns it if it concludes something without having read memory."""
    anchors = (each.get("anchor") for each in items[:MAX_BATCH_ITEMS] if isinstance(each, dict))
    # Without hooks, only an anchor says that the agent is at work in another worktree.
    request = next((there for there in map(request.at_anchor, anchors) if there is not request), request)
    batch = read_batch(request, items)
    missed = _missed(replace(request, key=None), [item.draft for item in batch if isinstance(item, Item)])
    result = store_worded(request, batch)
    return result if missed is None else {"warning": _WARNING, "missed": missed, **result}


def _begin_turn(request: Request) -> None:
    engine, conversation, records = request.engine, request.conversation, request.engine.records
    with engine.locked():
        if conversation is None or request.rival_turns or records.conversations.has(conversation, "hooked"):
            return
        engine.end_idle_turns()
        turn_id = engine.commit(
            request.key and f"{request.key}/turn",
            lambda: records.turns.begin(conversation, request.author, request.root, time.time()),
            durable=False,
        )
        close_edits(engine, request.checkout)
        shown = records.surfacings.present_in(conversation)
        present = [memory for memory_id, _ in shown if (memory := request.catalog.find(memory_id))]
    conclude_ended_turns(request)
    watch_turn(request, turn_id, present)


def _add_standing(request: Request, prepared: Prepared) -> list[ToldMemory]:
    """For an agent whose hooks have not given them. They are framed as a hook's, and cost as little."""
    engine, conversation = request.engine, request.conversation
    flags = engine.records.conversations
    with engine.locked():
        if conversation is None or request.rival_turns or flags.has(conversation, "has_standing"):
            return []
        present = {memory_id for memory_id, _ in engine.records.surfacings.present_in(conversation)}
    standing = standing_lessons(request, loaded_by_caller(request).why_not_told, math.inf)
    new = [each for each in standing.given if each.memory.id not in present]
    keyed = replace(request, key=request.key and f"{request.key}/standing")
    ids = surface(keyed, (each.memory for each in new), "prepare") if new else {}
    given = [each for each in new if each.memory.id in ids]  # a trial may withhold some
    if notes := notes_for(given, ids) + standing.rest:
        prepared["standing_lessons"] = framed(notes)
    engine.commit(None, lambda: flags.set(conversation, "has_standing"), durable=False)
    return [ToldMemory(id=each.memory.id, why=each.why, surface_id=ids[each.memory.id]) for each in given]


def _keep_told(
    request: Request, prepared: Prepared, reasons: dict[str, str], standing: list[ToldMemory]
) -> None:
    conversation = request.conversation
    notes = [*prepared["lessons"], *prepared["project_context"], *prepared["recent_activity"]]
    if conversation is None or not (notes or standing):
        return
    reasons = {each["ulid"]: "it bears on the prompt" for each in notes} | reasons
    told = [ToldMemory(id=n["ulid"], why=reasons[n["ulid"]], surface_id=n.get("surface_id")) for n in notes]
    told += standing
    text, injections = json.dumps(prepared, ensure_ascii=False), request.engine.records.injections
    request.engine.commit(
        request.key and f"{request.key}/told",
        lambda: injections.add(conversation, request.author, "prepare", text, told, delivered=True),
        durable=False,
    )


def _listed(
    request: Request, channel: str, memories: list[Memory], kinds: Iterable[Iterable[str]]
) -> list[list[Note]]:
    groups = (unknown_to_agent(request, _of_kind(memories, each)) for each in kinds)
    return hand_over(request, channel, *(first_servable(request, _LISTED_ITEMS, each) for each in groups))


def _of_kind(memories: Iterable[Memory], kinds: Iterable[str]) -> list[Memory]:
    return [memory for memory in memories if memory.kind in kinds]


def _open_goals(memories: Iterable[Memory]) -> list[GoalView]:
    return [goal_view(memory) for memory in memories if memory.is_open_goal]


def _missed(request: Request, drafts: Sequence[Draft]) -> list[Note] | None:
    """None if there is nothing to warn of. Call it before the drafts are stored."""
    conversation, engine = request.conversation, request.engine
    text = "\n".join(draft.content for draft in drafts if draft.kind in _CONCLUSIONS)
    if not text or conversation is None or request.rival_turns:
        return None
    with engine.locked():
        if engine.records.conversations.has(conversation, "informed"):
            return None
    earlier = told_here(request, (each for each in request.memories() if each.session != conversation))
    if not earlier:
        return None
    relevant = relevant_to(request, text)
    others = told_here(
        request, (each.memory for each in relevant.others if each.memory.session != conversation)
    )
    standing = [memory for memory in earlier if memory.kind == "decision" or memory.is_open_goal]
    unknown = unknown_to_agent(request, (each.memory for each in relevant.lessons))
    groups = (
        first_servable(request, _MISSED_ITEMS, without_copies(each))
        for each in (unknown, others or standing[:_LISTED_ITEMS])
    )
    lessons, context = hand_over(request, "read_first", *groups)
    return lessons + context
