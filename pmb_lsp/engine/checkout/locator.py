"""Where each anchored memory's code is in one checkout."""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from pmb_lsp.code.anchors.file_sets import CheckoutFiles
from pmb_lsp.code.anchors.git_search import GitAnswers, follow_in_checkout
from pmb_lsp.code.anchors.location import Location
from pmb_lsp.code.anchors.search import find_intact, follow
from pmb_lsp.code.anchors.trail import Trail, extended
from pmb_lsp.code.files import Stamp, saved_source, stamp_of
from pmb_lsp.code.index import CodeIndex
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.memory import Memory
from pmb_lsp.engine.checkout.cache import TrackerCache
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.workspace.checkout import Checkout, git

_FILES_AT_HAND = 16


@dataclass(frozen=True, slots=True)
class Whereabouts:
    anchor: Anchor  # as it was written
    saved: Location  # on disk
    live: Location  # in editors' unsaved text
    stamp: Stamp | None  # of the saved location's file, when it was read
    # All else that a location depends on, unless it is intact.
    index: CodeIndex
    in_git: object

    @property
    def best(self) -> Location:
        """Agents work on the disk, but code may so far exist only in an editor."""
        return self.saved if self.saved.is_found or not self.live.is_found else self.live


class _Look:
    """One pass over the anchors. Those of one file share its reading, and git's answers if code is lost."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self.started = time.time()
        self.read = lru_cache(_FILES_AT_HAND)(saved_source)
        self.answers = GitAnswers(checkout)

    def state_for(self, anchor: Anchor, trail: Trail) -> object:
        """It changes when git's answers on this code may have."""
        places = {(each.path, each.name) for each in trail}
        elsewhere = {(each.root, path): stamp_of(each, path) for each in self._others for path, _ in places}
        # A file with no text to match is followed through staged renames.
        staged = None if anchor.fingerprint else git(self._checkout, "ls-files", "--", trail[-1].path)
        return self._refs, places, elsewhere, staged

    @cached_property
    def _refs(self) -> tuple[str, str | None]:
        refs, stash = git(self._checkout, "show-ref", "--head") or "", "refs/stash"
        return refs, git(self._checkout, "rev-list", "--walk-reflogs", stash) if stash in refs else None

    @cached_property
    def _others(self) -> list[Checkout]:
        return [replace(self._checkout, root=root) for root in self.answers.worktrees()[1:]]


class Locator:
    def __init__(self, engine: Engine, checkout: Checkout, cache: TrackerCache) -> None:
        self._intact_places = cache.intact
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

    def still_intact(self, memories: Iterable[Memory]) -> dict[str, Location]:
        """By id, the locations that can be had without searching other files."""
        files, found = CheckoutFiles(self._checkout, None, read=_Look(self._checkout).read), {}
        for memory in sorted(memories, key=_written_path):
            assert memory.anchor is not None
            known = self.known(memory)
            if (
                known
                and known.saved.intact
                and stamp_of(self._checkout, known.saved.anchor.path) == known.stamp
            ):
                found[memory.id] = known.saved
            elif intact := find_intact(memory.anchor, self._trail(memory), files):
                found[memory.id] = intact[0]
        return found

    def update(self, memories: list[Memory], index: CodeIndex, unsaved: Mapping[str, Source]) -> bool:
        """Whether any location has changed, other than by shifting in its file."""
        before, known, by_path = self._known, {}, defaultdict(set)
        look = _Look(self._checkout)
        in_order = sorted(memories, key=_written_path)  # only the last few files stay parsed
        for memory in self._engine.priority.between_hooks(in_order):
            found = self._on_disk(memory, index, look)
            live = self._live(memory, found.saved, index, unsaved)
            found = known[memory.id] = found if live is found.live else replace(found, live=live)
            for location in (found.saved, found.live):
                by_path[location.anchor.path].add(memory.id)
        self._known, self._by_path = known, dict(by_path)
        self.stale_ids = [memory_id for memory_id, each in known.items() if each.best.stale]
        renewed = ((each, before.get(key)) for key, each in known.items() if each is not before.get(key))
        return any(_gist(each) != _gist(earlier, each.anchor) for each, earlier in renewed)

    def _on_disk(self, memory: Memory, index: CodeIndex, look: _Look) -> Whereabouts:
        known = self.known(memory)
        if known and stamp_of(self._checkout, known.saved.anchor.path) == known.stamp:
            if known.saved.intact:
                return known
            if self._is_lost_as_before(known, self._trail(memory), index, look):
                return replace(known, index=index)
        anchor, in_git = memory.anchor, None
        assert anchor is not None
        if (location := self._at_a_known_place(memory, look)) is None:
            trail = self._trail(memory)
            in_git = look.state_for(anchor, trail)
            location, trail = follow_in_checkout(
                anchor, trail, CheckoutFiles(self._checkout, index, read=look.read), look.answers
            )
            self._save(memory, trail)
        stamp = stamp_of(self._checkout, location.anchor.path)
        if stamp and stamp.changed_at >= look.started:
            stamp = None  # a file written while it was being read must be read again
        return Whereabouts(anchor, location, location, stamp, index, in_git)

    def _is_lost_as_before(self, known: Whereabouts, trail: Trail, index: CodeIndex, look: _Look) -> bool:
        """Asking git takes a dozen processes. An edit that has not brought the code here needs none."""
        if known.in_git != look.state_for(known.anchor, trail):
            return False
        if known.index is index:
            return True
        changed = CheckoutFiles(self._checkout, index.changed_since(known.index.generation))
        return _stays_absent(known.saved, known.anchor, trail, changed)

    def _at_a_known_place(self, memory: Memory, look: _Look) -> Location | None:
        """The location if the code is intact, which takes neither git nor the index."""
        anchor, trail = memory.anchor, self._trail(memory)
        assert anchor is not None
        sources = {each.path: source for each in trail if (source := look.read(self._checkout, each.path))}
        basis, location = self._intact_places.get(memory.id, (None, None))
        if basis == _basis(anchor, trail, sources):
            return location
        if not (found := find_intact(anchor, trail, CheckoutFiles(self._checkout, None, sources))):
            return None
        location, region = found
        if region:
            self._save(memory, trail := extended(trail, anchor, region))
            self._intact_places[memory.id] = (_basis(anchor, trail, sources), location)
        return location

    def _save(self, memory: Memory, trail: Trail) -> None:
        """It waits for no flush to disk, since a rename may move hundreds at once."""
        with self._engine.locked(), self._engine.tables["project"].database.unflushed():
            self._engine.trails.save(memory, trail)

    def _live(
        self, memory: Memory, saved: Location, index: CodeIndex, unsaved: Mapping[str, Source]
    ) -> Location:
        if not unsaved or (saved.is_found and saved.anchor.path not in unsaved):
            return saved
        assert memory.anchor is not None
        anchor, trail = memory.anchor, self._trail(memory)
        if _stays_absent(saved, anchor, trail, CheckoutFiles(self._checkout, None, unsaved)):
            return saved
        location, _ = follow(anchor, trail, CheckoutFiles(self._checkout, index, unsaved))
        return saved if saved.state == "elsewhere" and not location.intact else location

    def _trail(self, memory: Memory) -> Trail:
        with self._engine.locked():
            return self._engine.trails.of(memory)


def _written_path(memory: Memory) -> str:
    return memory.anchor.path if memory.anchor else ""


def _stays_absent(before: Location, anchor: Anchor, trail: Trail, changed: CheckoutFiles) -> bool:
    """Code that no file had can only have come to one that has changed."""
    if before.state not in ("gone", "elsewhere") or anchor.fingerprint is None:
        return False
    now, _ = follow(anchor, trail, changed)
    return now == before or (now.state, before.state) == ("gone", "elsewhere")


def _basis(anchor: Anchor, trail: Trail, sources: Mapping[str, Source]) -> object:
    texts = {path: hash(source.text) for path, source in sources.items()}
    return anchor, [(each.path, each.name, each.sketch, each.buried) for each in trail], texts


def gist(location: Location) -> tuple[str, str, str | None]:
    return location.state, location.anchor.path, location.anchor.symbol


def _gist(found: Whereabouts | None, written: Anchor | None = None) -> object:
    """With nothing known, editors have been showing the anchor where it was written."""
    if found is None:
        return written and [gist(Location("here", written))] * 2
    return [gist(found.saved), gist(found.live)]
