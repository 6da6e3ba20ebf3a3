"""A checkout's memories on shelves by time, so that a page or a count costs the same in any store.

They are filled at the dashboard's first request and caught up at each later one, so an engine whose
dashboard is never opened pays nothing for them.
"""

import threading
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pmb_lsp.domain.memory import EVENT_KINDS, GOAL_KINDS, LESSON_KINDS, Memory
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.engine.views.review import novelty
from pmb_lsp.store.memories import newest_revision, revised_after

_SHELF_OF_KIND = {
    **dict.fromkeys(LESSON_KINDS, "lessons"),
    **dict.fromkeys(EVENT_KINDS, "journal"),
    **dict.fromkeys(GOAL_KINDS, "goals"),
    "decision": "decisions",
}
BY_KIND = ("journal", "lessons", "decisions", "facts", "goals")
BROWSABLE = ("all", *BY_KIND, "forgotten", "archived")


class Shelves:
    def __init__(self, engine: Engine, root: Path) -> None:
        self._engine = engine
        self._root = root
        self._differing: set[str] = set()
        self._lock = threading.Lock()
        self._read = dict.fromkeys(engine.tables, 0)
        self._memories: dict[str, Memory] = {}
        self._labels: dict[str, tuple[str, ...]] = {}
        self._shelves: defaultdict[str, list[tuple[float, str]]] = defaultdict(list)

    @contextmanager
    def current(self) -> Iterator[None]:
        """Enter this without the engine's lock: filling them for a large store should hold up nobody."""
        with self._lock:
            changed = self._changes()
            for memory_id in changed:
                self._take_down(memory_id)
            for memory in sorted(filter(None, changed.values()), key=_place):
                self._put_up(memory)
            yield

    def count(self, shelf: str) -> int:
        return len(self._shelves[shelf])

    def count_between(self, shelf: str, start: float, end: float) -> int:
        places = self._shelves[shelf]
        return bisect_left(places, (end,)) - bisect_left(places, (start,))

    def newest(self, shelf: str, offset: int = 0) -> Iterator[Memory]:
        places = self._shelves[shelf]
        return (self._memories[places[at][1]] for at in range(len(places) - 1 - offset, -1, -1))

    def _changes(self) -> dict[str, Memory | None]:
        with self._engine.locked():
            newest = {scope: newest_revision(table.database) for scope, table in self._engine.tables.items()}
            # Again, since another engine may have written to the user-wide file in between.
            with self._engine.locked():
                checkouts, ids = self._engine.checkouts, self._differing
                self._differing, catalog = checkouts.differing(self._root), checkouts.catalog(self._root)
                for scope, table in self._engine.tables.items():
                    ids.update(revised_after(table.database, self._read[scope]))
                changed = {each: catalog.find(each) for each in ids | self._differing}
        self._read = newest
        return changed

    def _take_down(self, memory_id: str) -> None:
        if before := self._memories.pop(memory_id, None):
            for shelf in self._labels.pop(memory_id):
                places = self._shelves[shelf]
                del places[bisect_left(places, _place(before))]

    def _put_up(self, memory: Memory) -> None:
        self._memories[memory.id], self._labels[memory.id] = memory, (*_labels(self._engine, memory),)
        place = _place(memory)
        for shelf in self._labels[memory.id]:
            insort(self._shelves[shelf], place)


def _place(memory: Memory) -> tuple[float, str]:
    return memory.occurred_at, memory.id


def _labels(engine: Engine, memory: Memory) -> Iterator[str]:
    if memory.state != "live":
        yield "archived" if memory.state == "superseded" else memory.state
        return
    yield from ("all", _SHELF_OF_KIND.get(memory.kind, "facts"))
    if memory.anchor:
        yield "anchored"
    if memory.anchor and memory.anchor.kind == "glob":
        yield "globs"
    if novelty(engine, memory):
        yield "new"
