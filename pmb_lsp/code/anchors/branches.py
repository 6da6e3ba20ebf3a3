"""Tells code that is on another branch or worktree from code that was deleted."""

from collections.abc import Collection, Iterable, Iterator
from itertools import chain

from pmb_lsp.code.anchors.following import follow
from pmb_lsp.code.anchors.location import FOUND, State
from pmb_lsp.code.anchors.trail import Trail
from pmb_lsp.code.anchors.views import OneFile
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.workspace.checkout import Checkout, git, git_blobs, worktrees
from pmb_lsp.workspace.files import decode, read_source

_MAX_VERSIONS = 50


def is_elsewhere(checkout: Checkout, anchor: Anchor, trail: Trail, states: Collection[State]) -> bool:
    """It is in one of these states somewhere else, and never was in this checkout's history."""
    paths = list(dict.fromkeys(sighting.path for sighting in trail))
    newest_first = ("--sort=-committerdate", f"--count={_MAX_VERSIONS}", "--format=%(objectname)")
    tips = (git(checkout, "for-each-ref", *newest_first, "refs/heads", "refs/remotes") or "").split()
    stashes = (git(checkout, "rev-list", "--walk-reflogs", f"-{_MAX_VERSIONS}", "refs/stash") or "").split()
    # Untracked files are in a stash's third parent.
    others = versions(checkout, [*tips, *stashes, *(f"{stash}^3" for stash in stashes)], paths)
    if not _any_holds(chain(others, _in_other_worktrees(checkout, paths)), anchor, trail, states):
        return False
    return not _any_holds(_history(checkout, paths), anchor, trail, states)


def deletion_is_committed(checkout: Checkout, anchor: Anchor, trail: Trail) -> bool:
    """HEAD lacks it and an earlier commit had it. Until then, it may be on its way to another file."""
    paths = [trail[-1].path]
    if _any_holds(versions(checkout, ["HEAD"], paths), anchor, trail, FOUND):
        return False
    return _any_holds(_history(checkout, paths), anchor, trail, FOUND)


def _any_holds(sources: Iterable[Source], anchor: Anchor, trail: Trail, states: Collection[State]) -> bool:
    return any(follow(anchor, trail, OneFile(source))[0].state in states for source in sources)


def _history(checkout: Checkout, paths: list[str]) -> Iterator[Source]:
    commits = git(checkout, "rev-list", f"--max-count={_MAX_VERSIONS}", "HEAD", "--", *paths) or ""
    return versions(checkout, commits.split(), paths)


def versions(checkout: Checkout, commits: list[str], paths: list[str]) -> Iterator[Source]:
    for path in paths:
        for blob in dict.fromkeys(git_blobs(checkout, [f"{commit}:{path}" for commit in commits])):
            yield Source(path, decode(blob))


def _in_other_worktrees(checkout: Checkout, paths: list[str]) -> Iterator[Source]:
    for root in worktrees(checkout)[1:]:
        yield from (Source(path, text) for path in paths if (text := read_source(root / path)) is not None)
