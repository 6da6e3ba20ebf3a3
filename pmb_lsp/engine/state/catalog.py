"""The memories of both scopes as they are now, following the stores' commits."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain

from pmb_lsp.domain.author import is_person
from pmb_lsp.domain.errors import NotFoundError
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.text import headline
from pmb_lsp.engine.state.counted_rules import CountedRules
from pmb_lsp.engine.state.novelty import may_be_new
from pmb_lsp.engine.state.timeline import Timeline, in_time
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
        self._timelines: defaultdict[tuple[str, ...], Timeline] = defaultdict(Timeline)
        self._unreviewed = Timeline()

    def copy(self) -> "Catalog":
        twin = Catalog()
        twin._memories, twin.triggers = self._memories.copy(), self.triggers.copy()
        twin.counted_rules = self.counted_rules.copy()
        twin._shelves.update((label, shelf.copy()) for label, shelf in self._shelves.items())
        twin._timelines.update((label, each.copy()) for label, each in self._timelines.items())
        twin._unreviewed = self._unreviewed.copy()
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
            for label in _timeline_labels(before):
                self._timelines[label].discard(before)
            self._unreviewed.discard(before)
        self._memories[memory.id] = memory
        self.triggers.track(memory)
        self.counted_rules.track(memory)
        self.branch_changes += bool(memory.branch_places)
        for label in _labels(memory):
            self._shelves[label][memory.id] = memory
        for label in _timeline_labels(memory):
            self._timelines[label].add(memory)
        if may_be_new(memory):
            self._unreviewed.add(memory)

    def count(self, *scopes: str) -> int:
        return sum(len(self._shelves["scope", scope]) for scope in scopes or ("project", "user"))

    def count_of(self, kinds: Iterable[str] | None, states: Iterable[str], since: float = -math.inf) -> int:
        return sum(each.count_since(since) for each in self._timelines_of(kinds, states))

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
        timelines = [each for each in self._timelines_of(kinds, [state]) if each]
        return (
            [*timelines[0]] if len(timelines) == 1 else sorted(chain(*timelines), key=in_time, reverse=True)
        )

    def newest(self, kinds: Iterable[str] | None, states: Iterable[str] = ("live",)) -> Iterator[Memory]:
        """As `select`, at the cost of only those that are taken. Take them before the lock is released."""
        return heapq.merge(*self._timelines_of(kinds, states), key=in_time, reverse=True)

    def newest_anchored(self) -> Iterator[Memory]:
        return iter(self._timelines["anchored",])

    def unreviewed(self) -> Iterator[Memory]:
        """Those that may be new to the person, newest first."""
        return iter(self._unreviewed)

    def note_reviewed(self, memories: Iterable[Memory]) -> None:
        """These are not new, and cannot become so without a revision."""
        for memory in memories:
            self._unreviewed.discard(memory)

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

    def with_proposed_rules(self) -> list[Memory]:
        return self._shelf("proposed rule")

    def wanted_at_a_start(self) -> list[Memory]:
        """The lessons that a person, a rules file or a pin may have made standing ones."""
        return self._shelf("wanted at a start")

    def from_rules_files(self) -> list[Memory]:
        """In any state, unless erased."""
        return [*self._timelines["rules file",]][::-1]

    def on_branches(self) -> list[Memory]:
        return self._shelf("on a branch")

    def has_work_on_branches(self) -> bool:
        return bool(self._shelves.get(("on a branch",)))

    def _shelf(self, *label: str) -> list[Memory]:
        return list(self._shelves.get(label, {}).values())

    def _timelines_of(self, kinds: Iterable[str] | None, states: Iterable[str]) -> list[Timeline]:
        if kinds is None:
            return [self._timelines[state,] for state in states]
        wanted = set(kinds)
        return [self._timelines[state, kind] for state in states for kind in wanted]


def _timeline_labels(memory: Memory) -> Iterator[tuple[str, ...]]:
    if memory.state in _ERASED:
        return
    yield (memory.state,)
    yield memory.state, memory.kind
    if memory.anchor and memory.state == "live":
        yield ("anchored",)
    if "rules_file" in memory.details:
        yield ("rules file",)


def _labels(memory: Memory) -> Iterator[tuple[str, ...]]:
    if memory.state != "live":
        return
    yield "scope", memory.scope
    if memory.is_lesson and memory.details.get("proposed_rule"):
        yield ("proposed rule",)
    if memory.is_lesson and _may_be_wanted_at_a_start(memory):
        yield ("wanted at a start",)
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


def _may_be_wanted_at_a_start(lesson: Memory) -> bool:
    if lesson.pinned or lesson.details.get("always"):
        return True
    is_only_an_agents = lesson.is_as_recorded and not is_person(lesson.author)
    return not lesson.chosen_anchor and ("rules_file" in lesson.details or not is_only_an_agents)
