"""What deserves a person's look, with the one-step actions that suit it."""

import math
from collections.abc import Callable, Iterator
from functools import partial

from pmb_lsp.code.anchors.globs import matches_a_file
from pmb_lsp.contract.duplicates import PairView
from pmb_lsp.contract.views import ReviewEntry
from pmb_lsp.domain.author import is_agent, is_person
from pmb_lsp.domain.memory import CORRECTION, Memory
from pmb_lsp.domain.text import count, headline
from pmb_lsp.engine.branches.upkeep import follow_branches
from pmb_lsp.engine.branches.work import abandoned_work, why_abandoned
from pmb_lsp.engine.checkout.request import PATIENTLY, Located, Request
from pmb_lsp.engine.duplicates import checker
from pmb_lsp.engine.duplicates.pairs import unseen_merges, waiting_pairs
from pmb_lsp.engine.rules_files.loads import loaded_at_root
from pmb_lsp.engine.standing import standing_lessons
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.engine.state.novelty import may_be_new, new_since, writer_of
from pmb_lsp.engine.team.files import fault_in_file
from pmb_lsp.engine.team.settings import waiting_settings
from pmb_lsp.engine.team.unseen import unseen_changes
from pmb_lsp.engine.views.actions import anchor_offer
from pmb_lsp.engine.views.dead_rules import DeadRules
from pmb_lsp.engine.views.enforced_versions import outdated_enforcements
from pmb_lsp.engine.views.lists import evidence_of
from pmb_lsp.engine.views.remarks import first_words, repetition
from pmb_lsp.engine.views.review_actions import CONCERNS, review_entry
from pmb_lsp.engine.views.rule_offers import rule_offers
from pmb_lsp.engine.views.shared_changes import describe_change
from pmb_lsp.evidence.descriptions import (
    FOLLOW_STATUSES,
    OBSERVED,
    observed_difference,
    trial_result,
    trial_standing,
)
from pmb_lsp.evidence.record import Evidence
from pmb_lsp.store.proposals import Proposal

_PROPOSAL_LENGTH = 1_000
_OTHER_LENGTH = 200
_CROWDED_OUT = 5
_ALL = slice(None)
_PAIRS = 100  # `duplicates` has the rest
# The revisions by which a person deals with a lesson's follow-through.
_SETTLING = ("confirm", "edit")


def review(request: Request) -> list[ReviewEntry]:
    checker.catch_up(request.engine)
    follow_branches(request, PATIENTLY)
    return review_of(request, request.memories())


def review_of(request: Request, live: list[Memory], page: slice = _ALL) -> list[ReviewEntry]:
    """Of these, and of any other that has a proposal, has lost its branch or is in a pressing pair."""
    engine, dead_rules = request.engine, DeadRules(request)
    merges = unseen_merges(engine, new_since(), _PAIRS)
    pairs = {p["memory"]["id"]: p for p in [*merges, *reversed(waiting_pairs(request, 0, _PAIRS))]}
    with engine.locked():
        find, waiting = request.catalog.find, engine.records.proposals.all()
        known = filter(None, map(find, waiting))
        proposed = {
            each.id: each for each in known if waiting[each.id].is_waiting(each, engine.history(each))
        }
        paired = {each.id: each for each in map(find, pairs) if each and each.state == "live"}
    offers = rule_offers(request)
    ruled = {key: each.lesson for key, each in offers.items()}
    abandoned = {each.id: each for each in abandoned_work(request)}
    news = {each.lesson.id: each for each in unseen_changes(request)}
    extra = abandoned | proposed | ruled | paired | {key: each.lesson for key, each in news.items()}
    outdated = {lesson.id: (lesson, reason) for lesson, reason in outdated_enforcements(request)}
    extra |= {key: lesson for key, (lesson, _) in outdated.items()}
    memories, crowded_out = [*({each.id: each for each in live} | extra).values()], _crowded_out(request)
    entries: list[tuple[tuple[int, int], Callable[[], ReviewEntry]]] = []  # only the page's are made
    for each in engine.priority.between_hooks(request.locate(memories, patience=PATIENTLY)):
        memory, pair = each.memory, None
        concerns = {"enforced version": outdated[memory.id][1]} if memory.id in outdated else {}
        if memory.id in news:
            concern = "changed file" if memory.state == "live" else "removed file"
            concerns[concern] = describe_change(request, news[memory.id])
        # Whatever else is amiss matters only if it is kept, and once its code is here.
        if memory.id in abandoned:
            concerns["abandoned"] = why_abandoned(request, memory)
        elif each.state != "elsewhere" and "removed file" not in concerns:
            concerns |= {"proposed": _proposed(waiting[memory.id])} if memory.id in proposed else {}
            concerns |= dict(dead_rules.concerns(memory))
            concerns |= {"crowded_out": crowded_out[memory.id]} if memory.id in crowded_out else {}
            concerns |= repetition(request, memory)
            concerns = concerns | dict(_concerns(request, each)) or novelty(engine, memory)
            if "new" in concerns and (words := first_words(request, memory)):
                concerns["new"] += f", since you said {words}"
            if offer := offers.get(memory.id):
                concerns[offer.concern] = offer.reason
            if pair := pairs.get(memory.id):
                concerns = {pair["kind"]: _paired(pair)} | concerns
        if concerns:
            entry = partial(review_entry, request, each, concerns, pair, waiting.get(memory.id))
            broken = offers[memory.id].broken if memory.id in offers else 0
            entries.append(((min(map([*CONCERNS].index, concerns)), -broken), entry))
    entries.sort(key=lambda ranked: ranked[0])
    rows: list[ReviewEntry | Callable[[], ReviewEntry]] = [*waiting_settings(request)]
    rows += (entry for _, entry in entries)
    return [each() if callable(each) else each for each in engine.priority.between_hooks(rows[page])]


def novelty(engine: Engine, memory: Memory) -> dict[str, str]:
    if not may_be_new(memory):
        return {}
    last, writer = memory, writer_of(memory)
    if memory.revision > 1:
        with engine.locked():
            revisions = engine.tables[memory.scope].in_effect(memory)
        if not memory.pinned:  # a pin that was taken off again says nothing
            revisions = [each for each in revisions if each.action not in ("pin", "unpin")]
        last = revisions[-1] if revisions else memory
    if last.revised_at < new_since():
        return {}
    if memory.details.get("source") == CORRECTION and last.is_as_recorded:
        return {"new": "new, kept from a correction"}
    after_web = ", after it read from the web" if memory.details.get("after_web") else ""
    is_untouched = is_agent(writer) and not is_person(last.revised_by)
    news = "new from" if writer == memory.author else "reworded by"
    return {"new": f"{news} {writer}{after_web}"} if is_untouched else {}


def _crowded_out(request: Request) -> dict[str, str]:
    """For the first few that do not fit at a start, as the agent that was told last would find it."""
    with request.engine.locked():
        agents = [each.agent.removeprefix("agent:") for each in request.engine.records.injections.newest(1)]
    has = loaded_at_root(request, agents[0]).why_not_told if agents else _is_from_a_rules_file
    lessons = standing_lessons(request, has, math.inf, wanted_only=True).crowded_out
    which = "it does" if len(lessons) == 1 else f"it and {count(len(lessons) - 1, 'other lesson')} do"
    reason = (
        f"not told at a start: {which} not fit in {request.engine.settings.inject_standing_tokens:,} tokens. "
        "Give standing lessons commands or anchors, shorten them, or raise `inject.standing_tokens`"
    )
    return {each.id: reason for each in lessons[:_CROWDED_OUT]}


def _is_from_a_rules_file(memory: Memory) -> bool:
    return "rules_file" in memory.details


def _concerns(request: Request, located: Located) -> Iterator[tuple[str, str]]:
    memory = located.memory
    if evidence := evidence_of(request, located):
        yield from _evidence_concerns(request.engine, memory, evidence)
    glob = memory.anchor if memory.scope == "project" and not memory.is_placed else None
    if fault := fault_in_file(request, memory):
        yield "faulty file", fault
    if located.state == "waiting":
        yield "waiting", f"not told: {located.stale}"
    elif located.stale:
        yield "stale", f"stale: {located.stale}"
    elif glob and not matches_a_file(request.checkout, glob.path):
        yield "stale", "stale: its glob matches no file"
    if offer := anchor_offer(request, located):
        yield "outdated file", offer["message"]


def _evidence_concerns(engine: Engine, lesson: Memory, evidence: Evidence) -> Iterator[tuple[str, str]]:
    if evidence.trial_arms.verdict == "hurts":
        yield "hurts", f"{trial_standing(evidence)}: {trial_result(evidence.trial_arms)}"
    elif evidence.is_harmful:
        yield "fewer passes", f"{OBSERVED['harmful']}: {observed_difference(evidence)}"
    if evidence.follow_status == "UNVERIFIED":
        return
    with engine.locked():
        last_marked = engine.records.surfacings.last_marked(lesson.id)
        revisions = engine.tables[lesson.scope].in_effect(lesson)
    since = (each for each in revisions if each.revised_at > last_marked)
    if any(is_person(each.revised_by) and each.action in _SETTLING for each in since):
        return  # a person has dealt with it since
    marked, status = evidence.current.follow_through, FOLLOW_STATUSES[evidence.follow_status]
    if evidence.follow_status == "DEAD":
        yield "DEAD", f"{status}: {marked.n - marked.passed} of {marked.n} times, yet it may be needed"
    elif not (lesson.pinned or evidence.is_harmful or (evidence.trial and evidence.trial.is_open)):
        yield "USEFUL", f"{status}: {marked.passed} of {marked.n} times. Pin it?"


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
