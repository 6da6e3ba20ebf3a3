"""Finds the repository that a folder belongs to."""

import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.workspace.git_process import blobs_in, run_git
from pmb_lsp.workspace.projects import common_git_folder, git_roots, project_roots, submodule_paths

_MAX_PATH_LENGTH = 4_096


@dataclass(frozen=True, slots=True)
class Checkout:
    root: Path  # anchors are relative to this
    repository: Path  # the same for every worktree

    @property
    def is_git(self) -> bool:
        return (self.root / ".git").exists()

    def relative(self, path: Path) -> str | None:
        """The path as anchors spell it, or None if it leads outside this checkout or into a nested one."""
        resolved = Path(os.path.realpath(self.root / path))
        is_inside = resolved.is_relative_to(self.root) and self._worktree_around(str(resolved)) == self
        return resolved.relative_to(self.root).as_posix() if is_inside else None

    def worktree_of(self, path: Path) -> "Checkout | None":
        """The checkout of this repository that holds a path. It may be this one."""
        is_a_path = len(text := str(path)) <= _MAX_PATH_LENGTH and text.isprintable()
        return self._worktree_around(os.path.realpath(self.root / path)) if is_a_path else None

    def _worktree_around(self, path: str) -> "Checkout | None":
        root = str(self.root)
        while path != root:
            if os.path.lexists(f"{path}/.git") and git_roots(path) == (path, str(self.repository)):
                return Checkout(Path(path), self.repository)
            path, name = os.path.split(path)
            if not name:
                return None
        return self


def find_checkout(folder: Path) -> Checkout:
    """The checkout of the project that a folder belongs to."""
    if not folder.is_dir():
        raise InvalidInputError(f"the workspace {folder} is not a folder")
    return Checkout(*map(Path, project_roots(str(folder.resolve()))))


def find_git_checkout(folder: Path) -> Checkout | None:
    roots = git_roots(str(folder))
    return Checkout(*map(Path, roots)) if roots else None


def find_git_project(path: Path) -> Checkout | None:
    """For a submodule that shares its superproject's memory, this is the superproject."""
    nearest = find_git_checkout(path)
    return nearest and find_checkout(nearest.root)


def head_commit(checkout: Checkout) -> str:
    """Empty without git, and before the first commit."""
    return (git(checkout, "rev-parse", "--verify", "-q", "HEAD") or "").strip()


def root_commits(checkout: Checkout) -> list[str]:
    return sorted((git(checkout, "rev-list", "--max-parents=0", "HEAD") or "").split())


def worktrees(checkout: Checkout) -> list[Path]:
    """The roots of the repository's checkouts, with this one first."""
    lines = (git(checkout, "worktree", "list", "--porcelain") or "").split("\n")
    listed = (
        Path(line.removeprefix("worktree ")).resolve() for line in lines if line.startswith("worktree ")
    )
    return list(dict.fromkeys([checkout.root, *listed]))


def submodules(checkout: Checkout) -> dict[str, Checkout]:
    """Those that are checked out, by their paths."""
    paths = filter(None, (checkout.relative(Path(path)) for path in submodule_paths(str(checkout.root))))
    found = {path: Checkout(checkout.root / path, checkout.root / path) for path in paths if path != "."}
    return {path: each for path, each in found.items() if each.is_git}


def may_be_tracked(checkout: Checkout, path: str, *, is_private: bool = False) -> bool:
    """Where git will not say, any file that is there may be, except a private one that is excluded."""
    if (listed := git(checkout, "ls-files", "-z", "--", path)) is not None:
        return path in listed.split("\0")
    if not (excludes := exclude_file(checkout)) or not os.path.lexists(checkout.root / path):
        return False
    return not (
        is_private and excludes.is_file() and os.fsencode(f"/{path}") in excludes.read_bytes().split()
    )


def exclude_file(checkout: Checkout) -> Path | None:
    """The ignore list that all worktrees share. It is found without git, which may refuse to answer."""
    found = common_git_folder(str(checkout.root))
    return Path(found, "info", "exclude") if found else None


def git_refusal(checkout: Checkout) -> str | None:
    """Why git will not read the repository, in its own words, which name the remedy."""
    finished = _run_git(checkout, ["rev-parse", "--git-dir"])
    if finished is None or finished.returncode == 0:
        return None
    reason = " ".join(os.fsdecode(finished.stderr).removeprefix("fatal: ").split())
    return f"git refuses to read {checkout.root}: {reason}"


def git(checkout: Checkout, *arguments: str) -> str | None:
    """Output of a read-only git command. None is no answer: git, a repository or a commit is missing,
    or git refuses the repository, which `git_refusal` tells apart."""
    finished = _run_git(checkout, arguments)
    return os.fsdecode(finished.stdout) if finished and finished.returncode == 0 else None


def git_name(checkout: Checkout) -> str:
    """The user's name in commits, or nothing."""
    return (git(checkout, "config", "user.name") or "").strip()


def git_blobs(checkout: Checkout, names: Sequence[str]) -> Iterator[bytes]:
    """The contents of those of these COMMIT:PATH names that exist."""
    return (content for content in git_contents(checkout, names) if content is not None)


def git_contents(checkout: Checkout, names: Sequence[str]) -> list[bytes | None]:
    """For each COMMIT:PATH name, that file's contents, or None."""
    asked = os.fsencode("".join(name.replace("\n", " ") + "\n" for name in names))
    finished = _run_git(checkout, ["cat-file", "--batch"], asked) if names else None
    return blobs_in(finished.stdout if finished and finished.returncode == 0 else b"", len(names))


def git_sizes(checkout: Checkout, blobs: Sequence[str]) -> dict[str, int]:
    """In bytes, of those of these ids that the repository has."""
    finished = _run_git(checkout, ["cat-file", "--batch-check"], "\n".join(blobs).encode()) if blobs else None
    found = re.findall(r"(?m)^(\w+) blob (\d+)$", finished.stdout.decode() if finished else "")
    return {blob: int(size) for blob, size in found}


def _run_git(
    checkout: Checkout, arguments: Sequence[str], given: bytes = b""
) -> subprocess.CompletedProcess[bytes] | None:
    return run_git(checkout.root, arguments, given) if checkout.is_git else None
