"""Whether an agent had a lesson in its context at the moment of a chance."""

from collections.abc import Sequence

from pmb_lsp.domain.evidence import EDITED, MARKED, Surfacing, Turn
from pmb_lsp.domain.memory import Memory
from pmb_lsp.engine.checkout.request import Request


class Knowledge:
    """Use it in the lock. `shown` has all the showings of the turn's conversation."""

    def __init__(self, request: Request, turn: Turn, at: float, shown: Sequence[Surfacing]) -> None:
        self._conversation = turn.conversation
        subagent = request.subagent if request.conversation == turn.conversation else ""
        context = request.engine.workbench.context(turn.conversation, subagent)
        self._loaded = context.loaded
        if subagent:
            self._told = {*context.confirmed().items()}
        else:
            lasting = (each for each in shown if each.at < at and (each.until is None or each.until > at))
            self._told = {
                (each.memory_id, each.wording) for each in lasting if each.channel not in (MARKED, EDITED)
            }

    def has(self, lesson: Memory) -> bool | None:
        """None if it may have had the gist: in other words, or as the lesson came from this conversation."""
        if (lesson.id, lesson.wording) in self._told or (self._loaded and self._loaded.has(lesson)):
            return True
        has_other_words = any(memory_id == lesson.id for memory_id, _ in self._told)
        may_load_other_words = "rules_file" in lesson.details and (lesson.wording > 1 or not self._loaded)
        return (
            None if has_other_words or may_load_other_words or lesson.session == self._conversation else False
        )
