"""Where an anchor's code is, and whether the memory can still be trusted there."""

from dataclasses import dataclass, replace
from typing import Literal

from pmb_lsp.code.anchors.file_sets import Files
from pmb_lsp.code.anchors.lines import find_line
from pmb_lsp.code.anchors.regions import Region
from pmb_lsp.code.anchors.trail import Sighting, first_sketch
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.code.syntax.symbols import Span
from pmb_lsp.domain.anchor import Anchor

State = Literal["here", "changed", "ambiguous", "gone", "elsewhere", "waiting"]
FOUND: tuple[State, ...] = ("here", "changed")

_COPY_LIKENESS = 0.95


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
        return self.state in FOUND


def location_in(anchor: Anchor, region: Region) -> Location:
    source = region.source
    here = replace(anchor, path=source.path, symbol=region.name if region.symbol else None)
    if anchor.kind == "line" and anchor.fingerprint:
        if (line := find_line(anchor.fingerprint["line"], source, region.lines)) is not None:
            return location_on_line(here, source, line)
        here = replace(here, line=region.span.line + 1)
        return Location("changed", here, (region.span,), region.lines, "its line was changed or removed")
    if region.symbol is None:
        return Location("here", here, (region.span,), region.lines)
    spans = tuple(dict.fromkeys([region.span, *(each.span for each in source.named[region.name])]))
    if not region.symbol.broken and first_sketch(anchor).was_rewritten_as(region.sketch):
        stale = f"{region.name} has changed a lot since this was written"
        return Location("changed", here, spans, region.lines, stale)
    return Location("here", here, spans, region.lines)


def location_on_line(anchor: Anchor, source: Source, line: int) -> Location:
    here = replace(anchor, path=source.path, line=line + 1)
    return Location("here", here, (source.whole_line(line),), range(line, line + 1))


def lost_location(anchor: Anchor, last: Sighting, rivals: list[Region], files: Files) -> Location:
    seen = replace(anchor, path=last.path, symbol=last.name if anchor.symbol else None)
    if places := ", ".join(f"{each.source.path}:{each.span.line + 1}" for each in rivals[:3]):
        return Location("ambiguous", seen, stale=f"its code cannot be told from code like it: see {places}")
    what = "its file" if not files.exists(last.path) else last.name if anchor.symbol else "its passage"
    copies = (twin for twin in last.twins if twin.likeness >= _COPY_LIKENESS and files.exists(twin.path))
    copy = next((twin for twin in copies if anchor.symbol and "#" not in twin.key), None)
    hint = f", though a copy was seen at {copy.path}::{copy.key}" if copy else ""
    return Location("gone", seen, stale=f"{what} is gone{hint}")
