"""What git says of a checkout as a whole. It is asked again only once its own files have changed."""

import os
from collections.abc import Iterable
from pathlib import Path

from pmb_lsp.code.ignores import outer_ignore_files, user_git_settings
from pmb_lsp.workspace.checkout import Checkout, git, submodules
from pmb_lsp.workspace.files import FileStamp, file_stamp
from pmb_lsp.workspace.projects import common_git_folder, own_git_folder, submodule_paths


class TrackedFiles:
    """With those of submodules. Make a new one once it `is_outdated`."""

    def __init__(self, checkout: Checkout) -> None:
        self.paths: frozenset[str] = frozenset()
        self.folders: set[str] = set()  # and some that had a tracked file before
        self.is_answered = False  # there is a repository, and git reads it
        self._checkout = checkout
        self.submodules = all_submodules(checkout)
        repositories = [checkout, *self.submodules.values()] if checkout.is_git else []
        declared = (
            f"{each.root}/{path}" for each in repositories for path in submodule_paths(str(each.root))
        )
        self._is_repository = {
            root: os.path.lexists(f"{root}/.git") for root in (str(checkout.root), *declared)
        }
        self._settings = _stamps(file for each in repositories for file in _settings_of(each))
        self._indexes = [Path(own_git_folder(str(each.root)), "index") for each in repositories]
        self._index_stamps: dict[Path, FileStamp | None] = {}
        self._listed = ""

    def is_outdated(self) -> bool:
        """Any path may now be ignored that was not, or the reverse."""
        return _stamps(self._settings) != self._settings or any(
            os.path.lexists(f"{root}/.git") != was for root, was in self._is_repository.items()
        )

    def update(self) -> frozenset[str]:
        """Returns the paths that git has begun or ceased to track."""
        if (stamps := _stamps(self._indexes)) == self._index_stamps:
            return frozenset()
        listed = git(self._checkout, "ls-files", "-z", *["--recurse-submodules"] * bool(self.submodules))
        self._index_stamps, self.is_answered = stamps, listed is not None
        if listed is None or listed == self._listed:  # even `git status` writes the index
            return frozenset()
        before, self.paths, self._listed = self.paths, frozenset(listed.split("\0")[:-1]), listed
        changed = before ^ self.paths
        self.folders |= folders_of(changed)
        return changed


def folders_of(paths: Iterable[str]) -> frozenset[str]:
    folders: set[str] = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in folders:
            folders.add(path)
    return frozenset(folders)


def all_submodules(checkout: Checkout) -> dict[str, Checkout]:
    """By their paths, each before the one that holds it."""
    found: dict[str, Checkout] = {}
    for folder, inner in submodules(checkout).items() if checkout.is_git else ():
        found |= {f"{folder}/{path}": each for path, each in all_submodules(inner).items()} | {folder: inner}
    return found


def _settings_of(checkout: Checkout) -> list[Path]:
    root = checkout.root
    config = Path(common_git_folder(str(root)) or root / ".git", "config")
    return [config, root / ".gitmodules", *user_git_settings(), *outer_ignore_files(checkout)]


def _stamps(files: Iterable[Path]) -> dict[Path, FileStamp | None]:
    return {file: _stamp(file) for file in files}


def _stamp(file: Path) -> FileStamp | None:
    try:
        return file_stamp(os.stat(file))  # noqa: PTH116
    except OSError:
        return None
