"""Where memories fall in the text that one editor holds."""

from pmb_lsp.code.anchors.file_sets import OneFile
from pmb_lsp.code.anchors.globs import covers
from pmb_lsp.code.anchors.location import Location
from pmb_lsp.code.anchors.search import follow
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.domain.memory import Memory
from pmb_lsp.engine.checkout.locator import gist
from pmb_lsp.engine.checkout.request import BRIEFLY, Request


def memories_on(request: Request, source: Source) -> list[tuple[Memory, Location]]:
    """Pinned ones first, then oldest first."""
    engine, locator, path = request.engine, request.tracker.locator, source.path
    with engine.locked():
        ids = engine.trails.passing_through(path) | locator.ids_in(path)
        moved = (engine.catalog.get(memory_id) for memory_id in ids)
        memories = {
            m.id: m for m in (*engine.catalog.anchored_to(path), *moved) if m.state == "live" and m.anchor
        }
    ordered = sorted(memories.values(), key=lambda memory: (not memory.pinned, memory.id))
    seen = [(memory, _in_this_text(request, memory, source)) for memory in ordered]
    if not all(_is_settled(request, memory, location, path) for memory, location in seen if location):
        request.tracker.settle(BRIEFLY, rescan=False)
    placed = (
        (memory, location and _in_this_checkout(request, memory, location, path)) for memory, location in seen
    )
    return [(memory, location) for memory, location in placed if location]


def _in_this_text(request: Request, memory: Memory, source: Source) -> Location | None:
    engine = request.engine
    anchor = memory.anchor
    assert anchor is not None
    if not memory.is_placed:
        whole = Location("here", anchor, (source.whole_line(0),), range(len(source.lines)), intact=True)
        return whole if covers(anchor, source.path) else None
    with engine.locked():
        trail = engine.trails.of(memory)
        placed = engine.sources.placed.setdefault(source, {})
        basis, location = placed.get(memory.id, (None, None))
    if basis != (memory.revision, trail):
        location, _ = follow(anchor, trail, OneFile(source))
        with engine.locked():
            placed[memory.id] = ((memory.revision, trail), location)
    return location


def _is_settled(request: Request, memory: Memory, seen: Location, path: str) -> bool:
    """One file cannot tell a deletion from a move, so a change of state waits for the tracker."""
    if seen.intact:
        return True
    if (known := request.tracker.locator.known(memory)) is None:
        return False
    accounted_for = known.live.anchor.path != path or not (known.live.is_found or seen.is_found)
    return accounted_for or known.live.state in ("ambiguous", "elsewhere") or gist(known.live) == gist(seen)


def _in_this_checkout(request: Request, memory: Memory, seen: Location, path: str) -> Location | None:
    if seen.intact:
        return seen
    known = request.tracker.locator.known(memory)
    location = (
        seen if known is None or (known.live.is_found and known.live.anchor.path == path) else known.live
    )
    return location if location.anchor.path == path and location.state != "elsewhere" else None
