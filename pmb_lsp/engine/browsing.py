"""Reading memories without searching, and without counting them as shown."""

import time

from pmb_lsp.code.anchors.globs import first_match
from pmb_lsp.domain.author import is_agent, is_person
from pmb_lsp.domain.items import require_choice, require_number
from pmb_lsp.domain.memory import EVENT_KINDS, GOAL_KINDS, GOAL_STATUSES, Memory, fact_key, key_identity
from pmb_lsp.domain.times import DAY, parse_moment
from pmb_lsp.earned.wording import explanation
from pmb_lsp.engine.presenting import goal_view, memory_view
from pmb_lsp.engine.service import BRIEFLY, PATIENTLY, Located, Service
from pmb_lsp.rpc.views import (
    GoalView,
    KeyedFactView,
    ListedMemory,
    MemoryDetail,
    ReviewEntry,
    RevisionView,
)

_NEW_FOR_DAYS = 7


class Browsing(Service):
    def memories(self, *, kind: str | None, forgotten: bool) -> list[ListedMemory]:
        self.tracker.settle(BRIEFLY)  # a lesson that was just recorded may be about to find its home
        with self.engine.locked():
            chosen = self.engine.catalog.select(
                [kind] if kind else None, "forgotten" if forgotten else "live"
            )
        return [_listed(each) for each in self._located(chosen, patience=PATIENTLY)]

    def show(self, *, memory_id: str, patient: bool = True) -> MemoryDetail:
        with self.engine.locked():
            memory = self.engine.catalog.get(memory_id)
            evidence = explanation(self.engine.ledger.evidence(memory)) if memory.is_lesson else []
        [located] = self._located([memory], patience=PATIENTLY if patient else 0)
        return {**_listed(located), "evidence": evidence}

    def history(self, *, memory_id: str) -> list[RevisionView]:
        with self.engine.locked():
            memory = self.engine.catalog.get(memory_id)
            revisions = self.engine.tables[memory.scope].history(memory.id)
        return [
            {
                **memory_view(each),
                "action": each.action,
                "reason": each.reason,
                "revised_by": each.revised_by,
                "revised_at": each.revised_at,
            }
            for each in revisions
        ]

    def review(self) -> list[ReviewEntry]:
        """What deserves a person's look: trouble first, then what agents wrote lately."""
        with self.engine.locked():
            live = self.engine.catalog.select()
        troubled: list[ReviewEntry] = []
        new: list[ReviewEntry] = []
        for each in self._located(live, drop=["elsewhere"], patience=PATIENTLY):
            if reasons := self._troubles(each):
                troubled.append({**_listed(each), "reasons": reasons})
            elif _is_new_from_an_agent(each.memory):
                new.append({**_listed(each), "reasons": [f"new from {each.memory.author}"]})
        return troubled + new

    def goals(self, *, status: str | None, limit: int) -> list[GoalView]:
        require_number(limit, "limit", 1, 1_000_000)
        statuses = [require_choice(status, "status", GOAL_STATUSES)] if status else GOAL_STATUSES
        with self.engine.locked():
            goals = self.engine.catalog.select(GOAL_KINDS)
        return [goal_view(goal) for goal in goals if goal.details["status"] in statuses][:limit]

    def keyed_fact_as_of(self, *, subject: str, attribute: str, at: str | float) -> KeyedFactView:
        moment, key = parse_moment(at, "at"), fact_key(subject, attribute)
        identity = key_identity(subject, attribute)
        with self.engine.locked():
            known = [m for table in self.engine.tables.values() for m in table.ever_identical(identity)]
        # The repository's own value comes before a user-wide one, and an untagged before a tagged.
        for owner in sorted({(memory.scope, memory.project) for memory in known}):
            values = [memory for memory in known if (memory.scope, memory.project) == owner]
            past = [value for value in values if value.occurred_at <= moment]
            if past and past[-1].state != "forgotten":
                return {
                    "key": key,
                    "value": past[-1].details["value"],
                    "ulid": past[-1].id,
                    "valid_from": past[-1].occurred_at,
                    "valid_to": values[len(past)].occurred_at if len(values) > len(past) else None,
                }
        return {"key": key, "value": None, "ulid": None, "valid_from": None, "valid_to": None}

    def _troubles(self, located: Located) -> list[str]:
        memory, reasons = located.memory, [f"stale: {located.stale}"] if located.stale else []
        glob = memory.anchor if memory.scope == "project" and not memory.is_placed else None
        if glob and not first_match(self.caller.checkout, glob.path):
            reasons.append("stale: its glob matches no file")
        if memory.is_lesson:
            with self.engine.locked():
                evidence = self.engine.ledger.evidence(memory)
            if evidence.verdict == "harmful":
                reasons.append("harmful: checks pass less often when it is shown")
            if evidence.ignored >= max(2, evidence.followed + 1):
                reasons.append(f"ignored {evidence.ignored} times, more often than followed")
        return reasons


def _listed(located: Located) -> ListedMemory:
    is_elsewhere = located.state == "elsewhere"
    return {
        **memory_view(located.memory),
        "stale": None if is_elsewhere else located.stale,
        "elsewhere": is_elsewhere,
    }


def _is_new_from_an_agent(memory: Memory) -> bool:
    recent = memory.revised_at > time.time() - _NEW_FOR_DAYS * DAY
    untouched = is_agent(memory.author) and not is_person(memory.revised_by)
    return recent and untouched and memory.kind not in EVENT_KINDS
