"""The suggested rules of rules files' lessons. Until a person accepts one, it is only counted."""

from collections.abc import Sequence
from itertools import islice, pairwise

from pmb_lsp.domain.author import is_person
from pmb_lsp.domain.memory import Memory
from pmb_lsp.rules.suggestions import suggestion_for, with_suggestion
from pmb_lsp.store.memories import not_undone

DECLINED = "still true, and without the suggested rule"  # the reason of such a `confirm`

_READ_FOR_A_HOOK = 200


class CountedRules:
    """Each lesson is held as it would be with its suggested rule."""

    def __init__(self) -> None:
        self._unread: dict[str, Memory] = {}
        self._read: dict[str, Memory] = {}

    def copy(self) -> "CountedRules":
        twin = CountedRules()
        twin._unread, twin._read = self._unread.copy(), self._read.copy()
        return twin

    def track(self, memory: Memory) -> None:
        self._unread.pop(memory.id, None)
        self._read.pop(memory.id, None)
        if _is_counted(memory):
            self._unread[memory.id] = memory

    def lessons(self) -> list[Memory]:
        """Just after a start or a large import, the watcher may still have some to read."""
        self.read_ahead(_READ_FOR_A_HOOK)
        return [*self._read.values()]

    def read_ahead(self, limit: int) -> bool:
        """Returns whether any are left."""
        for lesson in [*islice(self._unread.values(), limit)]:
            del self._unread[lesson.id]
            if counted := as_counted(lesson):
                self._read[lesson.id] = counted
        return bool(self._unread)


def as_counted(lesson: Memory) -> Memory | None:
    suggestion = suggestion_for(lesson) if _is_counted(lesson) else None
    return suggestion and with_suggestion(lesson, suggestion)


def is_declined(lesson: Memory, history: Sequence[Memory]) -> bool:
    """A person has declined its suggested rule, or taken a rule off it, since it was last reworded."""
    return any(
        after.reason == DECLINED or ("rule" in before.details and "rule" not in after.details)
        for before, after in pairwise(not_undone(history))
        if after.content == lesson.content and is_person(after.revised_by)
    )


def _is_counted(memory: Memory) -> bool:
    """One that was moved out of its file goes on being counted."""
    is_from_a_file = "rules_file" in memory.details or memory.details.get("source") == "rules"
    return memory.state == "live" and is_from_a_file and "rule" not in memory.details
