"""Finds the repository that a folder belongs to."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from pmb_lsp.domain.errors import InvalidInputError


@dataclass(frozen=True, slots=True)
class Checkout:
    root: Path  # anchors are relative to this
    repository: Path  # the same for every worktree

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
    """Reads git's own pointer files: quicker than running git, and it needs none installed."""
    for root in (folder, *folder.parents):
        git_folder = root / ".git"
        if git_folder.is_file():
            git_folder = root / _pointer(git_folder).removeprefix("gitdir: ")
        if not (git_folder / "HEAD").exists():
            continue
        if (git_folder / "commondir").is_file():
            git_folder /= _pointer(git_folder / "commondir")
        common = git_folder.resolve()
        # Named by its folder, so that a project keeps its memory through `git init`.
        return Checkout(root, common.parent if common.name == ".git" else common)
    return None


def root_commits(checkout: Checkout) -> list[str]:
    if not (checkout.root / ".git").exists():
        return []
    return sorted((git(checkout, "rev-list", "--max-parents=0", "HEAD") or "").split())


def git(checkout: Checkout, *arguments: str) -> str | None:
    """Output of a read-only git command, or None without git, a repository or a commit."""
    # GIT_DIR and its kin, set inside git's hooks, would point at another repository.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        finished = subprocess.run(
            ["git", "-c", "core.fsmonitor=false", "-C", checkout.root, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=environment,
        )
    except FileNotFoundError:
        return None
    return os.fsdecode(finished.stdout) if finished.returncode == 0 else None


def _pointer(file: Path) -> str:
    return os.fsdecode(file.read_bytes()).strip()
