"""Compares a sketch with the regions of one file. A long file is indexed once, for all of its anchors."""

from collections import Counter, defaultdict
from itertools import chain

from pmb_lsp.code.anchors.regions import MAX_FEATURES, Region, RegionKind, Sketch, regions
from pmb_lsp.code.syntax.source import Source


def resembling(source: Source, kind: RegionKind, sketch: Sketch, least: float) -> list[tuple[Region, float]]:
    """The regions that are at least so alike, with their likeness, in the order of the file."""
    index = source.derive(_SketchIndex, kind)
    found = ((number, sketch.likeness(index.sketches[number])) for number in index.candidates(sketch, least))
    return [
        (Region(source, *index.places[number]), likeness) for number, likeness in found if likeness >= least
    ]


def region_keys(source: Source, kind: RegionKind) -> set[str]:
    return source.derive(_keys, kind)


def _keys(source: Source, kind: RegionKind) -> set[str]:
    return {region.key for region in regions(source, kind)}


class _SketchIndex:
    """It holds no region, since a cycle through the source would keep each old version's tree in memory."""

    def __init__(self, source: Source, kind: RegionKind) -> None:
        found = regions(source, kind)
        self.places = [(each.name, each.lines, each.symbol) for each in found]
        self.sketches = [each.sketch for each in found]
        self._in_body: defaultdict[int, list[int]] = defaultdict(list)
        self._in_head: defaultdict[int, list[int]] = defaultdict(list)
        for number, sketch in enumerate(self.sketches):
            for features, holders in ((sketch.body, self._in_body), (sketch.head, self._in_head)):
                for feature in features:
                    holders[feature].append(number)

    def candidates(self, sketch: Sketch, least: float) -> list[int]:
        """Those that share enough features. This errs only by passing too many.

        Likeness is at most 2 * shared / (weight + shared). Where full sets are sampled, one still weighs
        `MAX_FEATURES`.
        """
        weight = min(2 * len(sketch.body) + len(sketch.head), MAX_FEATURES)
        if not (needed := int(least * weight / (2 - least))):
            return [*range(len(self.sketches))]
        in_body = [self._in_body.get(feature, ()) for feature in sketch.body]
        shared = Counter(chain(*in_body, *in_body, *(self._in_head.get(each, ()) for each in sketch.head)))
        return sorted(number for number, count in shared.items() if count >= needed)
