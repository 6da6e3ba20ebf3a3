"""Searching for code that has left every place where it was seen."""

from pathlib import PurePosixPath
from typing import NamedTuple

from pmb_lsp.code.anchors.regions import Region, RegionKind, regions
from pmb_lsp.code.anchors.trail import Sighting, Trail, Twin
from pmb_lsp.code.anchors.views import Files, OneFile

MARGIN = 0.1
# With fewer features than this, a body is boilerplate that any function might have.
_SLIGHT_BODY = 8
_STUB_BODY = 2
_CLOCK_GRAIN = 0.005


class Candidate(NamedTuple):
    region: Region
    likeness: float
    score: float


def lookalikes(kind: RegionKind, trail: Trail, files: Files) -> list[Candidate]:
    """Code that has newly appeared and could be the anchored code, best first."""
    last = trail[-1]
    twins = {twin[:2] for sighting in trail for twin in sighting.twins}
    found = []
    for path in dict.fromkeys([last.path, *files.resembling(last, kind)]):
        source = files.source(path)
        for region in regions(source, kind) if source else []:
            likeness = last.sketch.likeness(region.sketch)
            alike = likeness >= _needed_likeness(last, region)
            if (
                alike
                and twins.isdisjoint({(path, region.key), (path, region.content_key)})
                and _may_be_new(last, region, files)
            ):
                found.append(Candidate(region, likeness, likeness + _kinship(last.path, last.name, region)))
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
        usual, slight = 0.5, 0.6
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
    return MARGIN * 1.5 * ((region.name == name) + same_short_name + renamed_folder)


def could_be_a_twin(candidate: Candidate, kind: RegionKind, last: Sighting, files: Files) -> bool:
    """A twin that has left its place too has a claim on the candidate."""

    def has_left(twin: Twin) -> bool:
        source = files.source(twin.path)
        if source is None:
            return not isinstance(files, OneFile)
        return all(region.key != twin.key for region in regions(source, kind))

    ours = _kinship(last.path, last.name, candidate.region)
    return any(
        candidate.likeness < twin.likeness + MARGIN / 2
        and _kinship(twin.path, twin.key.partition("#")[0], candidate.region) >= ours
        and has_left(twin)
        for twin in last.twins
    )
