"""Where an anchor's code has been seen, and what else looked like it at the time.

Deleting a function must not send its lesson to a similar one. So similar code that stood beside the anchored
code is noted as its twin, and is never taken for it.
"""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from pmb_lsp.code.anchors.comparison import resembling
from pmb_lsp.code.anchors.lines import mark_line
from pmb_lsp.code.anchors.regions import Region, RegionKind, Sketch, region_kind, symbol_region
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.domain.anchor import Anchor

TWIN_LIKENESS = 0.5
_MAX_TWINS = 64
_MAX_SIGHTINGS = 8
_NO_SKETCH = Sketch(frozenset(), frozenset())


class Twin(NamedTuple):
    path: str
    key: str
    likeness: float


@dataclass(frozen=True)
class Sighting:
    path: str
    name: str
    sketch: Sketch
    since: float
    twins: tuple[Twin, ...]
    surveyed_at: float = 0  # other files were searched for twins as they were then
    buried: bool = False  # its deletion was committed

    @classmethod
    def read(cls, fields: dict[str, Any]) -> "Sighting":
        twins = tuple(Twin(*twin) for twin in fields["twins"])
        plain = {name: fields[name] for name in ("path", "name", "since", "surveyed_at", "buried")}
        return cls(sketch=Sketch.read(fields["sketch"]), twins=twins, **plain)

    def written(self) -> dict[str, Any]:
        return vars(self) | {"sketch": str(self.sketch), "twins": [list(twin) for twin in self.twins]}

    def with_twins(self, twins: Iterable[Twin]) -> "Sighting":
        merged = {twin[:2]: twin for twin in (*self.twins, *twins)}
        closest = sorted(merged.values(), key=lambda twin: -twin.likeness)
        return replace(self, twins=tuple(closest[:_MAX_TWINS]))


Trail = tuple[Sighting, ...]  # the latest last


def fingerprint(region: Region, kind: RegionKind, line: int) -> dict[str, Any]:
    """What a new anchor keeps of its code. `line` is the anchored line, or the one that names the symbol."""
    # A symbol's line and a passage's are also looked for outside their region, so must be alone in the file.
    scope = region.lines if kind == "symbol" and line != region.span.line else range(len(region.source.lines))
    return {"sighting": _sight(region, kind).written(), "line": mark_line(region.source, line, scope)}


def first_trail(anchor: Anchor) -> Trail:
    if anchor.fingerprint:
        return (Sighting.read(anchor.fingerprint["sighting"]),)
    return (Sighting(anchor.path, anchor.symbol or PurePosixPath(anchor.path).name, _NO_SKETCH, 0, ()),)


def first_sketch(anchor: Anchor) -> Sketch:
    """The code as it was when the anchor was written. Each keystroke asks, so the twins are not read."""
    return Sketch.read(anchor.fingerprint["sighting"]["sketch"]) if anchor.fingerprint else _NO_SKETCH


def extended(trail: Trail, anchor: Anchor, region: Region) -> Trail:
    """The trail once the code has been seen here."""
    seen = _sight(region, region_kind(anchor))
    others = [each for each in trail if (each.path, each.name) != (seen.path, seen.name)]
    if known := [each for each in trail if each not in others]:
        # Twins in its own file were just counted again; those in other files still stand.
        elsewhere = [twin for twin in known[0].twins if twin.path != seen.path]
        seen = replace(seen, since=known[0].since, surveyed_at=known[0].surveyed_at).with_twins(elsewhere)
    else:
        seen = seen.with_twins(twin for twin in trail[-1].twins if twin[:2] != (seen.path, region.key))
    return (*others[1 - _MAX_SIGHTINGS :], seen)


def twins_in(
    sources: Sequence[Source], kind: RegionKind, sketch: Sketch, but: Region | None = None
) -> list[Twin]:
    """The regions that resemble a sketch. `but` is left out, and its overloads always count."""
    found = [each for source in sources for each in resembling(source, kind, sketch, TWIN_LIKENESS)]
    if but and but.symbol:
        overloads = (symbol_region(but.source, each) for each in but.source.named[but.name])
        found += [
            (each, alike) for each in overloads if (alike := sketch.likeness(each.sketch)) < TWIN_LIKENESS
        ]
    return [
        Twin(region.source.path, region.key, round(likeness, 2))
        for region, likeness in found
        if not (but and region.lines == but.lines)
    ]


def _sight(region: Region, kind: RegionKind) -> Sighting:
    sighting = Sighting(region.source.path, region.name, region.sketch, time.time(), ())
    return sighting.with_twins(twins_in([region.source], kind, region.sketch, but=region))
