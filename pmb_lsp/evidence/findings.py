"""What one conversation adds to the evidence. These rules are fixed before any result is seen."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from pmb_lsp.domain.author import is_agent
from pmb_lsp.domain.evidence import (
    ALL_MEMORY,
    EDITED,
    MARKED,
    Conversation,
    Finding,
    Surfacing,
    Turn,
    deciding_mark,
)


def findings_of(conversation: Conversation) -> list[Finding]:
    judged = [turn for turn in conversation.turns if turn.result != "unknown"]
    by_agents = [turn for turn in judged if is_agent(turn.actor)]
    shown = [each for each in conversation.surfacings if each.channel not in (MARKED, EDITED)]
    edited = [each for each in conversation.surfacings if each.channel == EDITED]
    baseline = (turn for turn in by_agents if not any(each.is_present_in(turn) for each in shown))
    first_without = next(baseline, None)
    return [
        *(_outcome(ALL_MEMORY, 0, "turn", turn) for turn in by_agents),
        *([_outcome(ALL_MEMORY, 0, "baseline", first_without)] if first_without else []),
        *(_count(each.memory_id, each.wording, "shown", each.at) for each in shown),
        *(_count(each.memory_id, each.wording, "caught", each.at) for each in conversation.catches),
        *_follow_through(conversation.surfacings),
        *_observations(shown, by_agents),
        *(_outcome(each.memory_id, each.wording, "edited", turn) for each in edited for turn in judged),
        *_trial_outcomes(conversation),
    ]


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


def _trial_outcomes(conversation: Conversation) -> Iterator[Finding]:
    """The turn of the assignment counts even without checks, since a lesson can change whether they run."""
    for draw in conversation.draws:
        turns = (turn for turn in conversation.turns if turn.id == draw.turn_id or turn.started_at >= draw.at)
        if (turn := next(turns, None)) and turn.ended_at is not None:
            yield _outcome(draw.subject, draw.wording, "withheld" if draw.withheld else "given", turn)


def _outcome(subject: str, wording: int, measure: str, turn: Turn) -> Finding:
    return Finding(
        subject, wording, measure, turn.ended_at is not None, turn.result == "pass", turn.started_at
    )


def _count(subject: str, wording: int, measure: str, at: float) -> Finding:
    return Finding(subject, wording, measure, True, True, at)
