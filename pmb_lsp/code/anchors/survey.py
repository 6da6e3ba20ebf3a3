"""Searching other files for an anchor's twins, while its own code is still in place."""

import time
from collections.abc import Mapping
from dataclasses import replace

from pmb_lsp.code.anchors.regions import RegionKind
from pmb_lsp.code.anchors.trail import Sighting, Twin, twins_in
from pmb_lsp.code.files import saved_source
from pmb_lsp.code.index import CodeIndex
from pmb_lsp.code.worker import Worker
from pmb_lsp.workspace.checkout import Checkout

# A fresh copy may be the first half of a move. It is a twin only once it has stood this long.
_GRACE_SECONDS = 5
_NAMESAKE_GRACE_SECONDS = 600


def survey(
    checkout: Checkout,
    index: CodeIndex,
    worker: Worker,
    sighting: Sighting,
    kind: RegionKind,
    searched: Mapping[str, int],
) -> tuple[Sighting, dict[str, int]]:
    """`searched` has the digests of files that need no search. So has the answer, of those looked at now."""
    resembling = index.resembling(sighting, kind, sighting.surveyed_at)
    files = {path: file for path in resembling if path != sighting.path and (file := index.file(path))}
    digests = {path: file.digest or 0 for path, file in files.items()}
    paths = [path for path, digest in digests.items() if searched.get(path) != digest]
    twins = worker.run(_find_twins, checkout, paths, sighting, kind) if paths else []
    now = time.time()

    def is_fresh(twin: Twin) -> bool:
        is_namesake = twin.key.partition("#")[0] == sighting.name
        grace = _NAMESAKE_GRACE_SECONDS if is_namesake else _GRACE_SECONDS
        return files[twin.path].changed_at > max(sighting.since, now - grace)

    # A file that holds a fresh copy is looked at again.
    again = {twin.path: files[twin.path].changed_at - 0.001 for twin in twins if is_fresh(twin)}
    surveyed = replace(sighting, surveyed_at=min(again.values(), default=index.newest_change))
    done = {path: digest for path, digest in digests.items() if path not in again}
    return surveyed.with_twins(twin for twin in twins if not is_fresh(twin)), done


def _find_twins(checkout: Checkout, paths: list[str], sighting: Sighting, kind: RegionKind) -> list[Twin]:
    sources = [source for path in paths if (source := saved_source(checkout, path))]
    return twins_in(sources, kind, sighting.sketch)
