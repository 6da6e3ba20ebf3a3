"""Old activity fades, and may be archived. Nothing else does, and nothing that is pinned."""

import math

import numpy as np

from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.times import DAY
from pmb_lsp.recall.bm25 import Scores

_HALF_LIFE = 30 * DAY
_AMBIENT_PACE = 4  # what was written automatically ages this much faster
_FLOOR = 0.6  # the oldest keeps this share of its score, so that a question about it still finds it


def pace(memory: Memory) -> float:
    if memory.kind != "activity" or memory.pinned:
        return 0
    return _AMBIENT_PACE if memory.details.get("source") == "autowrite" else 1


def freshness(ages: Scores) -> Scores:
    """`ages` are in seconds, already multiplied by each memory's pace."""
    return _FLOOR + (1 - _FLOOR) * np.exp(np.maximum(ages, 0) * (-math.log(2) / _HALF_LIFE))


def is_due_for_archive(memory: Memory, now: float, days: int) -> bool:
    """One that anybody has edited or restored is left alone."""
    return days > 0 and memory.revision == 1 and (now - memory.occurred_at) * pace(memory) > days * DAY
