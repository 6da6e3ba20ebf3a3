"""Finds an anchor's code as it is now. In doubt it reports no place rather than the wrong one."""

import re
from dataclasses import replace
from pathlib import PurePosixPath
from typing import NamedTuple

from pmb_lsp.code.anchors.comparison import region_keys, resembling
from pmb_lsp.code.anchors.file_sets import Files, OneFile
from pmb_lsp.code.anchors.lines import LineMark, find_in_place, find_unchanged, shared_neighbours
from pmb_lsp.code.anchors.location import Location, location_in, location_on_line, lost_location
from pmb_lsp.code.anchors.regions import (
    Region,
    RegionKind,
    passage_around,
    region_kind,
    regions,
    symbol_region,
)
from pmb_lsp.code.anchors.trail import Sighting, Trail, Twin, first_sketch
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.code.syntax.symbols import Span
from pmb_lsp.domain.anchor import Anchor

_UNMISTAKABLE = 0.75  # code this alike at a known place ends the search
_RECOGNISABLE = 0.5
_MARGIN = 0.1
# With fewer features than this, a body is boilerplate that any function might have.
_SLIGHT_BODY = 8
_STUB_BODY = 2
_CLOCK_GRAIN = 0.005
_MODIFIERS = r"(?:(?:async|export|default|pub|local)\s+)*"
_DEFINITION = re.compile(rf"(\s*){_MODIFIERS}(?:def|class|function|func|fn|impl)\s+([\w.:]+)")


class _Candidate(NamedTuple):
    region: Region
    likeness: float
    score: float


def follow(anchor: Anchor, trail: Trail, files: Files) -> tuple[Location, Region | None]:
    """The location, and the region if it is sure enough to extend the trail."""
    kind, last = region_kind(anchor), trail[-1]
    if found := _by_path_or_line(anchor, trail, files):
        return found
    known = _at_known_places(anchor, trail, files)
    if known and known.likeness >= _UNMISTAKABLE:
        return _unmistakable(anchor, known)
    if not known and (half_typed := _half_typed(anchor, last, files)):
        return half_typed, None
    bar = known.likeness + 2 * _MARGIN if known else 0
    candidates = [each for each in _lookalikes(kind, trail, files) if each.likeness >= bar]
    rivals = [each for each in candidates if each.score > candidates[0].score - _MARGIN]
    if len(rivals) == 1 and not _could_be_a_twin(rivals[0], kind, last, files):
        return location_in(anchor, rivals[0].region), rivals[0].region
    if known:
        location = location_in(anchor, known.region)
        return location, known.region if location.state == "here" else None
    return lost_location(anchor, last, [each.region for each in rivals], files), None


def find_intact(anchor: Anchor, trail: Trail, files: Files) -> tuple[Location, Region | None] | None:
    """What `follow` answers if the code is intact. It spares the search for code that is not."""
    found = _by_path_or_line(anchor, trail, files)
    if not found and (known := _at_known_places(anchor, trail, files)) and known.likeness >= _UNMISTAKABLE:
        found = _unmistakable(anchor, known)
    return found if found and found[0].intact else None


def _unmistakable(anchor: Anchor, known: _Candidate) -> tuple[Location, Region]:
    location = location_in(anchor, known.region)
    return replace(location, intact=location.state == "here"), known.region


def _by_path_or_line(anchor: Anchor, trail: Trail, files: Files) -> tuple[Location, Region | None] | None:
    """A file is known by its path, and a passage by its very line, whatever has changed around it."""
    kind = region_kind(anchor)
    for sighting in reversed(trail) if kind != "symbol" else ():
        source = files.source(sighting.path)
        if kind == "file" and files.exists(sighting.path):
            whole = regions(source or Source(sighting.path, ""), kind)[0]
            return replace(location_in(anchor, whole), intact=True), whole if source else None
        marks = anchor.fingerprint
        if source and marks and (found := _by_line(marks["line"], sighting, source)):
            return replace(location_on_line(anchor, source, found[0]), intact=True), found[1]
    return None


def _by_line(mark: LineMark, sighting: Sighting, source: Source) -> tuple[int, Region] | None:
    everywhere = range(len(source.lines))
    line = find_in_place(mark, source, everywhere)
    line = find_unchanged(mark, source, everywhere) if line is None else line
    if line is None:
        return None
    passage = passage_around(source, line)
    # The same text among other neighbours is another line, such as the same setting in another section.
    if shared_neighbours(mark, source, line) or sighting.sketch.likeness(passage.sketch) >= _RECOGNISABLE:
        return line, passage
    return None


def _at_known_places(anchor: Anchor, trail: Trail, files: Files) -> _Candidate | None:
    written = first_sketch(anchor)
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
                found.append(_Candidate(region, likeness, likeness + as_written / 100))
    return max(found, key=lambda each: each.score, default=None)


def _half_typed(anchor: Anchor, last: Sighting, files: Files) -> Location | None:
    """A syntax error can hide a definition from the parser, though its first line is still there."""
    source = files.source(last.path)
    if not (anchor.symbol and anchor.fingerprint and source and source.has_syntax_errors):
        return None
    short = last.name.rpartition(".")[2]
    if (line := source.derive(_by_indentation).get(last.name)) is None:
        line = find_unchanged(anchor.fingerprint["line"], source, range(len(source.lines)))
    if line is None:
        return None
    located = replace(anchor, path=last.path, symbol=last.name)
    name = re.search(rf"\b{re.escape(short)}\b", source.lines[line])
    span = Span(line, *name.span()) if name and anchor.kind == "symbol" else source.whole_line(line)
    return Location("here", located, (span,), range(line, line + 1))


def _by_indentation(source: Source) -> dict[str, int]:
    """The first line that defines each name."""
    lines: dict[str, int] = {}
    enclosing: list[tuple[int, str]] = []
    for line, text in enumerate(source.lines):
        if match := _DEFINITION.match(text):
            enclosing = [outer for outer in enclosing if outer[0] < len(match[1])]
            enclosing.append((len(match[1]), match[2].rstrip(":").replace(":", ".")))
            lines.setdefault(".".join(part for _, part in enclosing), line)
    return lines


def _lookalikes(kind: RegionKind, trail: Trail, files: Files) -> list[_Candidate]:
    """Code that has newly appeared and could be the anchored code, best first."""
    last = trail[-1]
    twins = {twin[:2] for sighting in trail for twin in sighting.twins}
    found = []
    for path in dict.fromkeys([last.path, *files.resembling(last, kind)]):
        source = files.source(path)
        for region, likeness in resembling(source, kind, last.sketch, _RECOGNISABLE) if source else []:
            if likeness < _needed_likeness(last, region):
                continue
            is_a_twin = (path, region.key) in twins or (path, region.content_key) in twins
            if not is_a_twin and _may_be_new(last, region, files):
                found.append(_Candidate(region, likeness, likeness + _kinship(last.path, last.name, region)))
    found.sort(key=lambda each: -each.score)
    # A class that holds little but the best candidate resembles it, and is no rival.
    return found[:1] + [each for each in found[1:] if not each.region.overlaps(found[0].region)]


def _needed_likeness(last: Sighting, region: Region) -> float:
    """The less else there is to go by, the more alike the code must be."""
    short = last.name.rpartition(".")[2]
    in_same_file = region.source.path == last.path
    same_name = region.name == last.name or (region.symbol is not None and region.symbol.short_name == short)
    size = len(last.sketch.body)
    if last.buried:
        usual, slight = 0.98, 1.0
    elif same_name and (in_same_file or region.name == last.name != ""):
        usual, slight = _RECOGNISABLE, 0.6
    elif same_name and last.name:
        usual, slight = 0.65, 0.7
    elif in_same_file:
        usual, slight = 0.8, 0.9
    else:
        usual, slight = 0.8, 1.0 if size > _STUB_BODY else float("inf")
    return slight if size < _SLIGHT_BODY else usual


def _may_be_new(last: Sighting, region: Region, files: Files) -> bool:
    """A file untouched since the code was seen cannot have received it, unless its folder was renamed."""
    path = region.source.path
    if path == last.path or files.changed_at(path) > last.since - _CLOCK_GRAIN:
        return True
    is_in_renamed_folder = _has_moved_folder(last.path, region) and not files.exists(last.path)
    return region.name == last.name and (bool(last.surveyed_at) or is_in_renamed_folder)


def _has_moved_folder(path: str, region: Region) -> bool:
    return path != region.source.path and PurePosixPath(path).name == PurePosixPath(region.source.path).name


def _kinship(path: str, name: str, region: Region) -> float:
    """A bonus for a region with the same name, or the same file name in another folder."""
    same_short_name = region.symbol is not None and region.symbol.short_name == name.rpartition(".")[2]
    return _MARGIN * 1.5 * ((region.name == name) + same_short_name + _has_moved_folder(path, region))


def _could_be_a_twin(candidate: _Candidate, kind: RegionKind, last: Sighting, files: Files) -> bool:
    """Whether the candidate may be a twin that has moved, and not the anchored code."""

    def has_left(twin: Twin) -> bool:
        if (source := files.source(twin.path)) is None:
            return not isinstance(files, OneFile)
        return twin.key not in region_keys(source, kind)

    ours = _kinship(last.path, last.name, candidate.region)
    return any(
        candidate.likeness < twin.likeness + _MARGIN / 2
        and _kinship(twin.path, twin.key.partition("#")[0], candidate.region) >= ours
        and has_left(twin)
        for twin in last.twins
    )
