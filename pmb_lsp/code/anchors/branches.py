"""Tells code that is on another branch or worktree from code that was deleted."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import product

from pmb_lsp.code.anchors.following import follow
from pmb_lsp.code.anchors.location import FOUND, State
from pmb_lsp.code.anchors.trail import Trail
from pmb_lsp.code.anchors.views import OneFile
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.workspace.checkout import Checkout, git, git_blobs, worktrees
from pmb_lsp.workspace.files import decode, read_source

_RECENT_VERSIONS = 50
_COMMITS_AT_ONCE = 400  # Windows limits a command line to 32,767 characters
_BRANCHES = ("--branches", "--remotes")


@dataclass(frozen=True, slots=True)
class _Sought:
    anchor: Anchor = field(hash=False)
    trail: Trail
    states: tuple[State, ...]

    def is_in(self, sources: Iterable[Source]) -> bool:
        return any(follow(self.anchor, self.trail, OneFile(each))[0].state in self.states for each in sources)


def is_elsewhere(checkout: Checkout, anchor: Anchor, trail: Trail, states: Collection[State]) -> bool:
    """It is in one of these states somewhere else, and never was in this checkout's history."""
    sought, paths = _Sought(anchor, trail, tuple(states)), list(dict.fromkeys(each.path for each in trail))
    stashes = _words(checkout, "rev-list", "--walk-reflogs", "refs/stash")
    # Untracked files are in a stash's third parent.
    tips = [*_BRANCHES, *stashes, *(f"{stash}^3" for stash in stashes)]
    is_there = _is_committed(checkout, sought, tips, paths) or sought.is_in(_in_worktrees(checkout, paths))
    return is_there and not _was_ever_here(checkout, sought, paths)


def deletion_is_committed(checkout: Checkout, anchor: Anchor, trail: Trail) -> bool:
    """HEAD lacks it and an earlier commit had it. Until then, it may be on its way to another file."""
    sought, paths = _Sought(anchor, trail, FOUND), [trail[-1].path]
    return not _is_committed(checkout, sought, ["HEAD"], paths) and _was_ever_here(checkout, sought, paths)


def versions(checkout: Checkout, commits: list[str], paths: list[str]) -> Iterator[Source]:
    for path in paths:
        for blob in dict.fromkeys(git_blobs(checkout, [f"{commit}:{path}" for commit in commits])):
            yield Source(path, decode(blob))


def _was_ever_here(checkout: Checkout, sought: _Sought, paths: list[str]) -> bool:
    return any(_is_committed(checkout, sought, each, paths) for each in _landmarks(checkout, sought, paths))


def _landmarks(checkout: Checkout, sought: _Sought, paths: list[str]) -> Iterator[list[str]]:
    """The commits of HEAD's history that would have the code. Parsing every version would take minutes."""
    yield _words(checkout, "rev-list", f"--max-count={_RECENT_VERSIONS}", "HEAD", "--", *paths)
    # Where the branches that may still have it were forked.
    outside = _words(checkout, "rev-list", "--boundary", *_BRANCHES, "^HEAD")
    yield [each.removeprefix("-") for each in outside if each.startswith("-")]
    yield _words(
        checkout, "for-each-ref", "--merged=HEAD", "--format=%(objectname)", "refs/heads", "refs/remotes"
    )
    # Where its name came and went, as with a squashed branch.
    for name in {each.name.rpartition(".")[2] for each in sought.trail if sought.anchor.symbol}:
        yield _words(
            checkout,
            "log",
            f"-S{name}",
            "--no-textconv",
            "--no-show-signature",
            "--format=%H %P",
            "HEAD",
            "--",
            *paths,
        )


def _is_committed(checkout: Checkout, sought: _Sought, commits: list[str], paths: list[str]) -> bool:
    """Each version of a file is listed once, however many commits have it."""
    listing = ("rev-list", "--objects", "--no-walk", "--sparse", "--ignore-missing")
    for start, path in product(range(0, len(commits), _COMMITS_AT_ONCE), paths):
        some = commits[start : start + _COMMITS_AT_ONCE]
        for line in (git(checkout, *listing, *some, "--", path) or "").split("\n"):
            blob, _, name = line.partition(" ")
            if name == path and _blob_holds(checkout, path, blob, sought):
                return True
    return False


@lru_cache(maxsize=4_096)
def _blob_holds(checkout: Checkout, path: str, blob: str, sought: _Sought) -> bool:
    """A lost anchor is looked for again and again, and a blob never changes."""
    return sought.is_in(Source(path, decode(data)) for data in git_blobs(checkout, [blob]))


def _in_worktrees(checkout: Checkout, paths: list[str]) -> Iterator[Source]:
    for root in worktrees(checkout)[1:]:
        yield from (Source(path, text) for path in paths if (text := read_source(root / path)) is not None)


def _words(checkout: Checkout, *arguments: str) -> list[str]:
    return (git(checkout, *arguments) or "").split()
