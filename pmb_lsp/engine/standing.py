"""Chooses the standing lessons: those that an agent is given at a start, before anything calls for them."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum
from itertools import pairwise
from pathlib import PurePath
from typing import NamedTuple

from pmb_lsp.domain.author import is_agent, is_me, is_person
from pmb_lsp.domain.framing import FRAME_BYTES
from pmb_lsp.domain.memory import ANNOTATE, LESSON_KINDS, Memory
from pmb_lsp.domain.text import count
from pmb_lsp.domain.times import DAY
from pmb_lsp.engine.checkout.request import UNSERVED, Request
from pmb_lsp.engine.notes import BYTES_PER_TOKEN, Fitting, Offer, own_note, size_of
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.exchange.rules_files.grammar import restricts
from pmb_lsp.store.memories import not_undone
from pmb_lsp.triggers.inference import Inferred

_RECENT_CONVERSATIONS = 20
_IGNORED_DAYS = 30
# A lesson is called for often if that happened in this share of them, and in at least this many.
_OFTEN, _AT_LEAST = 0.6, 3
_NEARLY_ALWAYS = 0.9  # for a lesson that its files bring anyway
# Lessons that nobody wanted at a start are all given if they fit. A sample of them is worth less, and a
# sample of very many is only noise.
_SHARE_OF_A_SAMPLE, _MOST_BUDGETS_TO_SAMPLE = 0.6, 3
_MISFITS = 8  # after this many, the budget is full
_LINE_OF_THE_REST = 100  # bytes, for saying how many did not fit


class Claim(IntEnum):
    """Why a lesson is a standing one, the strongest first."""

    PINNED = 0
    OWN = 1
    VOUCHED = 2
    IN_RULES_FILE = 3
    ALWAYS = 4
    IGNORED = 5
    OFTEN = 6
    PROCESS = 7
    GUESSED_PROCESS = 8
    UNPLACED = 9
    OFTEN_BY_FILE = 10  # its files would mostly bring it in time


_WHY = {
    Claim.PINNED: "it is pinned",
    Claim.OWN: "it is a person's own lesson for the whole project",
    Claim.VOUCHED: "a teammate wrote it, or a person confirmed it",
    Claim.IN_RULES_FILE: "it stands in a rules file that this agent has not loaded",
    Claim.ALWAYS: "it is marked `always`",
    Claim.IGNORED: "it was ignored lately",
    Claim.OFTEN: "most conversations call for it",
    Claim.PROCESS: "it concerns every step, or commands, which can come unannounced",
    Claim.GUESSED_PROCESS: "its text suggests that it concerns commands",
    Claim.UNPLACED: "it is on no file, and there was room",
    Claim.OFTEN_BY_FILE: "most conversations call for it",
}


class Standing(NamedTuple):
    given: list[Offer]
    left_out: list[tuple[Memory, Claim]]

    @property
    def crowded_out(self) -> list[Memory]:
        """Those that somebody wants told at every start."""
        return [lesson for lesson, claim in self.left_out if claim <= Claim.ALWAYS]

    @property
    def rest(self) -> list[str]:
        """The line, if any, that tells the agent of those that were left out."""
        more = f"{count(len(self.left_out), 'more lesson')} did not fit. Ask with `find_lessons`."
        return [own_note(more)] if self.left_out and (self.given or self.crowded_out) else []


def standing_lessons(
    request: Request, is_spared: Callable[[Memory], object], room: float, *, wanted_only: bool = False
) -> Standing:
    """`is_spared` tells which lessons are not for this agent, such as those it loads. `room` is in bytes.

    With `wanted_only`, it leaves out the lessons that only agents have dealt with, which may be thousands.
    Their claims are too weak to displace a person's, or to change `crowded_out`.
    """
    settings = request.engine.settings
    if not (settings.inject_standing_tokens and settings.inject_max_tokens):
        return Standing([], [])
    claims = sorted(_claims(request, wanted_only), key=lambda each: each[1:])
    ranked = [(each, claim) for each, claim, _ in claims if request.is_visible(each) and not is_spared(each)]
    budget = min(settings.inject_standing_tokens * BYTES_PER_TOKEN, room)
    shares = _shares(ranked, budget)
    given = Fitting()
    left_out: list[tuple[Memory, Claim]] = []
    misfits, is_short_of_room, budget = 0, False, budget - FRAME_BYTES - _LINE_OF_THE_REST
    for lesson, claim in ranked:
        # What is left over when a person's lesson did not fit goes to nobody else's.
        if misfits == _MISFITS or shares.get(claim) == 0 or (is_short_of_room and claim > Claim.OWN):
            left_out.append((lesson, claim))
            continue
        for located in request.locate([lesson], drop=UNSERVED):
            verdict = request.trial_standings([lesson]).get(lesson.id, "")
            offer = Offer(located, _WHY[claim], verdict=verdict)
            if not given.add(offer, budget * shares.get(claim, 1)):
                left_out.append((lesson, claim))
                misfits += 1
                is_short_of_room |= claim <= Claim.OWN and size_of([offer]) <= budget
    return Standing(given.offers, [each for each in left_out if each[1] != Claim.OFTEN_BY_FILE])


def is_own(lesson: Memory) -> bool:
    """This person wrote its words, and not in a file that anyone who commits can sign."""
    writers = (lesson.author, lesson.corrected_by or "")
    is_anothers = lesson.details.get("from_shared_file") or is_agent(lesson.corrected_by or "")
    return any(map(is_me, writers)) and not is_anothers


def is_vouched_for(lesson: Memory) -> bool:
    """A person wrote it or last changed it, it is pinned, or it stands in a rules file."""
    by = (lesson.author, lesson.corrected_by or "", lesson.revised_by)
    # An agent's change is an annotation only where a person, or a rules file, has the last word.
    is_annotated = (
        lesson.action == ANNOTATE and is_agent(lesson.revised_by) and "rules_file" not in lesson.details
    )
    return lesson.pinned or any(map(is_person, by)) or is_annotated or _is_the_projects_rule(lesson)


def _is_the_projects_rule(lesson: Memory) -> bool:
    """Whoever committed the line. A file outside the repository may hold an agent's own notes."""
    return "rules_file" in lesson.details and not PurePath(lesson.details["rules_file"]).is_absolute()


def _shares(ranked: Sequence[tuple[Memory, Claim]], budget: float) -> dict[Claim, float]:
    """How full the budget may be once the lessons with a weak claim are in."""
    sizes: Counter[Claim] = Counter()
    for lesson, claim in ranked:
        sizes[claim] += len(lesson.content)
    too_many = _MOST_BUDGETS_TO_SAMPLE * budget
    if sizes[Claim.UNPLACED] > too_many:
        guesses = _SHARE_OF_A_SAMPLE if sizes[Claim.GUESSED_PROCESS] <= too_many else 0
        return {Claim.UNPLACED: 0, Claim.GUESSED_PROCESS: guesses}
    return {Claim.UNPLACED: _SHARE_OF_A_SAMPLE} if sizes[Claim.UNPLACED] > budget else {}


def _claims(request: Request, wanted_only: bool) -> Iterator[tuple[Memory, Claim, tuple[float | str, ...]]]:
    """Each lesson that has a claim, with its rank among equal claims. The lock is held only to look up."""
    engine = request.engine
    with engine.locked():
        catalog = request.catalog
        lessons = catalog.wanted_at_a_start() if wanted_only else catalog.select(LESSON_KINDS)
        triggers = [*map(catalog.triggers.inferred, lessons)]
        recent = engine.records.turns.recent_conversations(_RECENT_CONVERSATIONS)
        fired = engine.records.calls.fired_in(recent)
        ignored = engine.records.surfacings.ignored_since(time.time() - _IGNORED_DAYS * DAY)
    for lesson, inferred in zip(lessons, triggers, strict=True):
        waits = lesson.details.get("when_needed") or lesson.details.get("on_request")
        if waits and not (lesson.pinned or lesson.details.get("always")):
            continue
        calls = fired[lesson.id]
        share = calls / len(recent) if calls >= _AT_LEAST else 0
        claim = _persons_claim(engine, lesson)
        if claim is None:
            claim = _other_claim(lesson, inferred, share, is_ignored=(lesson.id, lesson.wording) in ignored)
        if claim is None:
            continue
        is_anchored = lesson.anchor and not lesson.has_annotated_anchor
        comes_by_file = bool(is_anchored or inferred.files) and not _has_commands(lesson, inferred)
        if claim == Claim.UNPLACED:  # what prompts find by themselves needs a place no more than the rest
            calls = 0
        # One import can fill the budget many times over. What was given one by one must not be lost in it.
        is_in_bulk = "rules_file" in lesson.details and "rule" not in lesson.details
        is_mild = is_in_bulk and not restricts(lesson.words)
        order = (is_in_bulk, not lesson.details.get("always"), lesson.scope == "user", comes_by_file, -calls)
        yield lesson, claim, (*order, is_mild, -lesson.importance, lesson.id)  # the oldest first


def _other_claim(lesson: Memory, inferred: Inferred, share: float, *, is_ignored: bool) -> Claim | None:
    """`share` is that of the recent conversations which called for it."""
    if _is_the_projects_rule(lesson) and not lesson.chosen_anchor:
        return Claim.IN_RULES_FILE
    if lesson.pinned or lesson.details.get("always"):
        return Claim.ALWAYS
    if lesson.is_on_code:
        return None
    if is_ignored:
        return Claim.IGNORED
    if lesson.chosen_anchor:
        return Claim.OFTEN_BY_FILE if share >= _NEARLY_ALWAYS else None
    if share >= _OFTEN and (_has_commands(lesson, inferred) or not inferred.files):
        return Claim.OFTEN
    if "commands" in lesson.details or inferred.every_step:
        return Claim.PROCESS
    return Claim.GUESSED_PROCESS if inferred.commands else Claim.UNPLACED


def _has_commands(lesson: Memory, inferred: Inferred) -> bool:
    return "commands" in lesson.details or bool(inferred.commands)


def _persons_claim(engine: Engine, lesson: Memory) -> Claim | None:
    """An agent's pin or `always`, and a shared file's, must not displace a person's own lesson."""
    if lesson.is_as_recorded and not is_person(lesson.author):
        return None
    is_wanted = lesson.pinned or lesson.details.get("always") or not lesson.chosen_anchor
    changes = _my_changes(engine, lesson) if is_wanted and not lesson.is_as_recorded else []
    if is_an_agents := is_agent(lesson.corrected_by or ""):  # it has rewritten the line in a rules file
        changes = [each for each in changes if each[1].wording == lesson.wording]
    actions = {after.action for _, after in changes}
    set_always = any(after.details.get("always") and not old.details.get("always") for old, after in changes)
    if lesson.pinned and (is_own(lesson) or "pin" in actions):
        return Claim.PINNED
    if lesson.chosen_anchor and not lesson.details.get("always"):
        return None
    if is_own(lesson) or "repeat" in actions or (set_always and lesson.details.get("always")):
        return Claim.OWN
    return Claim.VOUCHED if (is_person(lesson.author) and not is_an_agents) or "confirm" in actions else None


def _my_changes(engine: Engine, lesson: Memory) -> list[tuple[Memory, Memory]]:
    """This person's revisions of it, each after the one that it replaced."""
    with engine.locked():
        history = engine.history(lesson)
    return [(before, after) for before, after in pairwise(not_undone(history)) if is_me(after.revised_by)]
