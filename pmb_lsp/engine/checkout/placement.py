"""Where memories fall in the text that one editor holds."""

from pmb_lsp.code.anchors.file_sets import OneFile
from pmb_lsp.code.anchors.globs import covers
from pmb_lsp.code.anchors.location import Location
from pmb_lsp.code.anchors.search import follow
from pmb_lsp.code.anchors.trail import Trail
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.domain.memory import Memory
from pmb_lsp.engine.checkout.locator import Whereabouts, gist
from pmb_lsp.engine.checkout.request import BRIEFLY, Request
from pmb_lsp.engine.state.sources import Placements


def memories_on(request: Request, source: Source) -> list[tuple[Memory, Location]]:
    """Pinned ones first, then oldest first."""
    engine, locator, path = request.engine, request.tracker.locator, source.path
    with engine.locked():
        ids = engine.trails.passing_through(path) | locator.ids_in(path)
        moved = filter(None, map(request.catalog.find, ids))
        named = (*request.catalog.anchored_to(path), *moved)
        memories = {
            each.id: each for each in named if each.state == "live" and each.anchor and not each.is_waiting
        }
        ordered = sorted(memories.values(), key=lambda memory: (not memory.pinned, memory.id))
        trails = [engine.trails.of(memory) if memory.is_placed else () for memory in ordered]
        known = engine.sources.placed.setdefault(source, {})
    with_trails = zip(ordered, trails, strict=True)
    seen = [(each, at) for each, trail in with_trails if (at := _in_this_text(each, trail, source, known))]
    if not all(_is_settled(locator.known(memory), at, path) for memory, at in seen):
        request.tracker.settle(BRIEFLY, rescan=False)
    placed = ((memory, _in_this_checkout(locator.known(memory), at, path)) for memory, at in seen)
    return [(memory, location) for memory, location in placed if location]


def _in_this_text(memory: Memory, trail: Trail, source: Source, known: Placements) -> Location | None:
    anchor = memory.anchor
    assert anchor is not None
    if not memory.is_placed:
        if not covers(anchor, source.path):
            return None
        return Location("here", anchor, (source.whole_line(0),), range(len(source.lines)), intact=True)
    basis, location = known.get(memory.id, (None, None))
    if basis != (anchor, trail):
        location, _ = follow(anchor, trail, OneFile(source))
        known[memory.id] = ((anchor, trail), location)
    return location


def _is_settled(known: Whereabouts | None, seen: Location, path: str) -> bool:
    """One file cannot tell a deletion from a move, so a change of state waits for the tracker."""
    if seen.intact or known is None:
        return seen.intact
    accounted_for = known.live.anchor.path != path or not (known.live.is_found or seen.is_found)
    return accounted_for or known.live.state in ("ambiguous", "elsewhere") or gist(known.live) == gist(seen)


def _in_this_checkout(known: Whereabouts | None, seen: Location, path: str) -> Location | None:
    if seen.intact:
        return seen
    is_here = known and known.live.is_found and known.live.anchor.path == path
    location = known.live if known and not is_here else seen
    return location if location.anchor.path == path and location.state != "elsewhere" else None
