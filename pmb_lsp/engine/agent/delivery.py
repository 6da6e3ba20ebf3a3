"""Handing memories to an agent. Each lesson handed over is recorded as surfaced."""

import logging
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import filterfalse, islice
from typing import TypedDict

from pmb_lsp.code.anchors.location import State
from pmb_lsp.contract.views import Note
from pmb_lsp.domain.errors import UnavailableError
from pmb_lsp.domain.framing import visible
from pmb_lsp.domain.memory import Memory, project_key
from pmb_lsp.domain.rule import rule_text
from pmb_lsp.domain.text import clip
from pmb_lsp.engine.checkout.request import UNSERVED, Located, Request
from pmb_lsp.engine.evidence.trials import on_trial, withheld_from
from pmb_lsp.engine.rules_files.loads import loaded_by_caller
from pmb_lsp.recall.copies import without_copies

log = logging.getLogger(__name__)

# `recall` gives the whole of a text that is cut here.
_NOTE_LENGTH = 1_000
# A trial withholds only what is volunteered.
_ASKED_FOR = ("recall", "find_lessons", "lessons_at")


class Handed(TypedDict):
    surface_ids: dict[str, int]
    withheld: list[str]  # by a trial


def surface(request: Request, memories: Iterable[Memory], channel: str) -> dict[str, int]:
    """Surface ids by lesson."""
    return _record_showing(request, list(memories), channel)["surface_ids"]


def hand_over(request: Request, channel: str, *groups: Sequence[Located]) -> list[list[Note]]:
    memories = [each.memory for group in groups for each in group]
    tried, handed = request.trial_standings(memories), _record_showing(request, memories, channel)
    return [
        [
            _note(each, handed["surface_ids"].get(each.memory.id), tried.get(each.memory.id))
            for each in group
            if each.memory.id not in handed["withheld"]
        ]
        for group in groups
    ]


def record_surfacings(
    request: Request,
    conversation: str,
    memories: Sequence[Memory],
    channel: str,
    *,
    pending: bool = False,
    subagent: str = "",
) -> Handed:
    """In a transaction."""
    records, rivals = request.engine.records, request.rival_turns
    turn_id = turn.id if (turn := records.turns.open_in(conversation)) else None
    if turn_id:
        records.turns.touch(turn_id)
    if not pending:
        records.conversations.set(conversation, "informed")
    if channel in _ASKED_FOR:
        withheld = []
    elif rivals:
        withheld = on_trial(request.engine, memories)
    else:
        withheld = withheld_from(request.engine, conversation, request.subagent, turn_id, memories)
    lessons = [each for each in memories if each.is_lesson and each.id not in withheld]
    for rival in rivals if lessons else ():
        records.turns.doubt(rival, "unclear_lessons")
    add = partial(records.surfacings.add, pending=pending, lasting=not subagent)
    ids = {each.id: add(each, channel, conversation, turn_id) for each in lessons}
    return Handed(surface_ids=ids, withheld=withheld)


def watch_turn(request: Request, turn_id: int, lessons: Sequence[Memory]) -> None:
    """Begin to note the turn's changes, if one of these could be judged by them."""
    if any(each.anchor or "rule" in each.details or "`" in each.content for each in lessons):
        snapshot = request.work_in(turn_id, time.time()).snapshot
        if any("rule" in each.details for each in lessons):
            snapshot.wait()


def unknown_to_agent(request: Request, memories: Iterable[Memory]) -> Iterator[Memory]:
    """Without those that its rules files give it, or rule out."""
    return filterfalse(loaded_by_caller(request).why_not_told, memories)


def first_servable(
    request: Request, limit: int, memories: Iterable[Memory], drop: Collection[State] = UNSERVED
) -> list[Located]:
    chosen: list[Located] = []
    waiting = filter(request.is_visible, memories)
    while len(chosen) < limit and (batch := list(islice(waiting, limit))):
        # A branch's work is found even where that branch's code is not.
        located = request.locate(batch)
        chosen += [
            each
            for each in located
            if each.state not in drop or (each.memory.branch and each.state == "elsewhere")
        ]
    return chosen[:limit]


def best_lessons(request: Request, ranked: Iterable[Memory]) -> list[Located]:
    """As many as may be volunteered at once."""
    limit = request.engine.settings.prepare_max_lessons
    return first_servable(request, limit, unknown_to_agent(request, without_copies(ranked)))


def in_project(memory: Memory, project: str) -> bool:
    """A `project` tag divides one repository's memory. What has no tag belongs to every part."""
    return not project or memory.project in ("", project_key(project))


def by_standing(memories: Iterable[Memory]) -> list[Memory]:
    return sorted(memories, key=lambda each: (each.scope == "user", not each.pinned, -each.importance))


def _record_showing(request: Request, memories: Sequence[Memory], channel: str) -> Handed:
    """A person who browses has no conversation, and surfaces nothing."""
    engine, conversation, records = request.engine, request.conversation, request.engine.records
    with engine.locked():
        is_of_note = any(memory.is_lesson for memory in memories) or engine.ledger.trials
        if conversation is None or (not is_of_note and records.conversations.has(conversation, "informed")):
            return Handed(surface_ids={}, withheld=[])
        try:
            engine.end_idle_turns()
            write = partial(record_surfacings, request, conversation, memories, channel)
            handed = engine.commit(request.key, write, durable=False)
        except UnavailableError as error:  # the disk is full, say
            if channel not in _ASKED_FOR:
                raise
            log.warning("a search was answered without being recorded: %s", error)
            return Handed(surface_ids={}, withheld=[])
        turn = records.turns.open_in(conversation)
    if turn and handed["surface_ids"]:
        watch_turn(request, turn.id, memories)
    return handed


def _note(located: Located, surface_id: int | None, standing: str | None) -> Note:
    note = _stored_note(located.memory)
    if standing:
        note["standing"] = standing
    if located.stale:
        note["stale"] = located.stale
    if surface_id:
        note["surface_id"] = surface_id
    return note


def _stored_note(memory: Memory) -> Note:
    length = _NOTE_LENGTH + len(memory.details.get("heading", ""))
    length = len(memory.content) if memory.is_told_whole else length
    content = visible(clip(memory.content, length))
    note = Note(ulid=memory.id, content=content, kind=memory.kind, author=memory.author)
    if memory.corrected_by:
        note["corrected_by"] = memory.corrected_by
    if len(memory.content) > length:
        note["truncated"] = True
    if memory.branch_name:
        note["branch"] = memory.branch_name
    if memory.anchor:
        note["anchor"] = str(memory.anchor)
    if memory.anchor and memory.anchor.inferred:
        note["inferred"] = True
    for warning in ("after_web", "from_shared_file"):
        if memory.details.get(warning):
            note[warning] = True
    if "rule" in memory.details:
        note["rule"] = rule_text(memory.details["rule"])
    return note
