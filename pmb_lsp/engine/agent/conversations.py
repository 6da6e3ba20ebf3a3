"""Finds the hooked conversation that a tool call comes from, and the checkout that its agent is in now."""

import time
from dataclasses import replace

from pmb_lsp.agents.shells import could_be_same_agent
from pmb_lsp.domain.evidence import Turn
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.state.workbench import Announcement

# A call can wait for the person's approval.
_ANNOUNCEMENT_SECONDS = 120


class ConversationFinder:
    """One connection's. An agent's MCP server stays in the checkout where the agent began."""

    def __init__(self) -> None:
        self._announced_by: str | None = None

    def resolve(self, request: Request, call: str | None = None) -> Request:
        """`call` is the agent's own id for the tool call, where it gives one."""
        bench = request.engine.workbench
        with request.engine.locked():
            hooked = _hooked_turns(request)
            announced = _take_announcement(request, hooked, call) if request.conversation else None
            if announced:
                self._announced_by = announced.conversation
                checkout = announced.checkout
                request = replace(request, conversation=announced.conversation)
            else:
                known = [turn for turn in hooked if turn.conversation == self._announced_by]
                turns = known or [turn for turn in hooked if turn.actor == request.author]
                if len(turns) != 1:
                    return replace(request, rival_turns=tuple(turn.id for turn in turns))
                # A command in the agent's shell has no conversation, and is where it says it is.
                place = request.conversation and bench.context(turns[0].conversation).whereabouts
                checkout = place.current if place else request.checkout
                request = replace(request, conversation=turns[0].conversation)
        return request.moved_to(checkout) if checkout.root.is_dir() else request


def _hooked_turns(request: Request) -> list[Turn]:
    """The open turns that the caller could be in."""
    records, bench = request.engine.records, request.engine.workbench
    here = records.turns.open_at(request.root, time.time())

    def has_been_here(turn: Turn) -> bool:
        if not request.conversation:
            return not here and (turn.id, request.checkout.root) in bench.turns
        place = bench.context(turn.conversation).whereabouts
        return place.began_in == request.checkout if place else False

    return [
        turn
        for turn in records.turns.all_open()
        if could_be_same_agent(turn.actor, request.author)
        and records.conversations.has(turn.conversation, "hooked")
        and (turn in here or has_been_here(turn))
    ]


def _take_announcement(request: Request, hooked: list[Turn], call: str | None) -> Announcement | None:
    """Without an id, the last one, if only one of these conversations has announced a call."""
    waiting, recently = request.engine.workbench.announcements, time.time() - _ANNOUNCEMENT_SECONDS
    conversations = {turn.conversation for turn in hooked}
    found = [each for each in waiting if call and each.call == call] or [
        each for each in waiting if each.conversation in conversations and each.at > recently
    ]
    if len({each.conversation for each in found}) != 1:
        return None
    for each in found:
        waiting.remove(each)
    return found[-1]
