"""Finds the repository that a folder belongs to."""

import io
import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.workspace.places import git_roots
from pmb_lsp.workspace.processes import find_program


@dataclass(frozen=True, slots=True)
class Checkout:
    root: Path  # anchors are relative to this
    repository: Path  # the same for every worktree

    @property
    def is_git(self) -> bool:
        return (self.root / ".git").exists()

    def relative(self, path: Path) -> str | None:
        """The path as anchors spell it, or None if it leads outside this checkout."""
        resolved = Path(os.path.realpath(self.root / path))
        return resolved.relative_to(self.root).as_posix() if resolved.is_relative_to(self.root) else None


def find_checkout(folder: Path) -> Checkout:
    """The git checkout around a folder, else the folder itself."""
    if not folder.is_dir():
        raise InvalidInputError(f"the workspace {folder} is not a folder")
    folder = folder.resolve()
    return find_git_checkout(folder) or Checkout(folder, folder)


def find_git_checkout(folder: Path) -> Checkout | None:
    roots = git_roots(str(folder))
    return Checkout(*map(Path, roots)) if roots else None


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


def git(checkout: Checkout, *arguments: str) -> str | None:
    """Output of a read-only git command, or None without git, a repository or a commit."""
    output = _run_git(checkout, arguments)
    return None if output is None else os.fsdecode(output)


def git_blobs(checkout: Checkout, names: Sequence[str]) -> Iterator[bytes]:
    """The contents of those of these COMMIT:PATH names that exist."""
    output = io.BytesIO(
        _run_git(checkout, ["cat-file", "--batch"], os.fsencode("\n".join(names) + "\n")) or b""
    )
    for header in output:
        if found := re.fullmatch(rb"[0-9a-f]+ (\w+) (\d+)\n", header):
            content = output.read(int(found[2]) + 1)[:-1]
            if found[1] == b"blob":
                yield content


def _run_git(checkout: Checkout, arguments: Sequence[str], given: bytes = b"") -> bytes | None:
    if not checkout.is_git or not (program := find_program("git")):
        return None
    # GIT_DIR and its kin, set inside git's hooks, would point at another repository.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    # A repository's config must not be able to start a file monitor or a fetch.
    safely = ["-c", "core.fsmonitor=false", "-c", "protocol.allow=never", "--literal-pathspecs"]
    finished = subprocess.run(
        [program, *safely, "-C", checkout.root, *arguments],
        input=given,
        capture_output=True,
        env=environment | {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""},
    )
    return finished.stdout if finished.returncode == 0 else None
