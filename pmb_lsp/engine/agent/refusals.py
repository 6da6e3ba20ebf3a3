"""Refuses a tool call, or sends a finished turn back, where it would break a rule that a person enforces."""

import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from pmb_lsp.agents.events import Event, Injection, TextEdit
from pmb_lsp.code.change import Change
from pmb_lsp.code.files import saved_source
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.domain.evidence import ChanceOutcome, Turn
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.rule import has_files, rule_text
from pmb_lsp.engine.agent import moves
from pmb_lsp.engine.agent.rule_checks import TurnEnd, deed_of, paths_of
from pmb_lsp.engine.checkout.request import Located, Request
from pmb_lsp.engine.checkout.rule_scope import kept_files_of, lines_by_text_alone
from pmb_lsp.engine.evidence.chances import Deed, Fault, is_about_lines, record_chances, watches_of
from pmb_lsp.engine.notes import Offer, notes_for, own_note
from pmb_lsp.outcomes.journal import listed
from pmb_lsp.rules.lines import breaches_in
from pmb_lsp.store.conversations import ToldMemory

_MAX_REFUSALS = 2  # for one lesson in one turn, unless the agent has another way to go
_MAX_LESSONS = 5  # in one reason
_CHANNEL = "refusal"
_OPENINGS = {
    "refused": "This call was refused, and did not run",
    "sent_back": "Your turn is not finished",
}


def refuse_attempt(request: Request, event: Event, counted: set[str]) -> Injection | None:
    """`counted` has the lessons that refused this very call at another hook, and gains those that now do."""
    engine, conversation = request.engine, event["conversation"]
    with engine.locked():
        if not engine.enforcements.versions:
            return None
    request, event = moves.follow(request, event)
    lessons = _enforced(request)
    faults = [*_faults_of(request, conversation, lessons, deed_of(request, event))]
    faults += _faults_in(request, lessons, _intended_changes(request, event, lessons))
    if not faults:
        return None
    if again := [each for each in faults if each.lesson.id in counted]:
        return {"id": 0, "text": "", "refusal": _reason(_one_for_each_lesson(again), "refused")}
    turn = _turn_of(request, event)
    with engine.locked():
        earlier = engine.records.chances.in_turn(conversation, turn.id)
    times = Counter(each.memory_id for each in earlier if each.outcome == "refused")
    due = [each for each in faults if times[each.lesson.id] < _MAX_REFUSALS or _has_another_way(each.lesson)]
    if refusal := _refuse(request, event, turn, due, "refused") if due else None:
        counted.update(each.lesson.id for each in due)
    return refusal


def send_back(request: Request, event: Event, turn: Turn, ends: Sequence[TurnEnd]) -> Injection | None:
    """Once in a turn, and never after another hook has done so."""
    if not event.get("can_send_back") or event.get("sent_back") or not (lessons := _enforced(request)):
        return None
    with request.engine.locked():
        earlier = request.engine.records.chances.in_turn(turn.conversation, turn.id)
    if any(each.outcome == "sent_back" for each in earlier):
        return None
    faults: list[Fault] = []
    for end in ends:
        faults += _faults_of(end.request, turn.conversation, lessons, end.tell)
        # A line that a command wrote could not be refused beforehand.
        faults += _faults_in(end.request, lessons, end.changes()) if any(map(is_about_lines, lessons)) else []
    return _refuse(request, event, turn, faults, "sent_back") if faults else None


def _enforced(request: Request) -> list[Memory]:
    with request.engine.locked():
        return request.engine.enforcements.lessons(request.catalog)


def _has_another_way(lesson: Memory) -> bool:
    return not has_files(lesson.details["rule"])


def _faults_of(request: Request, conversation: str, lessons: Sequence[Memory], deed: Deed) -> Iterator[Fault]:
    for lesson, watch in watches_of(request, conversation, lessons):
        yield from [Fault(lesson, each.fault) for each in deed(watch) if each.fault][:1]


def _faults_in(request: Request, lessons: Sequence[Memory], changes: Sequence[Change]) -> Iterator[Fault]:
    for lesson in filter(is_about_lines, lessons):
        if breaches := breaches_in(lesson, changes, partial(lines_by_text_alone, request, lesson)):
            rule, places = lesson.details["rule"], listed([each.place for each in breaches])
            forbidden = rule.get("never_write") or rule_text(rule)
            yield Fault(lesson, f"`{forbidden}` must not be written, and it matches at {places}")


def _intended_changes(request: Request, event: Event, lessons: Sequence[Memory]) -> list[Change]:
    """Of the files that a rule about lines covers."""
    covering = kept_files_of(request, filter(is_about_lines, lessons))
    by_path: dict[str, list[TextEdit]] = {}
    for edit in event.get("edits", []) if covering else ():
        for path in paths_of(request, {**event, "paths": [edit["path"]]}):
            by_path.setdefault(path, []).append(edit)
    covered = (path for path in by_path if any(covers(path) for covers in covering))
    return [
        _applied(saved_source(request.checkout, path) or Source(path, ""), by_path[path]) for path in covered
    ]


def _applied(saved: Source, edits: Sequence[TextEdit]) -> Change:
    """Agents' tools forgive small differences, so a text that is not found is taken to be at the end."""
    before = after = saved.text
    for edit in edits:
        old, new = (text.replace("\r\n", "\n") for text in (edit.get("old", after), edit["new"]))
        start = max(0, after.find(edit.get("below", "")))
        if after.find(old, start) >= 0 and (old or not after):
            after = after[:start] + after[start:].replace(old, new, -1 if edit.get("everywhere") else 1)
        else:
            before, after = f"{before}\n{old}", f"{after}\n{new}"
    return Change(Source(saved.path, before), Source(saved.path, after))


def _turn_of(request: Request, event: Event) -> Turn:
    """It is begun here if its prompt was never heard of."""
    turns, conversation = request.engine.records.turns, event["conversation"]

    def begin() -> int:
        turn_id = turns.begin(conversation, request.author, request.root, event["at"], event.get("turn"))
        turns.doubt(turn_id, "no_prompt")
        return turn_id

    with request.engine.locked():
        found = turns.find(conversation, event.get("turn"), event["at"])
        return found or turns.get(request.engine.commit(None, begin, durable=False))


def _refuse(
    request: Request, event: Event, turn: Turn, faults: Sequence[Fault], outcome: ChanceOutcome
) -> Injection | None:
    if time.time() > event.get("answer_by", math.inf):  # the hook has given up, and the agent goes on
        return None
    records, subagent = request.engine.records, event.get("subagent", "")
    given = _one_for_each_lesson(faults)
    reason = _reason(given, outcome)

    def write() -> int:
        record_chances(request, turn, event["at"], [(each.lesson, outcome) for each in given])
        told = []
        for lesson, what in given:
            why = f"its enforced rule stopped the agent: {what}"
            shown = records.surfacings.add(lesson, _CHANNEL, turn.conversation, turn.id, lasting=not subagent)
            records.calls.add(lesson.id, turn.conversation, turn.id, "broken", why, None)
            told.append(ToldMemory(id=lesson.id, why=why, surface_id=shown))
        if outcome == "sent_back":
            records.turns.resume(turn.id)
        return records.injections.add(
            turn.conversation, request.author, _CHANNEL, reason, told, subagent=subagent
        )

    return {"id": request.engine.commit(None, write, durable=False), "text": "", "refusal": reason}


def _one_for_each_lesson(faults: Sequence[Fault]) -> list[Fault]:
    return [*{each.lesson.id: each for each in faults}.values()][:_MAX_LESSONS]


def _reason(faults: Sequence[Fault], outcome: ChanceOutcome) -> str:
    opening = own_note(f"{_OPENINGS[outcome]}: {'; '.join(each.what for each in faults)}.")
    offers = [Offer(Located(lesson), what, "enforced by the user") for lesson, what in faults]
    return "\n".join([opening, *notes_for(offers, {})])
