"""What git knows of a checkout's shared files."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pmb_lsp.code.files import git_names
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.exchange.shared_files import FOLDER, parse
from pmb_lsp.store.shares import REMOVED
from pmb_lsp.workspace.checkout import Checkout, git, git_contents
from pmb_lsp.workspace.files import decode
from pmb_lsp.workspace.projects import own_git_folder

_MAX_BYTES = 64_000


class Commit(NamedTuple):
    id: str
    author: str
    subject: str


def head_stamp(checkout: Checkout) -> list[int]:
    """It changes when HEAD moves, and costs no process."""
    folder, stamp = own_git_folder(str(checkout.root)), []
    for name in ("HEAD", "logs/HEAD", "reftable"):
        with suppress(FileNotFoundError, NotADirectoryError):
            stamp.append(Path(folder, name).stat().st_ctime_ns)
    return stamp


def commits_by_name(checkout: Checkout, since: str | None = None) -> dict[str, list[Commit]]:
    """The commits of HEAD that touch each file, newest first, without those that `since` has."""
    commits = ["--ignore-missing", "HEAD", *([f"^{since}"] if since else [])]
    options = [
        "--full-history",
        "--topo-order",
        "-c",
        "--no-renames",
        "--no-show-signature",
        "--name-only",
        "-z",
    ]
    log = git(checkout, "log", *options, "--format=%x00%x00%H%x00%an%x00%s", *commits, "--", FOLDER) or ""
    found: defaultdict[str, list[Commit]] = defaultdict(list)
    fields, commit = iter(log.split("\0")), None
    for field in (each.lstrip("\n") for each in fields):
        if commit and field.startswith(f"{FOLDER}/"):
            found[field.removeprefix(f"{FOLDER}/")].append(commit)
        elif field:
            commit = Commit(field, next(fields), next(fields))
    return found


def committed_versions(
    checkout: Checkout, names: Sequence[str], commit: str = "HEAD"
) -> dict[str, str | None]:
    """`REMOVED` for a file that the commit lacks, and None for one that cannot be read."""
    contents = git_contents(checkout, [f"{commit}:{FOLDER}/{name}" for name in names])
    return dict(zip(names, map(_version_in, contents), strict=True))


def names_when_cloned(checkout: Checkout) -> set[str]:
    """The files that came with the clone, for as long as git's log of HEAD goes back to that."""
    log = git(checkout, "reflog", "show", "--no-show-signature", "--format=%H %gs", "main-worktree/HEAD")
    commit, _, event = (log or "").rstrip("\n").rpartition("\n")[2].partition(" ")
    if not event.startswith("clone:"):
        return set()
    paths = git_names(checkout, "ls-tree", "-r", "-z", "--name-only", commit, "--", FOLDER)
    return {path.removeprefix(f"{FOLDER}/") for path in paths}


def _version_in(content: bytes | None) -> str | None:
    try:
        return REMOVED if content is None else parse(decode(content[:_MAX_BYTES]))[0].version
    except InvalidInputError:
        return None
