"""What git says of a checkout as a whole. It is asked again only once its own files have changed."""

import os
from collections.abc import Iterable
from itertools import chain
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
        self._repositories = [checkout, *self.submodules.values()] if checkout.is_git else []
        roots = [str(each.root) for each in self._repositories]
        possible = [
            str(checkout.root),
            *(f"{root}/{path}" for root in roots for path in submodule_paths(root)),
        ]
        self._is_repository = {root: os.path.lexists(f"{root}/.git") for root in possible}
        configs = (Path(common_git_folder(root) or f"{root}/.git", "config") for root in roots)
        self._settings = _stamps([*configs, *user_git_settings()] if roots else ())
        self._rules = self._stamps_of_rules()
        self._indexes = [Path(own_git_folder(root), "index") for root in roots]
        self._index_stamps: dict[Path, FileStamp | None] = {}
        self._listed = ""

    def is_outdated(self) -> bool:
        """Any path may now be ignored that was not, or the reverse."""
        if (settings := _stamps(self._settings)) != self._settings:  # mostly it is a branch's upstream
            self._settings = settings
            if not self.is_answered or self._stamps_of_rules() != self._rules:
                return True
        return _stamps(self._rules) != self._rules or any(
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

    def _stamps_of_rules(self) -> dict[Path, FileStamp | None]:
        files = ((each.root / ".gitmodules", *outer_ignore_files(each)) for each in self._repositories)
        return _stamps(chain.from_iterable(files))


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


def _stamps(files: Iterable[Path]) -> dict[Path, FileStamp | None]:
    return {file: _stamp(file) for file in files}


def _stamp(file: Path) -> FileStamp | None:
    try:
        return file_stamp(os.stat(file))  # noqa: PTH116
    except OSError:
        return None
