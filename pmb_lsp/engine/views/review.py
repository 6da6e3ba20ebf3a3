"""What deserves a person's look, with the one-step actions that suit it."""

import time
from collections.abc import Iterator

from pmb_lsp.code.anchors.globs import first_match
from pmb_lsp.contract.duplicates import PairView
from pmb_lsp.contract.views import ReviewAction, ReviewEntry
from pmb_lsp.domain.author import is_agent, is_person
from pmb_lsp.domain.memory import CORRECTION, EVENT_KINDS, Memory
from pmb_lsp.domain.text import headline
from pmb_lsp.domain.times import DAY
from pmb_lsp.engine.checkout.request import PATIENTLY, Located, Request
from pmb_lsp.engine.duplicates import checker
from pmb_lsp.engine.duplicates.pairs import unseen_merges, waiting_pairs
from pmb_lsp.engine.views.lists import evidence_of, list_entry
from pmb_lsp.evidence.descriptions import (
    FOLLOW_STATUSES,
    OBSERVED,
    observed_difference,
    trial_result,
    trial_standing,
)
from pmb_lsp.evidence.record import Evidence
from pmb_lsp.store.proposals import Proposal

_NEW_FOR_DAYS = 7
_PROPOSAL_LENGTH = 1_000
_OTHER_LENGTH = 200
_PAIRS = 100  # `duplicates` has the rest
_ACTIONS = {
    "confirm": ReviewAction(label="Still true", command="pmb.confirm", argument={}),
    "reword": ReviewAction(label="Reword", command="pmb.edit", argument={}, asks="text"),
    "rule": ReviewAction(label="Give it a checkable rule", command="pmb.edit", argument={}, asks="rule"),
    "try": ReviewAction(label="Start a trial", command="pmb.trial", argument={"on": True}),
    "stop": ReviewAction(label="Stop its trial", command="pmb.trial", argument={"on": False}),
    "pin": ReviewAction(label="Pin", command="pmb.pin", argument={"pinned": True}),
    "accept": ReviewAction(label="Accept the proposal", command="pmb.accept", argument={}),
    "decline": ReviewAction(label="Keep it as it is", command="pmb.confirm", argument={}),
    "forget": ReviewAction(label="Forget", command="pmb.forget", argument={}),
}
# The most pressing first, each with its actions.
_CONCERNS = {
    "hurts": ("reword", "stop", "forget"),
    "fewer passes": ("try", "reword", "forget"),
    "proposed": ("accept", "decline"),
    "revived": (),  # a pair brings its own
    "conflict": (),
    "DEAD": ("reword", "rule", "forget"),
    "stale": ("confirm", "reword", "forget"),
    "duplicate": (),
    "USEFUL": ("pin", "confirm"),
    "merged": ("confirm",),
    "new": ("confirm", "reword", "forget"),
}


def review(request: Request) -> list[ReviewEntry]:
    checker.catch_up(request.engine)
    with request.engine.locked():
        live = request.engine.catalog.select()
    return review_of(request, live)


def review_of(request: Request, live: list[Memory]) -> list[ReviewEntry]:
    """Of these, and of any other that has a proposal or is in one of the most pressing pairs."""
    merges = unseen_merges(request.engine, time.time() - _NEW_FOR_DAYS * DAY, _PAIRS)
    pairs = {p["memory"]["id"]: p for p in [*merges, *reversed(waiting_pairs(request.engine, 0, _PAIRS))]}
    with request.engine.locked():
        catalog, waiting = request.engine.catalog, request.engine.records.proposals.all()
        proposed = {
            m.id: m
            for key, each in waiting.items()
            if (m := catalog.find(key)) and m.revision == each.revision
        }
        paired = {m.id: m for key in pairs if (m := catalog.find(key)) and m.state == "live"}
    memories = list(({memory.id: memory for memory in live} | proposed | paired).values())
    entries: list[tuple[int, ReviewEntry]] = []
    for each in request.locate(memories, drop=["elsewhere"], patience=PATIENTLY):
        asked = {"proposed": _proposed(waiting[each.memory.id])} if each.memory.id in proposed else {}
        concerns = asked | dict(_concerns(request, each)) or novelty(each.memory)
        if pair := pairs.get(each.memory.id):
            concerns = {pair["kind"]: _paired(pair)} | concerns
        if concerns:
            names = dict.fromkeys(name for concern in concerns for name in _CONCERNS[concern])
            listed = list_entry(request, each)
            applies = {
                "try": listed["trial"] == "offered",
                "stop": listed["trial"] in ("running", "paused"),
            }
            actions = [_action(name, each.memory, waiting) for name in names if applies.get(name, True)]
            if pair:
                commands = [(action["command"], action["argument"]) for action in pair["actions"]]
                actions = pair["actions"] + [
                    a for a in actions if (a["command"], a["argument"]) not in commands
                ]
            entry: ReviewEntry = {
                **listed,
                "reasons": [*concerns.values()],
                "actions": actions,
            }
            entries.append((min(map([*_CONCERNS].index, concerns)), entry))
    return [entry for _, entry in sorted(entries, key=lambda ranked: ranked[0])]


def novelty(memory: Memory) -> dict[str, str]:
    if memory.revised_at < time.time() - _NEW_FOR_DAYS * DAY or memory.kind in EVENT_KINDS:
        return {}
    if memory.details.get("source") == CORRECTION and memory.is_as_recorded:
        return {"new": "new, kept from a correction"}
    after_web = ", after it read from the web" if memory.details.get("after_web") else ""
    is_untouched = is_agent(memory.author) and not _has_been_seen_to(memory)
    return {"new": f"new from {memory.author}{after_web}"} if is_untouched else {}


def _concerns(request: Request, located: Located) -> Iterator[tuple[str, str]]:
    memory = located.memory
    if evidence := evidence_of(request, located):
        yield from _evidence_concerns(request, memory, evidence)
    glob = memory.anchor if memory.scope == "project" and not memory.is_placed else None
    if located.stale:
        yield "stale", f"stale: {located.stale}"
    elif glob and not first_match(request.caller.checkout, glob.path):
        yield "stale", "stale: its glob matches no file"


def _evidence_concerns(request: Request, lesson: Memory, evidence: Evidence) -> Iterator[tuple[str, str]]:
    if evidence.current.trial_verdict == "hurts":
        yield "hurts", f"{trial_standing(evidence)}: {trial_result(evidence.current, evidence.lifetime)}"
    elif evidence.is_harmful:
        yield "fewer passes", f"{OBSERVED['harmful']}: {observed_difference(evidence)}"
    if evidence.follow_status == "UNVERIFIED":
        return
    with request.engine.locked():
        last_marked = request.engine.records.surfacings.last_marked(lesson.id)
    if _has_been_seen_to(lesson) and lesson.revised_at > last_marked:
        return  # a person has dealt with it since
    marked, status = evidence.current.follow_through, FOLLOW_STATUSES[evidence.follow_status]
    if evidence.follow_status == "DEAD":
        yield "DEAD", f"{status}: {marked.n - marked.passed} of {marked.n} times, yet it may be needed"
    elif not (lesson.pinned or evidence.is_harmful or (evidence.trial and evidence.trial.is_open)):
        yield "USEFUL", f"{status}: {marked.passed} of {marked.n} times. Pin it?"


def _has_been_seen_to(memory: Memory) -> bool:
    return is_person(memory.revised_by) and memory.action != "undo"


def _proposed(proposal: Proposal) -> str:
    change = "to forget it" if proposal.text is None else f'"{headline(proposal.text, _PROPOSAL_LENGTH)}"'
    return f"{proposal.author} proposes {change}, because: {headline(proposal.why, _PROPOSAL_LENGTH)}"


def _paired(pair: PairView) -> str:
    other = f'{pair["other"]["id"]}, "{headline(pair["other"]["content"], _OTHER_LENGTH)}"'
    if pair["kind"] == "revived":
        return f"brought back? {pair['why']}: {other}"
    if pair["kind"] == "merged":
        return f"merged into it: {other}: {pair['why']}"
    what = "possible conflict with" if pair["kind"] == "conflict" else "near-duplicate of"
    return f"{what} {other}: {pair['why']}"


def _action(name: str, memory: Memory, proposals: dict[str, Proposal]) -> ReviewAction:
    seen: dict[str, object] = {"id": memory.id, "revision": memory.revision}
    if name == "accept":
        seen["proposal"] = proposals[memory.id].stamp
    return {**_ACTIONS[name], "argument": seen | _ACTIONS[name]["argument"]}
