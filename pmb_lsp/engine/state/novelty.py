"""Which memories review may show as new: those that were written lately, and not by a person."""

import time

from pmb_lsp.domain.author import is_agent
from pmb_lsp.domain.memory import CORRECTION, EVENT_KINDS, Memory
from pmb_lsp.domain.times import DAY
from pmb_lsp.engine.state.versions import needs_a_file

_NEW_FOR_DAYS = 7


def new_since() -> float:
    return time.time() - _NEW_FOR_DAYS * DAY


def may_be_new(memory: Memory) -> bool:
    """Its history decides the rest."""
    if memory.state != "live" or memory.kind in EVENT_KINDS or memory.revised_at < new_since():
        return False
    is_unasked = memory.details.get("source") == CORRECTION or is_agent(writer_of(memory))
    return is_unasked and not needs_a_file(memory)


def writer_of(memory: Memory) -> str:
    """An agent can reword a person's lesson by its line in a rules file."""
    return (memory.corrected_by or memory.author) if "rules_file" in memory.details else memory.author
