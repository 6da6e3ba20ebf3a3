"""Reads a repository's branches, their reflogs, and what a checkout has checked out."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from pmb_lsp.domain.redaction import redact
from pmb_lsp.workspace.checkout import Checkout, git
from pmb_lsp.workspace.projects import common_git_folder, own_git_folder

DETACHED = "HEAD"  # no branch can have this name
MAIN_CHECKOUT = "main-worktree"

_LOCAL, _REMOTE = "refs/heads/", "refs/remotes/"
# While HEAD is detached for a rebase or a bisection, one of these names the branch.
_SUSPENDED = ("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START")
_REFLOG = ("log", "--walk-reflogs", "--no-show-signature", "--date=unix", "--format=%H %gD %gs")
_REFLOG_LINE = re.compile(r"^(\w+) ([^ ]+)@\{(\d+)\} (.*)$", re.MULTILINE)


class Entry(NamedTuple):
    """One line of a reflog."""

    commit: str
    at: int
    message: str

    @property
    def is_creation(self) -> bool:
        """`checkout -B` begins a branch anew under an old name."""
        return self.message.startswith(("branch: Created from", "branch: Reset to"))


def checkout_name(checkout: Checkout) -> str:
    """As git names a worktree. Unlike its path, that survives a move."""
    folder = _git_folder(checkout)
    return redact(f"worktrees/{folder.name}") if (folder / "commondir").exists() else MAIN_CHECKOUT


def checkout_made_at(checkout: Checkout) -> float:
    """When `git worktree add` made it, or 0 for the main checkout. Git writes this file only once."""
    stamp = _file_stamp(str(_git_folder(checkout) / "commondir"))
    return stamp[1] / 1e9 if stamp else 0


def current_branch(checkout: Checkout) -> str | None:
    """A name, or `DETACHED`. None outside git. It reads git's files, so that a hook starts no process."""
    folder = _git_folder(checkout)
    if not (head := _text_of(folder / "HEAD")):
        return None
    if head.endswith("/.invalid"):  # the refs are in a reftable
        head = git(checkout, "symbolic-ref", "-q", "HEAD") or ""
    for text in (head, *(_text_of(folder / name) for name in _SUSPENDED)):
        name = text.strip().removeprefix("ref: ").removeprefix(_LOCAL)
        if name and not re.fullmatch(r"[0-9a-f]{40,}|detached HEAD", name):
            return redact(name)
    return DETACHED


def refs_stamp(checkout: Checkout) -> int:
    """It changes with any branch and any worktree's HEAD, and costs a few system calls."""
    if (common := common_git_folder(str(checkout.root))) is None:
        return 0
    worktrees = [each.path for each in _entries(f"{common}/worktrees")]
    files = [f"{each}/{name}" for each in (common, *worktrees) for name in ("HEAD", "reftable/tables.list")]
    files += [f"{common}/{name}" for name in ("packed-refs", "shallow", "config")]
    # Git replaces a ref by a rename, which touches its folder.
    folders = [*_folders(f"{common}/refs/heads"), *_folders(f"{common}/refs/remotes")]
    return hash((*map(_file_stamp, files), *folders))


class Refs:
    """The branches at one moment. Their names are redacted, as the store has them."""

    def __init__(self, checkout: Checkout) -> None:
        self.checkout = checkout
        self.local: dict[str, str] = {}  # each one's tip
        self.remote: dict[str, list[str]] = {}  # its tip on each remote
        self._remote_defaults: dict[str, str] = {}  # by remote
        self._head_logs: dict[str, list[Entry] | None] = {}
        listed = git(checkout, "for-each-ref", "--format=%(objectname) %(refname) %(symref)", _LOCAL, _REMOTE)
        self.is_readable = listed is not None
        for tip, ref, target in (line.split(" ") for line in (listed or "").split("\n") if line):
            if ref.startswith(_LOCAL):
                self.local[_short(ref)] = tip
            elif target:
                self._remote_defaults[ref.split("/")[2]] = _short(target)
            else:
                self.remote.setdefault(_short(ref), []).append(tip)

    @cached_property
    def default(self) -> str | None:
        """What the remote says, else a usual name, else the oldest branch that was made from no other."""
        if named := self._remote_defaults.get("origin") or next(iter(self._remote_defaults.values()), None):
            return named
        configured = redact((git(self.checkout, "config", "init.defaultBranch") or "").strip())
        if usual := [name for name in (configured, "main", "master") if name in self.local | self.remote]:
            return usual[0]

        def rank(name: str) -> tuple[bool, bool, int]:
            oldest = next(iter(self.log_of(name)), Entry("", 0, ""))
            return oldest.is_creation, name not in ("trunk", "develop"), oldest.at

        first = sorted(self.local, key=rank)[:2]
        # In doubt there is none, and then all work is the project's.
        return first[0] if first and len({*map(rank, first)}) == len(first) else None

    @cached_property
    def default_tips(self) -> tuple[str, ...]:
        """The default branch's tips, local and remote: a merge counts once it has been fetched."""
        name = self.default or ""
        return tuple(sorted({*self.remote.get(name, ()), *filter(None, [self.local.get(name)])}))

    def log_of(self, branch: str) -> list[Entry]:
        """Oldest first."""
        return self._logs.get(branch, [])

    def head_log(self, checkout: str) -> list[Entry] | None:
        """Oldest first. None if no checkout has this name now."""
        if checkout not in self._head_logs:
            output = git(self.checkout, *_REFLOG, "--end-of-options", f"{checkout}/HEAD", "--")
            self._head_logs[checkout] = None if output is None else [entry for _, entry in _read_log(output)]
        return self._head_logs[checkout]

    def containing(self, commit: str) -> list[str]:
        """The branches that have this commit, here or on a remote, the most recently changed first."""
        query = ("--format=%(if)%(symref)%(then)%(else)%(refname)%(end)", "--sort=-committerdate")
        listed = git(self.checkout, "for-each-ref", *query, f"--contains={commit}", _LOCAL, _REMOTE)
        return [_short(ref) for ref in (listed or "").split("\n") if ref]

    @cached_property
    def _logs(self) -> dict[str, list[Entry]]:
        logs: dict[str, list[Entry]] = {}
        for ref, entry in _read_log(git(self.checkout, *_REFLOG, f"--glob={_LOCAL}*", "--") or ""):
            logs.setdefault(_short(ref), []).append(entry)
        return logs


def _read_log(output: str) -> list[tuple[str, Entry]]:
    lines = _REFLOG_LINE.findall(output)[::-1]
    return [(ref, Entry(commit, int(at), message)) for commit, ref, at, message in lines]


def _short(ref: str) -> str:
    return redact(ref.removeprefix(_LOCAL) if ref.startswith(_LOCAL) else ref.split("/", 3)[-1])


def _git_folder(checkout: Checkout) -> Path:
    return Path(own_git_folder(str(checkout.root)))


def _text_of(file: Path) -> str:
    try:
        return os.fsdecode(file.read_bytes()).strip()
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return ""


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return []


def _folders(folder: str) -> Iterator[object]:
    """The inodes tell two changes apart that fall in one tick of the clock."""
    entries = _entries(folder)
    yield _file_stamp(folder), *(each.inode() for each in entries)
    for each in entries:
        if each.is_dir(follow_symlinks=False):
            yield from _folders(each.path)


def _file_stamp(path: str) -> tuple[int, int] | None:
    try:
        status = Path(path).stat()
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return None
    return status.st_ino, status.st_mtime_ns
