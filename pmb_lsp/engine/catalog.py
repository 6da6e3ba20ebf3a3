"""The memories of both scopes as they are now, following the stores' commits."""

from collections import defaultdict
from collections.abc import Iterable

from pmb_lsp.code.placement import covers
from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.errors import NotFoundError
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.text import headline

_GLOBS = ""


class Catalog:
    def __init__(self) -> None:
        self._memories: dict[str, Memory] = {}
        self._anchored: defaultdict[str, dict[str, Memory]] = defaultdict(dict)
        self.live_count = 0

    def track(self, memory: Memory) -> None:
        if (before := self._memories.get(memory.id)) and (shelf := self._shelf(before)) is not None:
            del shelf[memory.id]
        self._memories[memory.id] = memory
        self.live_count += (memory.state == "live") - (before is not None and before.state == "live")
        if (shelf := self._shelf(memory)) is not None:
            shelf[memory.id] = memory

    def find(self, memory_id: str) -> Memory | None:
        return self._memories.get(memory_id.strip().upper())

    def get(self, memory_id: str) -> Memory:
        if memory := self.find(memory_id):
            return memory
        raise NotFoundError(f"unknown id: no memory has the id {headline(memory_id, 40)!r}")

    def select(self, kinds: Iterable[str] | None = None, state: str = "live") -> list[Memory]:
        """Newest first."""
        wanted = None if kinds is None else set(kinds)
        chosen = (
            m for m in self._memories.values() if m.state == state and (wanted is None or m.kind in wanted)
        )
        return sorted(chosen, key=lambda memory: (memory.occurred_at, memory.id), reverse=True)

    def anchored_to(self, path: str) -> list[Memory]:
        """Live memories on a file, pinned ones first and then oldest first."""
        candidates = [*self._anchored.get(path, {}).values(), *self._anchored[_GLOBS].values()]
        found = (memory for memory in candidates if memory.anchor and covers(memory.anchor, path))
        return sorted(found, key=lambda memory: (not memory.pinned, memory.id))

    def anchored_within(self, glob: Anchor) -> list[Memory]:
        """Live memories on the files that a glob matches, or on that same glob."""
        return [m for m in self.select() if m.anchor and (m.anchor == glob or covers(glob, m.anchor.path))]

    def _shelf(self, memory: Memory) -> dict[str, Memory] | None:
        if memory.anchor is None or memory.state != "live":
            return None
        return self._anchored[_GLOBS if memory.anchor.kind == "glob" else memory.anchor.path]
