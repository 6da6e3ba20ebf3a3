"""Finds an anchor's code as it is now. It says that it is unsure rather than land on other code."""

from dataclasses import replace

from pmb_lsp.code.anchors.half_typed import find_half_typed
from pmb_lsp.code.anchors.lines import LineMark, find_in_place, find_unchanged, shared_neighbours
from pmb_lsp.code.anchors.location import Location, location_in, location_on_line, lost_location
from pmb_lsp.code.anchors.lookalikes import MARGIN, Candidate, could_be_a_twin, lookalikes
from pmb_lsp.code.anchors.regions import Region, region_kind, regions, symbol_region
from pmb_lsp.code.anchors.trail import Sighting, Trail, first_trail
from pmb_lsp.code.anchors.views import Files
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.domain.anchor import Anchor

_UNMISTAKABLE = 0.75  # code this alike at a known place ends the search
_RECOGNISABLE = 0.5


def follow(anchor: Anchor, trail: Trail, files: Files) -> tuple[Location, Region | None]:
    """The location, and the region if it is sure enough to extend the trail."""
    kind, last = region_kind(anchor), trail[-1]
    if found := _by_path_or_line(anchor, trail, files):
        return found
    known = _at_known_places(anchor, trail, files)
    if known and known.likeness >= _UNMISTAKABLE:
        location = location_in(anchor, known.region)
        return replace(location, intact=location.state == "here"), known.region
    if not known and (half_typed := find_half_typed(anchor, last, files)):
        return half_typed, None
    bar = known.likeness + 2 * MARGIN if known else 0
    candidates = [each for each in lookalikes(kind, trail, files) if each.likeness >= bar]
    rivals = [each for each in candidates if each.score > candidates[0].score - MARGIN]
    if len(rivals) == 1 and not could_be_a_twin(rivals[0], kind, last, files):
        return location_in(anchor, rivals[0].region), rivals[0].region
    if known:
        location = location_in(anchor, known.region)
        return location, known.region if location.state == "here" else None
    return lost_location(anchor, last, [each.region for each in rivals], files), None


def _by_path_or_line(anchor: Anchor, trail: Trail, files: Files) -> tuple[Location, Region | None] | None:
    """A file is known by its path, and a passage by its very line, whatever has changed around it."""
    kind = region_kind(anchor)
    for sighting in reversed(trail) if kind != "symbol" else ():
        source = files.source(sighting.path)
        if kind == "file" and files.exists(sighting.path):
            whole = regions(source or Source(sighting.path, ""), kind)[0]
            return replace(location_in(anchor, whole), intact=True), whole if source else None
        if (
            source
            and anchor.fingerprint
            and (found := _by_line(anchor.fingerprint["line"], sighting, source))
        ):
            return replace(location_on_line(anchor, source, found[0]), intact=True), found[1]
    return None


def _by_line(mark: LineMark, sighting: Sighting, source: Source) -> tuple[int, Region] | None:
    everywhere = range(len(source.lines))
    line = find_in_place(mark, source, everywhere)
    line = find_unchanged(mark, source, everywhere) if line is None else line
    if line is None:
        return None
    passage = next(each for each in regions(source, "passage") if line in each.lines)
    # The same words among strangers are another line, such as the same setting in another section.
    is_at_home = (
        shared_neighbours(mark, source, line) or sighting.sketch.likeness(passage.sketch) >= _RECOGNISABLE
    )
    return (line, passage) if is_at_home else None


def _at_known_places(anchor: Anchor, trail: Trail, files: Files) -> Candidate | None:
    written = first_trail(anchor)[0].sketch
    twins = {twin[:2] for sighting in trail for twin in sighting.twins}
    found = []
    for sighting in reversed(trail):
        source = files.source(sighting.path)
        for symbol in source.named.get(sighting.name, []) if source and anchor.symbol else []:
            assert source is not None
            region = symbol_region(source, symbol)
            as_written = written.likeness(region.sketch)
            likeness = max(as_written, *(each.sketch.likeness(region.sketch) for each in trail))
            is_another_overload = likeness < 1 and (source.path, region.content_key) in twins
            # A name that the code once had may have been given to something else since.
            if not is_another_overload and (likeness >= _RECOGNISABLE or sighting is trail[-1]):
                found.append(Candidate(region, likeness, likeness + as_written / 100))
    return max(found, key=lambda each: each.score, default=None)
