"""The memories of both scopes as they are now, following the stores' commits."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from pmb_lsp.domain.errors import NotFoundError
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.text import headline
from pmb_lsp.engine.state.counted_rules import CountedRules
from pmb_lsp.triggers.index import TriggerIndex

_ERASED = ("deleted", "moved")


class Catalog:
    def __init__(self) -> None:
        self._memories: dict[str, Memory] = {}
        self.triggers = TriggerIndex()
        self.counted_rules = CountedRules()
        self.branch_changes = 0  # to work on branches
        # Live memories, by what is often asked about them.
        self._shelves: defaultdict[tuple[str, ...], dict[str, Memory]] = defaultdict(dict)

    def copy(self) -> "Catalog":
        twin = Catalog()
        twin._memories, twin.triggers = self._memories.copy(), self.triggers.copy()
        twin.counted_rules = self.counted_rules.copy()
        twin._shelves.update((label, shelf.copy()) for label, shelf in self._shelves.items())
        return twin

    def read_ahead(self, limit: int) -> bool:
        """Infers so many lessons' triggers and rules before a hook asks. True if any are left."""
        are_left = [each.read_ahead(limit) for each in (self.triggers, self.counted_rules)]
        return any(are_left)

    def is_ahead_of(self, memory: Memory) -> bool:
        """A memory that changed its scope is in both files, and the higher revision stands."""
        return memory.id in self._memories and self._memories[memory.id].revision > memory.revision

    def track(self, memory: Memory) -> None:
        if before := self._memories.get(memory.id):
            for label in _labels(before):
                del self._shelves[label][memory.id]
        self._memories[memory.id] = memory
        self.triggers.track(memory)
        self.counted_rules.track(memory)
        self.branch_changes += bool(memory.branch_places)
        for label in _labels(memory):
            self._shelves[label][memory.id] = memory

    def count(self, *scopes: str) -> int:
        return sum(len(self._shelves["scope", scope]) for scope in scopes or ("project", "user"))

    def find(self, memory_id: str) -> Memory | None:
        memory = self._memories.get(memory_id.strip().upper())
        return None if memory is None or memory.state in _ERASED else memory

    def get(self, memory_id: str) -> Memory:
        if memory := self.find(memory_id):
            return memory
        raise NotFoundError(f"unknown id: no memory has the id {headline(memory_id, 40)!r}")

    def deleted(self, memory_id: str) -> Memory | None:
        """The empty memory that a deleted one left."""
        memory = self._memories.get(memory_id.strip().upper())
        return memory if memory and memory.state == "deleted" else None

    def select(self, kinds: Iterable[str] | None = None, state: str = "live") -> list[Memory]:
        """Newest first."""
        wanted = None if kinds is None else set(kinds)
        if wanted is not None and state == "live":
            chosen = [memory for kind in wanted for memory in self._shelf("kind", kind)]
        else:
            chosen = [m for m in self.ever() if m.state == state and (wanted is None or m.kind in wanted)]
        return sorted(chosen, key=lambda memory: (memory.occurred_at, memory.id), reverse=True)

    def ever(self) -> list[Memory]:
        """In any state, unless erased."""
        return [memory for memory in self._memories.values() if memory.state not in _ERASED]

    def anchored_to(self, path: str) -> list[Memory]:
        """Those written on this file, and all that are on a glob."""
        return [*self._shelf("path", path), *self.on_globs()]

    def on_globs(self) -> list[Memory]:
        return self._shelf("glob")

    def placed(self) -> list[Memory]:
        return self._shelf("placed")

    def unanchored_lessons(self) -> list[Memory]:
        return self._shelf("unanchored lesson")

    def ruled(self) -> list[Memory]:
        return self._shelf("ruled")

    def on_branches(self) -> list[Memory]:
        return self._shelf("on a branch")

    def has_work_on_branches(self) -> bool:
        return bool(self._shelves.get(("on a branch",)))

    def _shelf(self, *label: str) -> list[Memory]:
        return list(self._shelves.get(label, {}).values())


def _labels(memory: Memory) -> Iterator[tuple[str, ...]]:
    if memory.state != "live":
        return
    yield "scope", memory.scope
    yield "kind", memory.kind
    if memory.is_waiting:
        return
    if memory.anchor:
        yield ("glob",) if memory.anchor.kind == "glob" else ("path", memory.anchor.path)
    elif memory.is_lesson:
        yield ("unanchored lesson",)
    if memory.branch_places:
        yield ("on a branch",)
    if memory.is_placed:
        yield ("placed",)
    if "rule" in memory.details:
        yield ("ruled",)
