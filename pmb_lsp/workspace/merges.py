"""Whether a branch's commits have reached the default branch, as themselves or as a squash or a rebase."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pmb_lsp.workspace.checkout import Checkout, git
from pmb_lsp.workspace.projects import common_git_folder

# Whatever the repository's configuration says, no program runs and the output has one form.
_PATCH = (
    *("-p", "-U0", "--full-index", "--no-renames", "--no-ext-diff", "--no-textconv", "--no-color"),
    *("--no-relative", "--submodule=short", "--src-prefix=a/", "--dst-prefix=b/"),
)
_LOG = ("-c", "log.follow=false", "log", "--no-show-signature", "--no-merges", "--full-history")
_MAX_PATHS = 300  # on one command line
_MAX_COMMITS = 500  # the newest that touch the branch's files
_MAX_LOOSE = 500


class Edit(NamedTuple):
    """A line that a file gained or lost. Unlike a patch, it is the same wherever the line stands."""

    file: str
    line: str
    is_added: bool


class Commit(NamedTuple):
    id: str
    label: str  # its author, their date and its subject, all of which a rebase keeps
    message: str
    edits: frozenset[Edit]


def is_ancestor(checkout: Checkout, commit: str, of: str) -> bool:
    return git(checkout, "merge-base", "--is-ancestor", commit, of) is not None


def second_parent(checkout: Checkout, merge: str) -> str:
    """Empty if it has none."""
    return (git(checkout, "rev-parse", "--verify", "-q", f"{merge}^2") or "").strip()


def has_merged(checkout: Checkout, tip: str, into: str, *, is_last: bool = True) -> bool:
    """Whether `into` has the branch's changes up to `tip`.

    If the branch has later commits (`is_last` is false), copies of its first commits are a cherry-pick and
    not a rebase. Then only a real merge or a squash counts.
    """
    base = (git(checkout, "merge-base", tip, into) or "").strip()
    if base == tip or base in ("", into):
        return base == tip
    if not (paths := _paths(checkout, base, tip)):
        return False
    limit = ["--", *(paths if len(paths) <= _MAX_PATHS else ())]
    if not (theirs := _commits(checkout, f"{tip}..{into}", limit)):
        return False
    ours = _commits(checkout, f"{into}..{tip}", limit)
    wanted = _edits(git(checkout, "diff-tree", "-r", *_PATCH, base, tip, *limit) or "")
    if not wanted:
        return False
    if any(_is_squash_of(each, tip) for each in theirs):
        return True
    if is_last:
        return _have_landed(wanted, ours, theirs)
    labels = {each.label for each in ours}
    return any(each.edits == wanted and each.label not in labels for each in theirs)


def merged_under_name(checkout: Checkout, name: str, since: str, into: Sequence[str]) -> list[str]:
    """The tips that merge commits after `since` say they took from a branch of this name."""
    listed = git(checkout, "rev-list", "--merges", "--format=%P %s", *into, f"^{since}", "--") or ""
    naming = rf"^\w+ (\w+) Merge[^\n]*?(?:branch '(?:[^/' ]+/)?|from [^/ ]+/|in ){re.escape(name)}(?:'| |$)"
    return re.findall(naming, listed, re.MULTILINE)


def orphaned_tips(checkout: Checkout, written_after: float) -> list[str]:
    """The ends of new lines of commits that no ref or reflog leads to, as a removed worktree leaves them."""
    objects = Path(common_git_folder(str(checkout.root)) or checkout.root, "objects")
    # Only loose objects are new, and listing them costs little where `git fsck` takes minutes.
    folders = (each for each in objects.glob("??") if _is_newer(each, written_after))
    new = [each for folder in folders for each in folder.glob("[0-9a-f]*") if _is_newer(each, written_after)]
    if not 0 < len(new) <= _MAX_LOOSE:
        return []
    names = [each.parent.name + each.name for each in new]
    listed = git(checkout, "rev-list", "--parents", "--ignore-missing", *names, "--not", "--all", "--reflog")
    lines = [line.split() for line in (listed or "").splitlines()]
    parents = {parent for line in lines for parent in line[1:]}
    return [line[0] for line in lines if line[0] not in parents]


def is_shallow(checkout: Checkout) -> bool:
    return (common := common_git_folder(str(checkout.root))) is not None and Path(common, "shallow").exists()


def _have_landed(wanted: frozenset[Edit], ours: list[Commit], theirs: list[Commit]) -> bool:
    """Each of the branch's edits is in some commit since the fork, whatever later commits did to it."""
    landed = {edit for each in theirs for edit in each.edits}
    by_label = {each.label: each for each in theirs}
    for own in ours:  # a conflict changes some of a rebased commit's lines
        if (copy := by_label.get(own.label)) and 2 * len(own.edits & copy.edits) > len(own.edits):
            landed |= own.edits
    # An earlier squash may have brought lines that the branch later took out. Their removal must land too.
    every = {edit for each in ours for edit in each.edits}
    brought = {edit for each in theirs if each.edits <= every for edit in each.edits} - wanted
    return wanted <= landed and all(edit._replace(is_added=not edit.is_added) in landed for edit in brought)


def _is_squash_of(commit: Commit, tip: str) -> bool:
    """By the message that `git merge --squash` offers, which holds even if a conflict changed the lines."""
    return f"Squashed commit of the following:\n\ncommit {tip}" in commit.message


def _paths(checkout: Checkout, base: str, tip: str) -> list[str]:
    names = ("--name-only", "--no-renames", "--no-relative", "-z")
    net = git(checkout, "diff-tree", "-r", *names, base, tip) or ""
    passing = git(checkout, *_LOG, "--format=", *names, f"{base}..{tip}", "--") or ""
    return sorted({*net.split("\0"), *passing.split("\0")} - {""})


def _commits(checkout: Checkout, span: str, limit: Sequence[str]) -> list[Commit]:
    form = "--format=%x00%x00%H%x00%ae %at %s%x00%B%x00."
    output = git(checkout, *_LOG, f"--max-count={_MAX_COMMITS}", form, *_PATCH, span, *limit) or ""
    # No line of a patch begins with a null.
    fields = (each.split("\0", 3) for each in f"\n{output}".split("\n\0\0")[1:])
    return [Commit(name, label, message, _edits(patch)) for name, label, message, patch in fields]


def _edits(patch: str) -> frozenset[Edit]:
    """Leaves out lines that only moved, so the edits of several commits add up to those of their squash."""
    edits: set[Edit] = set()
    for section in f"\n{patch}".split("\ndiff --git ")[1:]:
        header, _, hunks = section.partition("\n@@")
        file, gained = header.partition("\n")[0], Counter[str]()
        for line in hunks.split("\n"):
            if line.startswith(("+", "-")):
                gained[line[1:]] += 1 if line[0] == "+" else -1
        lines = {Edit(file, line, count > 0) for line, count in gained.items() if count}
        # A binary or empty file, a new order or a new mode is known by its result.
        results = re.findall(r"^(?:index \w+\.\.|new mode )(\w+)", header, re.MULTILINE)
        edits |= lines or {Edit(file, each, True) for each in results}
    return frozenset(edits)


def _is_newer(path: Path, moment: float) -> bool:
    try:
        return path.stat().st_mtime >= moment
    except FileNotFoundError:  # git has just packed it
        return False
