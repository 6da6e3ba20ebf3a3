"""Finds an anchor's code on disk with git's help, which tells a deletion from a rename or another branch."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache, partial
from itertools import product

from pmb_lsp.code.anchors.file_sets import CheckoutFiles, OneFile
from pmb_lsp.code.anchors.location import FOUND, Location, State
from pmb_lsp.code.anchors.regions import Region, region_kind
from pmb_lsp.code.anchors.search import follow
from pmb_lsp.code.anchors.trail import Trail, extended, twins_in
from pmb_lsp.code.files import git_names, shared_source, sources_under
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.workspace.checkout import Checkout, git, git_blobs, worktrees
from pmb_lsp.workspace.files import decode

_RECENT_VERSIONS = 50
_COMMITS_AT_ONCE = 400  # Windows limits a command line to 32,767 characters
_BRANCHES = ("--branches", "--remotes")
_RENAMES = ("-z", "--name-status", "--find-renames", "--diff-filter=R")


class GitAnswers:
    """Each question is asked once. The anchors that were lost together mostly have the same ones."""

    def __init__(self, checkout: Checkout) -> None:
        self.checkout = checkout
        self.text = cache(partial(git, checkout))
        self.worktrees = cache(partial(worktrees, checkout))

    def words(self, *arguments: str) -> list[str]:
        return (self.text(*arguments) or "").split()


def follow_in_checkout(
    anchor: Anchor, trail: Trail, files: CheckoutFiles, answers: GitAnswers
) -> tuple[Location, Trail]:
    """The location, and the trail updated with it."""
    location, region = follow(anchor, trail, files)
    is_lost_binary = location.state == "gone" and anchor.kind == "file" and not anchor.fingerprint
    if is_lost_binary and (path := _renamed_to(files.checkout, trail[-1].path)):
        trail = (*(each for each in trail if each.path != path), replace(trail[-1], path=path, buried=False))
        return follow(anchor, trail, files)[0], trail
    while region and (with_twins := _with_committed_twins(anchor, trail, region, files)) != trail:
        trail = with_twins
        location, region = follow(anchor, trail, files)
    # On a branch that never had the code, a lookalike is no move, and a difference is no rewrite.
    has_moved = region and all((each.path, each.name) != (region.source.path, region.name) for each in trail)
    states: tuple[State, ...] = ("here",) if location.state == "changed" else FOUND
    if (has_moved or location.state != "here") and _is_elsewhere(answers, anchor, trail, states):
        seen = replace(anchor, path=trail[-1].path)
        return Location("elsewhere", seen, stale="its code is on another branch or worktree"), trail
    is_newly_gone = location.state == "gone" and not trail[-1].buried
    if is_newly_gone and _deletion_is_committed(answers, anchor, trail):
        return location, (*trail[:-1], replace(trail[-1], buried=True))
    return location, extended(trail, anchor, region) if region else trail


def _with_committed_twins(anchor: Anchor, trail: Trail, candidate: Region, files: CheckoutFiles) -> Trail:
    """If the code moved before its twins were looked for, take them from the anchor's commit."""
    last, commit, path = trail[-1], (anchor.fingerprint or {}).get("commit"), candidate.source.path
    if last.surveyed_at or not commit or any(each.path == path for each in trail):
        return trail
    then = [shared_source(path, decode(blob)) for blob in git_blobs(files.checkout, [f"{commit}:{path}"])]
    return (*trail[:-1], last.with_twins(twins_in(then, region_kind(anchor), last.sketch)))


@dataclass(frozen=True, slots=True)
class _Sought:
    checkout: Checkout
    anchor: Anchor = field(hash=False)
    trail: Trail
    states: tuple[State, ...]

    def is_in(self, sources: Iterable[Source]) -> bool:
        return any(follow(self.anchor, self.trail, OneFile(each))[0].state in self.states for each in sources)


def _is_elsewhere(answers: GitAnswers, anchor: Anchor, trail: Trail, states: tuple[State, ...]) -> bool:
    """Whether another branch, stash or worktree has the code, and this checkout's commits never did."""
    sought, paths = (
        _Sought(answers.checkout, anchor, trail, states),
        list(dict.fromkeys(each.path for each in trail)),
    )
    stashes = answers.words("rev-list", "--walk-reflogs", "refs/stash")
    # Untracked files are in a stash's third parent.
    tips = [*_BRANCHES, *stashes, *(f"{stash}^3" for stash in stashes)]
    in_worktrees = (each for root in answers.worktrees()[1:] for each in sources_under(root, paths))
    is_there = _is_committed(answers, sought, tips, paths) or sought.is_in(in_worktrees)
    return is_there and not _was_ever_here(answers, sought, paths)


def _deletion_is_committed(answers: GitAnswers, anchor: Anchor, trail: Trail) -> bool:
    """Whether HEAD lacks code that an earlier commit had. An uncommitted deletion may be half of a move."""
    sought, paths = _Sought(answers.checkout, anchor, trail, FOUND), [trail[-1].path]
    return not _is_committed(answers, sought, ["HEAD"], paths) and _was_ever_here(answers, sought, paths)


def _was_ever_here(answers: GitAnswers, sought: _Sought, paths: list[str]) -> bool:
    return any(_is_committed(answers, sought, each, paths) for each in _landmarks(answers, sought, paths))


def _landmarks(answers: GitAnswers, sought: _Sought, paths: list[str]) -> Iterator[list[str]]:
    """The ancestors of HEAD likeliest to have the code. Parsing every version would take minutes."""
    yield answers.words("rev-list", f"--max-count={_RECENT_VERSIONS}", "HEAD", "--", *paths)
    # Where the branches that may still have it were forked.
    outside = answers.words("rev-list", "--boundary", *_BRANCHES, "^HEAD")
    yield [each.removeprefix("-") for each in outside if each.startswith("-")]
    branches = ("refs/heads", "refs/remotes")
    yield answers.words("for-each-ref", "--merged=HEAD", "--format=%(objectname)", *branches)
    # Where its name came and went, as with a squashed branch.
    for name in {each.name.rpartition(".")[2] for each in sought.trail if sought.anchor.symbol}:
        options = ("--no-textconv", "--no-show-signature", "--format=%H %P")
        yield answers.words("log", f"-S{name}", *options, "HEAD", "--", *paths)


def _is_committed(answers: GitAnswers, sought: _Sought, commits: list[str], paths: list[str]) -> bool:
    """Each version of a file is listed once, however many commits have it."""
    listing = ("rev-list", "--objects", "--no-walk", "--sparse", "--ignore-missing")
    for start, path in product(range(0, len(commits), _COMMITS_AT_ONCE), paths):
        some = commits[start : start + _COMMITS_AT_ONCE]
        for line in (answers.text(*listing, *some, "--", path) or "").split("\n"):
            blob, _, name = line.partition(" ")
            if name == path and _blob_holds(sought, path, blob):
                return True
    return False


@lru_cache(maxsize=4_096)
def _blob_holds(sought: _Sought, path: str, blob: str) -> bool:
    """A lost anchor is looked for again and again, and a blob never changes."""
    return sought.is_in(_blob_sources(sought.checkout, path, blob))


@lru_cache(maxsize=8)
def _blob_sources(checkout: Checkout, path: str, blob: str) -> list[Source]:
    return [shared_source(path, decode(data)) for data in git_blobs(checkout, [blob])]


def _renamed_to(checkout: Checkout, path: str) -> str | None:
    """Where a file with no text to match is now, if its renames are staged or committed."""
    seen = {path}
    while (moved := _last_rename(checkout, path)) and moved not in seen:
        if (checkout.root / moved).is_file():
            # Git pairs any empty file with any other.
            return moved if (checkout.root / moved).stat().st_size else None
        seen.add(path := moved)
    return None


def _last_rename(checkout: Checkout, path: str) -> str | None:
    if staged := _renames(checkout, "diff-index", "--cached", "HEAD").get(path):
        return staged
    commit = (git(checkout, "rev-list", "-1", "HEAD", "--", path) or "").strip()
    return _renames(checkout, "diff-tree", "-r", "--no-commit-id", commit).get(path) if commit else None


def _renames(checkout: Checkout, command: str, *arguments: str) -> dict[str, str]:
    fields = git_names(checkout, command, *_RENAMES, *arguments, "--")
    return dict(zip(fields[1::3], fields[2::3], strict=True))
