"""Following an anchor on disk, with what git knows about how the checkout came to be as it is."""

from dataclasses import replace

from pmb_lsp.code.anchors.branches import deletion_is_committed, is_elsewhere, versions
from pmb_lsp.code.anchors.following import follow
from pmb_lsp.code.anchors.location import FOUND, Location, State
from pmb_lsp.code.anchors.regions import Region, region_kind
from pmb_lsp.code.anchors.renames import renamed_to
from pmb_lsp.code.anchors.trail import Trail, extended, twins_in
from pmb_lsp.code.anchors.views import CheckoutFiles
from pmb_lsp.domain.anchor import Anchor


def follow_in_checkout(anchor: Anchor, trail: Trail, files: CheckoutFiles) -> tuple[Location, Trail]:
    """The location, and the trail with what was learnt."""
    location, region = follow(anchor, trail, files)
    is_lost_binary = location.state == "gone" and anchor.kind == "file" and not anchor.fingerprint
    if is_lost_binary and (path := renamed_to(files.checkout, trail[-1].path)):
        trail = (*(each for each in trail if each.path != path), replace(trail[-1], path=path, buried=False))
        return follow(anchor, trail, files)[0], trail
    while region and (wiser := _with_committed_twins(anchor, trail, region, files)) != trail:
        trail = wiser
        location, region = follow(anchor, trail, files)
    # On a branch that never had the code, a lookalike is no move, and a difference is no rewrite.
    has_moved = region and all((each.path, each.name) != (region.source.path, region.name) for each in trail)
    states: tuple[State, ...] = ("here",) if location.state == "changed" else FOUND
    if (has_moved or location.state != "here") and is_elsewhere(files.checkout, anchor, trail, states):
        seen = replace(anchor, path=trail[-1].path)
        return Location("elsewhere", seen, stale="its code is on another branch or worktree"), trail
    if (
        location.state == "gone"
        and not trail[-1].buried
        and deletion_is_committed(files.checkout, anchor, trail)
    ):
        return location, (*trail[:-1], replace(trail[-1], buried=True))
    return location, extended(trail, anchor, region) if region else trail


def _with_committed_twins(anchor: Anchor, trail: Trail, candidate: Region, files: CheckoutFiles) -> Trail:
    """The code may have left before its twins were looked for. Its anchor's commit has them."""
    last, commit, path = trail[-1], (anchor.fingerprint or {}).get("commit"), candidate.source.path
    if last.surveyed_at or not commit or any(each.path == path for each in trail):
        return trail
    then = list(versions(files.checkout, [commit], [path]))
    return (*trail[:-1], last.with_twins(twins_in(then, region_kind(anchor), last.sketch)))
