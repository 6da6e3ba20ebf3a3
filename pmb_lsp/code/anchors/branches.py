"""Tells code that is on another branch or worktree from code that was deleted."""

from collections.abc import Iterator
from pathlib import Path

from pmb_lsp.code.anchors.following import follow
from pmb_lsp.code.anchors.trail import Trail
from pmb_lsp.code.anchors.views import OneFile
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.workspace.checkout import Checkout, git, git_blobs
from pmb_lsp.workspace.files import decode, read_source

_MAX_VERSIONS = 50


def is_elsewhere(checkout: Checkout, anchor: Anchor, trail: Trail) -> bool:
    """It exists somewhere else, and this checkout's history never had it. If it had, it was deleted here."""
    paths = list(dict.fromkeys(sighting.path for sighting in trail))

    def holds_it(source: Source) -> bool:
        return follow(anchor, trail, OneFile(source))[0].is_found

    newest_first = ("--sort=-committerdate", f"--count={_MAX_VERSIONS}", "--format=%(objectname)")
    tips = (
        git(checkout, "for-each-ref", *newest_first, "refs/heads", "refs/remotes", "refs/stash") or ""
    ).split()
    # Untracked files are in a stash's third parent.
    others = _versions(checkout, [*tips, "refs/stash^3"], paths)
    if not any(map(holds_it, others)) and not any(map(holds_it, _in_other_worktrees(checkout, paths))):
        return False
    past = (git(checkout, "rev-list", f"--max-count={_MAX_VERSIONS}", "HEAD", "--", *paths) or "").split()
    return not any(map(holds_it, _versions(checkout, past, paths)))


def _versions(checkout: Checkout, commits: list[str], paths: list[str]) -> Iterator[Source]:
    for path in paths:
        for blob in dict.fromkeys(git_blobs(checkout, [f"{commit}:{path}" for commit in commits])):
            yield Source(path, decode(blob))


def _in_other_worktrees(checkout: Checkout, paths: list[str]) -> Iterator[Source]:
    for line in (git(checkout, "worktree", "list", "--porcelain") or "").splitlines():
        if (
            line.startswith("worktree ")
            and (root := Path(line.removeprefix("worktree ")).resolve()) != checkout.root
        ):
            yield from (
                Source(path, text) for path in paths if (text := read_source(root / path)) is not None
            )
