"""The trails of all anchors. Checkouts share them, so one branch learns from another."""

from collections import defaultdict

from pmb_lsp.code.anchors.trail import Sighting, Trail, first_trail
from pmb_lsp.domain.memory import Memory
from pmb_lsp.store.learned import TrailTable


class Trails:
    def __init__(self, table: TrailTable) -> None:
        self._table = table
        self._trails: dict[tuple[str, float], Trail] = {}
        self._by_path: defaultdict[str, set[str]] = defaultdict(set)
        for memory_id, (anchored_at, sightings) in table.load().items():
            self._keep(memory_id, anchored_at, tuple(map(Sighting.read, sightings)))

    def of(self, memory: Memory) -> Trail:
        """Each anchor has its own trail: a memory can be given a new one, and checkouts can differ."""
        assert memory.anchor is not None
        anchored_at = _anchored_at(memory)
        if (memory.id, anchored_at) not in self._trails:
            self._keep(memory.id, anchored_at, first_trail(memory.anchor))
        return self._trails[memory.id, anchored_at]

    def passing_through(self, path: str) -> set[str]:
        return set(self._by_path.get(path, ()))

    def save(self, memory: Memory, trail: Trail) -> None:
        if trail != self.of(memory):
            self._table.save(memory.id, _anchored_at(memory), [sighting.written() for sighting in trail])
            self._keep(memory.id, _anchored_at(memory), trail)

    def note(self, memory: Memory, trail: Trail) -> None:
        """For a change that is not worth a write."""
        self._keep(memory.id, _anchored_at(memory), trail)

    def _keep(self, memory_id: str, anchored_at: float, trail: Trail) -> None:
        self._trails[memory_id, anchored_at] = trail
        for sighting in trail:
            self._by_path[sighting.path].add(memory_id)


def _anchored_at(memory: Memory) -> float:
    fingerprint = memory.anchor and memory.anchor.fingerprint
    return float(fingerprint["sighting"]["since"] if fingerprint else memory.revised_at)
