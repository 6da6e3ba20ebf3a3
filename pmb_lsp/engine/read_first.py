"""Warns an agent that concludes something without having been given memory."""

from collections.abc import Sequence

from pmb_lsp.contract.views import Note
from pmb_lsp.domain.memory import Draft
from pmb_lsp.engine.serving import Serving

WARNING = (
    "You wrote a summary or a decision without reading this project's memory first. It was stored, but check "
    "it against the notes in `missed`, and call `prepare` before your next task."
)
_CONCLUSIONS = ("summary", "decision")
_MISSED_ITEMS = 3


class ReadFirst(Serving):
    def missed(self, drafts: Sequence[Draft]) -> list[Note] | None:
        """None if there is nothing to warn of. Call it before the drafts are stored."""
        conversation, engine = self.caller.conversation, self.engine
        text = "\n".join(draft.content for draft in drafts if draft.kind in _CONCLUSIONS)
        if not text or conversation is None or self.caller.rival_turns:
            return None
        with engine.locked():
            if engine.records.conversations.has(conversation, "informed"):
                return None
            earlier = [memory for memory in engine.catalog.select() if memory.session != conversation]
        if not earlier:
            return None
        relevant = self._relevant_to(text)
        others = [each.memory for each in relevant.others if each.memory.session != conversation]
        standing = [memory for memory in earlier if memory.kind == "decision" or memory.is_open_goal]
        lessons, context = self._hand_over(
            "read_first",
            self._first(_MISSED_ITEMS, self._unknown_to_agent(each.memory for each in relevant.lessons)),
            self._first(_MISSED_ITEMS, others or standing),
        )
        return lessons + context
