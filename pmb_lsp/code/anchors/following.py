"""Finds an anchor's code as it is now. It says that it is unsure rather than land on other code."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Literal, NamedTuple, Protocol

from pmb_lsp.code.anchors.lines import find_line, find_unchanged
from pmb_lsp.code.anchors.regions import Region, RegionKind, region_kind, regions, symbol_region
from pmb_lsp.code.anchors.sketch import Sketch
from pmb_lsp.code.anchors.trail import Sighting, Trail, Twin, first_trail
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.code.syntax.symbols import Span
from pmb_lsp.domain.anchor import Anchor

State = Literal["here", "changed", "ambiguous", "gone", "elsewhere"]

_UNMISTAKABLE = 0.75  # code this alike at a known place ends the search
_RECOGNISABLE = 0.5
_MARGIN = 0.1
# With fewer features than this, a body is boilerplate that any function might have.
_SLIGHT_BODY = 8
_STUB_BODY = 2
_CLOCK_GRAIN = 0.005


class Files(Protocol):
    def source(self, path: str) -> Source | None: ...
    def exists(self, path: str) -> bool: ...
    def changed_at(self, path: str) -> float: ...
    def resembling(self, sighting: Sighting, kind: RegionKind) -> Iterable[str]: ...


@dataclass(frozen=True, slots=True)
class Location:
    state: State
    anchor: Anchor  # where the code is, or was last seen
    spans: tuple[Span, ...] = ()  # the lens goes on the first; the hover answers on each
    lines: range = range(0)
    stale: str | None = None
    intact: bool = False  # at a known place and little changed, so that no other file matters

    @property
    def is_found(self) -> bool:
        return self.state in ("here", "changed")


class _Candidate(NamedTuple):
    region: Region
    likeness: float
    score: float


@dataclass(frozen=True, slots=True)
class OneFile:
    """Files of which only one is known."""

    only: Source

    def source(self, path: str) -> Source | None:
        return self.only if path == self.only.path else None

    def exists(self, path: str) -> bool:
        return path == self.only.path

    def changed_at(self, path: str) -> float:
        return float("inf")

    def resembling(self, sighting: Sighting, kind: RegionKind) -> Iterable[str]:
        return [self.only.path]


def follow(anchor: Anchor, trail: Trail, files: Files) -> tuple[Location, Region | None]:
    """The location, and the region if it is sure enough to extend the trail."""
    kind, last = region_kind(anchor), trail[-1]
    if found := _by_path_or_line(anchor, trail, files):
        return found
    known = _at_known_places(anchor, trail, files)
    if known and known.likeness >= _UNMISTAKABLE:
        return replace(_located(anchor, known.region), intact=True), known.region
    if not known and (half_typed := _half_typed(anchor, last, files)):
        return half_typed, None
    bar = known.likeness + 2 * _MARGIN if known else 0
    candidates = [each for each in _lookalikes(kind, trail, files) if each.likeness >= bar]
    rivals = [each for each in candidates if each.score > candidates[0].score - _MARGIN]
    if len(rivals) == 1 and not _could_be_a_twin(rivals[0], kind, last, files):
        return _located(anchor, rivals[0].region), rivals[0].region
    if known:
        location = _located(anchor, known.region)
        return location, known.region if location.state == "here" else None
    return _lost(anchor, last, [each.region for each in rivals], files), None


def _by_path_or_line(anchor: Anchor, trail: Trail, files: Files) -> tuple[Location, Region | None] | None:
    """A file is known by its path, and a passage by its very line, whatever has changed around it."""
    kind = region_kind(anchor)
    for sighting in reversed(trail) if kind != "symbol" else ():
        source = files.source(sighting.path)
        if kind == "file" and files.exists(sighting.path):
            whole = regions(source or Source(sighting.path, ""), kind)[0]
            return replace(_located(anchor, whole), intact=True), whole if source else None
        if source and anchor.fingerprint:
            line = find_unchanged(anchor.fingerprint["line"], source, range(len(source.lines)))
            for passage in regions(source, kind) if line is not None else ():
                if line is not None and line in passage.lines:
                    return replace(_on_line(anchor, source, line), intact=True), passage
    return None


def _at_known_places(anchor: Anchor, trail: Trail, files: Files) -> _Candidate | None:
    sketches = [sighting.sketch for sighting in (*trail, *first_trail(anchor))]
    found = []
    for sighting in reversed(trail):
        source = files.source(sighting.path)
        for symbol in source.named.get(sighting.name, []) if source and anchor.symbol else []:
            assert source is not None
            region = symbol_region(source, symbol)
            likeness = max(sketch.likeness(region.sketch) for sketch in sketches)
            # A name that the code once had may have been given to something else since.
            if likeness >= _RECOGNISABLE or sighting is trail[-1]:
                found.append(_Candidate(region, likeness, likeness))
    return max(found, key=lambda each: each.likeness, default=None)


def _lookalikes(kind: RegionKind, trail: Trail, files: Files) -> list[_Candidate]:
    """Code that has newly appeared and could be the anchored code, best first."""
    last = trail[-1]
    twins = {twin[:2] for sighting in trail for twin in sighting.twins}
    found = []
    for path in dict.fromkeys([last.path, *files.resembling(last, kind)]):
        source = files.source(path)
        for region in regions(source, kind) if source else []:
            likeness = last.sketch.likeness(region.sketch)
            alike = likeness >= _needed_likeness(last, region)
            if alike and (path, region.key) not in twins and _may_be_new(last, region, files):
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
    if same_name and (last.name or in_same_file):
        usual, slight = 0.5, 0.6
    elif in_same_file:
        usual, slight = 0.7, 0.9
    else:
        usual, slight = 0.8, 1.0 if size > _STUB_BODY else float("inf")
    return slight if size < _SLIGHT_BODY else usual


def _may_be_new(last: Sighting, region: Region, files: Files) -> bool:
    """A file untouched since the code was seen cannot have received it, unless its folder was renamed."""
    path = region.source.path
    if path == last.path or files.changed_at(path) > last.since - _CLOCK_GRAIN:
        return True
    same_file_name = PurePosixPath(path).name == PurePosixPath(last.path).name
    return region.name == last.name and (
        bool(last.surveyed_at) or (same_file_name and not files.exists(last.path))
    )


def _kinship(path: str, name: str, region: Region) -> float:
    """What speaks for a region beyond its content."""
    same_short_name = region.symbol is not None and region.symbol.short_name == name.rpartition(".")[2]
    renamed_folder = (
        path != region.source.path and PurePosixPath(path).name == PurePosixPath(region.source.path).name
    )
    return _MARGIN * 1.5 * ((region.name == name) + same_short_name + renamed_folder)


def _could_be_a_twin(candidate: _Candidate, kind: RegionKind, last: Sighting, files: Files) -> bool:
    """A twin that has left its place too has a claim on the candidate."""

    def has_left(twin: Twin) -> bool:
        source = files.source(twin.path)
        if source is None:
            return not isinstance(files, OneFile)
        return all(region.key != twin.key for region in regions(source, kind))

    ours = _kinship(last.path, last.name, candidate.region)
    return any(
        candidate.likeness < twin.likeness + _MARGIN / 2
        and _kinship(twin.path, twin.key.partition("#")[0], candidate.region) >= ours
        and has_left(twin)
        for twin in last.twins
    )


def _half_typed(anchor: Anchor, last: Sighting, files: Files) -> Location | None:
    """A syntax error can hide a definition from the parser, though its first line is still there."""
    source = files.source(last.path)
    if not (anchor.symbol and anchor.fingerprint and source and source.has_syntax_errors):
        return None
    short = last.name.rpartition(".")[2]
    line = _by_indentation(last.name, source)
    if line is None:
        line = find_unchanged(anchor.fingerprint["line"], source, range(len(source.lines)))
    if line is None:
        return None
    located = replace(anchor, path=last.path, symbol=last.name)
    name = re.search(rf"\b{re.escape(short)}\b", source.lines[line])
    span = Span(line, *name.span()) if name and anchor.kind == "symbol" else source.whole_line(line)
    return Location("here", located, (span,), range(line, line + 1))


def _by_indentation(name: str, source: Source) -> int | None:
    opening = re.compile(
        r"(\s*)(?:(?:async|export|default|pub|local)\s+)*(?:def|class|function|func|fn|impl)\s+([\w.:]+)"
    )
    enclosing: list[tuple[int, str]] = []
    for line, text in enumerate(source.lines):
        if match := opening.match(text):
            enclosing = [outer for outer in enclosing if outer[0] < len(match[1])]
            enclosing.append((len(match[1]), match[2].rstrip(":").replace(":", ".")))
            if ".".join(part for _, part in enclosing) == name:
                return line
    return None


def _located(anchor: Anchor, region: Region) -> Location:
    source = region.source
    here = replace(anchor, path=source.path, symbol=region.name if region.symbol else None)
    if anchor.kind == "line" and anchor.fingerprint:
        if (line := find_line(anchor.fingerprint["line"], source, region.lines)) is not None:
            return _on_line(here, source, line)
        stale = "its line was changed or removed" if region.symbol else None
        here = replace(here, line=region.span.line + 1)
        return Location("changed" if stale else "here", here, (region.span,), region.lines, stale)
    if region.symbol is None:
        return Location("here", here, (region.span,), region.lines)
    spans = tuple(dict.fromkeys([region.span, *(each.span for each in source.named[region.name])]))
    if not region.symbol.broken and _written_sketch(anchor).was_rewritten_as(region.sketch):
        return Location(
            "changed", here, spans, region.lines, f"{region.name} has changed a lot since this was written"
        )
    return Location("here", here, spans, region.lines)


def _written_sketch(anchor: Anchor) -> Sketch:
    return first_trail(anchor)[0].sketch


def _on_line(anchor: Anchor, source: Source, line: int) -> Location:
    here = replace(anchor, path=source.path, line=line + 1)
    return Location("here", here, (source.whole_line(line),), range(line, line + 1))


def _lost(anchor: Anchor, last: Sighting, rivals: list[Region], files: Files) -> Location:
    seen = replace(anchor, path=last.path, symbol=last.name if anchor.symbol else None)
    if rivals:
        places = [f"{each.source.path}:{each.span.line + 1}" for each in rivals[:3]]
        return Location(
            "ambiguous", seen, stale=f"its code cannot be told from code like it: see {', '.join(places)}"
        )
    what = "its file" if not files.exists(last.path) else last.name if anchor.symbol else "its passage"
    return Location("gone", seen, stale=f"{what} is gone")
