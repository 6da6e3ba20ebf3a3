"""Where each anchored memory's code is in one checkout."""

import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

from pmb_lsp.code.anchors.file_sets import CheckoutFiles
from pmb_lsp.code.anchors.git_search import follow_in_checkout
from pmb_lsp.code.anchors.location import Location
from pmb_lsp.code.anchors.search import follow
from pmb_lsp.code.anchors.trail import Trail
from pmb_lsp.code.files import Stamp, stamp_of
from pmb_lsp.code.index import CodeIndex
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.memory import Memory
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.workspace.checkout import Checkout, git

# Uncommitted work in another worktree changes nothing that can be watched from this one.
_RECHECK_ELSEWHERE_SECONDS = 30


@dataclass(frozen=True, slots=True)
class Whereabouts:
    anchor: Anchor  # as it was written
    saved: Location  # on disk
    live: Location  # in editors' unsaved text
    stamp: Stamp | None  # of the saved location's file, when it was read
    surroundings: object  # all else that a location depends on, unless it is intact

    @property
    def best(self) -> Location:
        """Agents work on the disk, but code may so far exist only in an editor."""
        return self.saved if self.saved.is_found or not self.live.is_found else self.live


class Locator:
    def __init__(self, engine: Engine, checkout: Checkout) -> None:
        self._engine = engine
        self._checkout = checkout
        self._known: dict[str, Whereabouts] = {}
        self._by_path: Mapping[str, set[str]] = {}
        self.stale_ids: list[str] = []

    def known(self, memory: Memory) -> Whereabouts | None:
        found = self._known.get(memory.id)
        return found if found and found.anchor == memory.anchor else None

    @property
    def count(self) -> int:
        return len(self._known)

    def ids_in(self, path: str) -> set[str]:
        return self._by_path.get(path, set())

    def has_outdated_files(self) -> bool:
        stamps = {each.saved.anchor.path: each.stamp for each in self._known.values()}
        return any(stamp_of(self._checkout, path) != stamp for path, stamp in stamps.items())

    def still_intact(self, memory: Memory) -> Location | None:
        """The location, if it can be had without searching other files."""
        known = self.known(memory)
        if known and known.saved.intact and stamp_of(self._checkout, known.saved.anchor.path) == known.stamp:
            return known.saved
        assert memory.anchor is not None
        files = CheckoutFiles(self._checkout, CodeIndex({}, {}))
        location, _ = follow(memory.anchor, self._trail(memory), files)
        return location if location.intact else None

    def update(self, memories: list[Memory], index: CodeIndex, unsaved: Mapping[str, Source]) -> bool:
        """Whether any location has changed, other than by shifting in its file."""
        before, known, by_path = self._known, {}, defaultdict(set)
        lost = any(not each.saved.intact for each in before.values())
        refs = git(self._checkout, "show-ref", "--head") if lost else None
        surroundings = (index, refs, time.monotonic() // _RECHECK_ELSEWHERE_SECONDS)
        for memory in memories:
            found = self._on_disk(memory, index, surroundings)
            found = known[memory.id] = replace(found, live=self._live(memory, found.saved, index, unsaved))
            for location in (found.saved, found.live):
                by_path[location.anchor.path].add(memory.id)
        self._known, self._by_path = known, dict(by_path)
        self.stale_ids = [memory_id for memory_id, each in known.items() if each.best.stale]
        return any(_gist(each) != _gist(before.get(key), each.anchor) for key, each in known.items())

    def _on_disk(self, memory: Memory, index: CodeIndex, surroundings: object) -> Whereabouts:
        known = self.known(memory)
        unchanged = known and stamp_of(self._checkout, known.saved.anchor.path) == known.stamp
        if known and unchanged and (known.saved.intact or known.surroundings == surroundings):
            return known
        anchor, started = memory.anchor, time.time()
        assert anchor is not None
        files = CheckoutFiles(self._checkout, index)
        location, trail = follow_in_checkout(anchor, self._trail(memory), files)
        with self._engine.locked():
            self._engine.trails.save(memory, trail)
        stamp = stamp_of(self._checkout, location.anchor.path)
        if stamp and stamp.changed_at >= started:
            stamp = None  # a file written while it was being read must be read again
        return Whereabouts(anchor, location, location, stamp, surroundings)

    def _live(
        self, memory: Memory, saved: Location, index: CodeIndex, unsaved: Mapping[str, Source]
    ) -> Location:
        if not unsaved or (saved.is_found and saved.anchor.path not in unsaved):
            return saved
        assert memory.anchor is not None
        files = CheckoutFiles(self._checkout, index, unsaved)
        location, _ = follow(memory.anchor, self._trail(memory), files)
        return saved if saved.state == "elsewhere" and not location.intact else location

    def _trail(self, memory: Memory) -> Trail:
        with self._engine.locked():
            return self._engine.trails.of(memory)


def gist(location: Location) -> tuple[str, str, str | None]:
    return location.state, location.anchor.path, location.anchor.symbol


def _gist(found: Whereabouts | None, written: Anchor | None = None) -> object:
    """With nothing known, editors have been showing the anchor where it was written."""
    if found is None:
        return written and [gist(Location("here", written))] * 2
    return [gist(found.saved), gist(found.live)]
