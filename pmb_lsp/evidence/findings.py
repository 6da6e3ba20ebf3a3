"""What one conversation adds to the evidence. These rules are fixed before any result is seen."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from pmb_lsp.domain.author import is_agent
from pmb_lsp.domain.evidence import (
    ALL_MEMORY,
    EDITED,
    LOADED,
    MARKED,
    Chance,
    Conversation,
    Draw,
    Finding,
    Surfacing,
    Turn,
    deciding_mark,
)

_STOPPED = ("refused", "sent_back")


def findings_of(conversation: Conversation) -> list[Finding]:
    judged = [turn for turn in conversation.turns if turn.result != "unknown"]
    by_agents = [turn for turn in judged if is_agent(turn.actor)]
    shown = [each for each in conversation.surfacings if each.channel not in (MARKED, EDITED)]
    edited = [each for each in conversation.surfacings if each.channel == EDITED]
    # What an agent loads is in all its turns, so no comparison of turns can say anything about it.
    handed = [each for each in shown if each.channel != LOADED]
    baseline = (turn for turn in by_agents if not any(each.is_present_in(turn) for each in handed))
    first_without = next(baseline, None)
    return [
        *(_outcome(ALL_MEMORY, 0, "turn", turn) for turn in by_agents),
        *([_outcome(ALL_MEMORY, 0, "baseline", first_without)] if first_without else []),
        *(_count(each.memory_id, each.wording, "shown", each.at) for each in shown),
        *(_count(each.memory_id, each.wording, "caught", each.at) for each in conversation.catches),
        *_follow_through(conversation.surfacings),
        *_observations(handed, by_agents),
        *(_outcome(each.memory_id, each.wording, "edited", turn) for each in edited for turn in judged),
        *_recurrence(conversation.chances),
        *(each for draw in conversation.draws for each in _trial_outcome(conversation, draw)),
    ]


def _recurrence(chances: Iterable[Chance]) -> Iterator[Finding]:
    by_rule = defaultdict(list)
    for each in sorted(chances, key=lambda each: each.at):
        by_rule[each.memory_id, each.rule].append(each)
    for own in by_rule.values():
        occasions = [*_without_retries(own)]
        yield from _each_chance(occasions)
        told = [each for each in occasions if each.told]
        # For each of these, a conversation is one finding: whether it kept the rule at every such chance.
        groups = {
            "kept_throughout": occasions,
            "kept_once_told": told,
            "unstopped_once_told": [each for each in told if each.outcome != "broken"],
        }
        for measure, group in groups.items():
            for same_words in ([*part] for _, part in groupby(group, lambda each: each.wording)):
                worst = next((each for each in same_words if each.outcome != "kept"), same_words[0])
                yield _of_chance(measure, worst)


def _without_retries(chances: Iterable[Chance]) -> Iterator[Chance]:
    """A breach that was stopped and the agent's further tries at it, in that turn, are one chance."""
    stopped: Chance | None = None
    for each in chances:
        if stopped and each.turn_id != stopped.turn_id:
            yield stopped
            stopped = None
        if each.outcome in _STOPPED:
            stopped = stopped or each
            continue
        if stopped:
            each = stopped if each.outcome == "kept" else stopped._replace(outcome="broken")
        yield each
        stopped = None
    if stopped:
        yield stopped


def _each_chance(chances: Sequence[Chance]) -> Iterator[Finding]:
    was_broken_untold = False
    for number, each in enumerate(chances):
        measures = ["chance"]
        if each.told is not None:
            # A breach brings the lesson, so what follows is no fair sample of being told.
            measures.append("untold" if not each.told else "reminded" if was_broken_untold else "told")
        measures += [f"first_{measure}" for measure in measures if number == 0]
        measures += ["stopped"] if each.outcome in _STOPPED else []
        yield from (_of_chance(measure, each) for measure in measures)
        was_broken_untold |= each.outcome != "kept" and not each.told


def _of_chance(measure: str, chance: Chance) -> Finding:
    is_kept = chance.outcome == "kept"
    return Finding(chance.memory_id, chance.wording, measure, True, is_kept, chance.at, chance.rule)


def _follow_through(surfacings: Iterable[Surfacing]) -> Iterator[Finding]:
    for each in surfacings:
        if (mark := deciding_mark(each.marks)) and mark.status == "not_applicable":
            yield _count(each.memory_id, each.wording, "not_applicable", each.at)
        elif mark:
            measure = "marked_unseen" if each.channel == MARKED else f"by_{mark.source}"
            yield Finding(each.memory_id, each.wording, measure, True, mark.status == "followed", each.at)


def _observations(shown: Iterable[Surfacing], judged: Sequence[Turn]) -> Iterator[Finding]:
    """Turns of one conversation are not independent, so only the first with the lesson present counts."""
    by_lesson = defaultdict(list)
    for each in shown:
        by_lesson[each.memory_id, each.wording].append(each)
    for lesson, showings in by_lesson.items():
        turn = next((turn for turn in judged if any(each.is_present_in(turn) for each in showings)), None)
        if turn is None:
            continue
        yield _outcome(*lesson, "with", turn)
        marks = [mark for each in showings if each.is_present_in(turn) for mark in each.marks]
        mark = deciding_mark([mark for mark in marks if (mark.turn_id or 0) <= turn.id])
        if mark and mark.status != "not_applicable":
            yield _outcome(*lesson, mark.status, turn)


def _trial_outcome(conversation: Conversation, draw: Draw) -> Iterator[Finding]:
    """It counts even without a chance or a check, since a lesson can change whether there is one."""
    arm = "withheld" if draw.withheld else "given"
    if draw.rule:
        is_broken = any(_counts_against(draw, each) for each in conversation.chances)
        is_final = is_broken or draw.closed_at is not None
        yield Finding(draw.subject, draw.wording, f"kept_{arm}", is_final, not is_broken, draw.at, draw.rule)
        return
    turns = (turn for turn in conversation.turns if turn.id == draw.turn_id or turn.started_at >= draw.at)
    if (turn := next(turns, None)) and turn.ended_at is not None:
        yield _outcome(draw.subject, draw.wording, arm, turn)


def _counts_against(draw: Draw, chance: Chance) -> bool:
    """What an audit finds does not, since it would change outcomes that are already final."""
    is_breach = (chance.memory_id, chance.rule) == (draw.subject, draw.rule) and chance.outcome != "kept"
    return is_breach and chance.turn_id is not None and draw.at < chance.at <= (draw.closed_at or math.inf)


def _outcome(subject: str, wording: int, measure: str, turn: Turn) -> Finding:
    return Finding(
        subject, wording, measure, turn.ended_at is not None, turn.result == "pass", turn.started_at
    )


def _count(subject: str, wording: int, measure: str, at: float) -> Finding:
    return Finding(subject, wording, measure, True, True, at)
