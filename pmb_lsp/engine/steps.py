"""Long work as a generator, which each request runs for a moment."""

import time
from collections.abc import Iterator

from pmb_lsp.contract.views import Progress
from pmb_lsp.engine.state.priority import Priority

Steps = Iterator[tuple[int, int]]  # it yields how much is done, and the total

STEP_SECONDS = 0.5


def advance(steps: Steps, priority: Priority) -> Progress:
    deadline, done, total = time.monotonic() + STEP_SECONDS, 0, 0
    priority.give_way()  # the first step, which reads the source, may be the longest
    for done, total in steps:
        priority.give_way()
        if time.monotonic() > deadline:
            return Progress(complete=False, done=done, total=total)
    return Progress(complete=True, done=done, total=total)
