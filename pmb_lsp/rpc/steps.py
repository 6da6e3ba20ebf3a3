"""The client's side of work that the engine does in steps."""

from collections.abc import Callable
from typing import TypeVar

from pmb_lsp.contract.views import Progress

_Answer = TypeVar("_Answer", bound=Progress)


def until_complete(step: Callable[[_Answer | None], _Answer], show: Callable[[int, int], None]) -> _Answer:
    """Each step is given the answer to the one before it, and the first is given None."""
    answer = step(None)
    while not answer["complete"]:
        show(answer["done"], answer["total"])
        answer = step(answer)
    return answer
