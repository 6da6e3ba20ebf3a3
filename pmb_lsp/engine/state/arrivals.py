"""Tells an event that a second hook delivers from a new one that looks the same."""

import threading
from collections import deque
from dataclasses import dataclass, field

from pmb_lsp.agents.events import Event

_REMEMBERED = 256
_SECONDS_APART = 60  # an agent may run its hooks one after another, with other tools' in between


@dataclass(slots=True)
class Arrival:
    """One event, however many hooks deliver it."""

    id: str  # that its first delivery had
    likeness: str | None
    at: float
    ids: dict[str, str] = field(default_factory=dict)  # by hook
    refused_for: set[str] = field(default_factory=set)  # the lessons whose refusal of it has been counted
    lock: threading.Lock = field(default_factory=threading.Lock)  # taken before the engine's


class Arrivals:
    def __init__(self) -> None:
        self._recent: deque[Arrival] = deque(maxlen=_REMEMBERED)

    def of(self, event: Event) -> Arrival:
        """Without an id from the agent, an event repeats a like one that its hook has not delivered."""
        known = next((each for each in self._recent if event["id"] in (each.id, *each.ids.values())), None)
        arrival = known or next((each for each in self._recent if _is_repeated_by(each, event)), None)
        if arrival is None:
            self._recent.append(arrival := Arrival(event["id"], event.get("likeness"), event["at"]))
        arrival.ids[event.get("hook", "")] = event["id"]
        return arrival


def _is_repeated_by(arrival: Arrival, event: Event) -> bool:
    return (
        arrival.likeness == event.get("likeness", "")
        and event.get("hook", "") not in arrival.ids
        and abs(event["at"] - arrival.at) < _SECONDS_APART
    )
