"""Finds the hooked conversation that a tool call comes from, so that one turn is not taken for two."""

import time
from dataclasses import replace

from pmb_lsp.agents.shells import could_be_same_agent
from pmb_lsp.engine.checkout.request import Request

# A call can wait for the person's approval.
_ANNOUNCEMENT_SECONDS = 120


class ConversationFinder:
    """One connection's."""

    def __init__(self) -> None:
        self._announced_by: str | None = None

    def resolve(self, request: Request) -> Request:
        engine, records, now = request.engine, request.engine.records, time.time()
        with engine.locked():
            hooked = [
                turn
                for turn in records.turns.open_at(request.root, now)
                if could_be_same_agent(turn.actor, request.author)
                and records.conversations.has(turn.conversation, "hooked")
            ]
            contexts = {turn.conversation: engine.workbench.context(turn.conversation) for turn in hooked}
            recently = now - _ANNOUNCEMENT_SECONDS
            calling = [each for each in contexts if (contexts[each].calling_since or 0) > recently]
            if request.conversation and len(calling) == 1:
                [self._announced_by] = calling
                contexts[self._announced_by].calling_since = None
        if self._announced_by in contexts:
            return replace(request, conversation=self._announced_by)
        namesakes = [turn for turn in hooked if turn.actor == request.author]
        if len(namesakes) == 1:
            return replace(request, conversation=namesakes[0].conversation)
        return replace(request, rival_turns=tuple(turn.id for turn in namesakes))
