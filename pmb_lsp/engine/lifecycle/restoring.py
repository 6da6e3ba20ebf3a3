"""Where work stands, for a conversation that has just begun or lost its earlier turns."""

import time

from pmb_lsp.domain.memory import EVENT_KINDS, GOAL_KINDS
from pmb_lsp.domain.times import DAY
from pmb_lsp.engine.lifecycle.notes import Offer
from pmb_lsp.engine.serving import Serving

_RECENT_DAYS = 14
_ITEMS = 3


class Restoring(Serving):
    def _where_work_stands(self) -> list[Offer]:
        with self.engine.locked():
            live = self.engine.catalog.select([*GOAL_KINDS, *EVENT_KINDS, "decision"])
        recent = [memory for memory in live if memory.occurred_at > time.time() - _RECENT_DAYS * DAY]
        goals = [memory for memory in live if memory.is_open_goal]
        blocked = [goal for goal in goals if goal.details["status"] == "blocked"]
        events = [memory for memory in recent if memory.kind in EVENT_KINDS and memory.scope == "project"]
        groups = {
            "it is an unresolved blocker": (_ITEMS, blocked),
            "it is where work stopped": (1, events),
            "it is an open goal": (_ITEMS, [goal for goal in goals if goal.details["status"] != "blocked"]),
            "it is a recent decision": (_ITEMS, [memory for memory in recent if memory.kind == "decision"]),
        }
        return [
            Offer(each, why, "where work stopped" if memories is events else "")
            for why, (limit, memories) in groups.items()
            for each in self._first(limit, memories)
        ]
