"""Draws a conversation's lot in each running trial, and holds to it."""

import secrets
import time
from collections.abc import Sequence

from pmb_lsp.domain.evidence import ALL_MEMORY, Draw
from pmb_lsp.domain.memory import Memory
from pmb_lsp.evidence.statistics import WITHHOLDING_PROBABILITY
from pmb_lsp.store.records import Records


def withheld_from(
    records: Records, conversation: str, turn_id: int | None, offered: Sequence[Memory]
) -> list[str]:
    """The ids of those that this conversation must not be volunteered. Call it in a transaction."""
    running = {subject for subject, is_running in records.trials.all().items() if is_running}
    if not running:
        return []
    lots = {draw.subject: draw.withheld for draw in records.trials.draws(conversation)}
    seen = {each.memory_id for each in records.surfacings.of(conversation)}

    def is_withheld(subject: str, wording: int, *, may_enrol: bool) -> bool:
        if subject in running and subject not in lots and may_enrol:
            lots[subject] = secrets.SystemRandom().random() < WITHHOLDING_PROBABILITY
            draw = Draw(subject, wording, lots[subject], turn_id, time.time())
            records.trials.add_draw(conversation, draw, WITHHOLDING_PROBABILITY)
        return subject in running and lots.get(subject, False)

    optional = [memory for memory in offered if not memory.pinned]
    # A lesson that the conversation already holds cannot be withheld from it.
    if is_withheld(ALL_MEMORY, 0, may_enrol=any(each.is_lesson and each.id not in seen for each in optional)):
        return [memory.id for memory in optional]
    return [each.id for each in optional if is_withheld(each.id, each.wording, may_enrol=each.id not in seen)]


def on_trial(records: Records, offered: Sequence[Memory]) -> list[str]:
    """What to withhold from a caller whose conversation, and so whose lot, is unknown."""
    trials = records.trials.all()
    return [
        each.id for each in offered if not each.pinned and (trials.get(ALL_MEMORY) or trials.get(each.id))
    ]
