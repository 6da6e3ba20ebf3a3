"""What git knows of a checkout's shared files."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from pmb_lsp.code.files import git_names
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.text import conflict_line
from pmb_lsp.exchange.shared_files import FOLDER, SharedLesson, parse
from pmb_lsp.workspace.checkout import Checkout, git, git_contents
from pmb_lsp.workspace.files import decode
from pmb_lsp.workspace.projects import own_git_folder

_MAX_BYTES = 64_000
_LOG_OPTIONS = (
    "--full-history",
    "--topo-order",
    "-c",
    "--raw",
    "--root",
    "--no-abbrev",
    "--no-renames",
    "--no-show-signature",
    "-z",
)


class FileChange(NamedTuple):
    """What one commit did to one file."""

    commit: str
    author: str
    subject: str
    before: str  # a blob's id, or nothing
    after: str
    age: int  # the commit's place in the log


def head_stamp(checkout: Checkout) -> list[int]:
    """It changes when HEAD moves, and costs no process."""
    folder, stamp = own_git_folder(str(checkout.root)), []
    for name in ("HEAD", "logs/HEAD", "reftable"):
        with suppress(FileNotFoundError, NotADirectoryError):
            stamp.append(Path(folder, name).stat().st_ctime_ns)
    return stamp


@lru_cache(maxsize=8)
def changes_by_name(checkout: Checkout, head: str, since: str | None = None) -> dict[str, list[FileChange]]:
    """Newest first, in the history of the commit `head`, without what `since` has."""
    commits = ["--ignore-missing", head, *([f"^{since}"] if since else [])]
    options = [*_LOG_OPTIONS, "--format=%x01%H%x00%an%x00%s"]
    log = git(checkout, "log", *options, *commits, "--", FOLDER) if head else None
    fields = iter((log or "").split("\0"))
    found: defaultdict[str, list[FileChange]] = defaultdict(list)
    for age, field in enumerate(each.lstrip("\n") for each in fields):
        if field.startswith("\x01"):
            commit = FileChange(field[1:], next(fields), next(fields), "", "", age)
        elif field.startswith(":"):
            # Modes and then blobs, of each parent and of the commit, and a status.
            words = field.split()[:-1]
            before, *_, after = (each if each.strip("0") else "" for each in words[len(words) // 2 :])
            found[next(fields).removeprefix(f"{FOLDER}/")].append(commit._replace(before=before, after=after))
    return dict(found)


def lessons_in(checkout: Checkout, objects: Iterable[str]) -> dict[str, SharedLesson | None]:
    """By blob or COMMIT:PATH, of those that exist. None for one that cannot be read."""
    names = [*dict.fromkeys(objects)]
    contents = zip(names, git_contents(checkout, names), strict=True)
    return {name: _lesson_in(content) for name, content in contents if content is not None}


def committed(
    checkout: Checkout, names: Iterable[str], commit: str = "HEAD"
) -> dict[str, SharedLesson | None]:
    """The same, by the names of files."""
    prefix = f"{commit}:{FOLDER}/"
    found = lessons_in(checkout, (prefix + name for name in names))
    return {name.removeprefix(prefix): lesson for name, lesson in found.items()}


def left_out_of_a_sparse_checkout(checkout: Checkout) -> set[str]:
    listed = git_names(checkout, "ls-files", "-z", "-t", "--", FOLDER)
    return {each.removeprefix(f"S {FOLDER}/") for each in listed if each.startswith("S ")}


def cloned_commit(checkout: Checkout) -> str | None:
    """For as long as git's log of HEAD goes back to the clone."""
    log = git(checkout, "reflog", "show", "--no-show-signature", "--format=%H %gs", "main-worktree/HEAD")
    commit, _, event = (log or "").rstrip("\n").rpartition("\n")[2].partition(" ")
    return commit if event.startswith("clone:") else None


def _lesson_in(content: bytes) -> SharedLesson | None:
    text = decode(content[:_MAX_BYTES])
    try:
        return None if conflict_line(text) else parse(text)[0]
    except InvalidInputError:
        return None
