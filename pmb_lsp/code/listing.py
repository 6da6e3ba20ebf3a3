"""A checkout's files. They are listed once, and from then on only what has changed is looked at."""

import os
import re
import sys
import threading
import time
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property
from itertools import takewhile
from stat import S_ISDIR, S_ISREG
from typing import NamedTuple

from pmb_lsp.code.files import Stamp, stamp_from
from pmb_lsp.code.ignores import matched_by_ignores
from pmb_lsp.code.places import Places
from pmb_lsp.code.tracked import TrackedFiles, folders_of
from pmb_lsp.workspace.checkout import Checkout
from pmb_lsp.workspace.folder_watch import FolderWatch
from pmb_lsp.workspace.inotify import WatchBudget

MAX_FILES = 100_000
_MAX_REMEMBERED_CHANGES = 10_000
_PACKAGES_AND_CACHES = ("node_modules", "__pycache__", "site-packages")
_NEVER_LISTED = re.compile(rf"(?:^|/)(?:{'|'.join(_PACKAGES_AND_CACHES)}|\.git)(?:/|$)")
_FOLDERS_PER_SECOND = 500  # where it must poll, a larger tree rests for a second with each so many
_FOLDERS_HOLD_STAMPS = os.name == "nt"  # there, a `stat` of each file would have to open it

_Found = dict[str, os.DirEntry[str] | None]  # the paths to examine, some as their folder listed them


class Paths:
    """The checkout's paths at one moment."""

    def __init__(
        self, files: Collection[str], links: Iterable[str], tracked: frozenset[str], wanted: Iterable[str]
    ) -> None:
        self.files = files  # the plain ones that are there
        self.tracked, self.wanted = tracked, tuple(wanted)
        self._links = tuple(links)

    @cached_property
    def all(self) -> frozenset[str]:
        """With links, and tracked files that are gone."""
        return self.tracked.union(self.files, self._links)

    @cached_property
    def folders(self) -> frozenset[str]:
        return folders_of(self.all)


class _Folder(NamedTuple):
    entries: dict[str, bool]  # by path, whether it is a folder. Ignored ones are among them
    ignore_file: Stamp | None
    is_a_repository: bool


class Listing:
    """It honours .gitignore, inside git or not. Each answer takes in all that was written before the call."""

    def __init__(
        self,
        checkout: Checkout,
        is_wanted: Callable[[str], bool] = lambda _: False,
        budget: WatchBudget | None = None,
    ) -> None:
        """`is_wanted` picks the paths of `Paths.wanted`."""
        self.checkout, self._is_wanted = checkout, is_wanted
        self._lock = threading.Lock()
        self._watch = FolderWatch(checkout.root, budget)
        self._tracked: TrackedFiles | None = None  # None until the files have been listed
        self._folders: dict[str, _Folder] = {}
        self._stamps: dict[str, Stamp] = {}
        self._links: set[str] = set()
        self._wanted: set[str] = set()
        self._is_complete = True
        self._version = self._oldest_version = 0
        self._changed: dict[str, int] = {}  # each path with the version that it brought, the newest last
        # A moment and a version, and the files that may have been written from the one to the other.
        self._written: tuple[float, int | None, set[str]] = (0, None, set())
        # What callers were given, for as long as it holds.
        self._files: dict[str, Stamp] | None = None
        self._paths: Paths | None = None
        self._rests_until = 0.0
        self._arranging = threading.Lock()  # guards the places, which take long at first
        self._places: tuple[Paths | None, Places] = (None, Places(()))

    @property
    def is_notified(self) -> bool:
        """It has listed every file, and a call costs only as much as has changed."""
        return self._tracked is not None and self._is_complete and self._watch.is_notified

    def files(self) -> Mapping[str, Stamp]:
        """The plain ones. It is the same object until one of them changes."""
        with self._lock:
            self._refresh(with_stamps=True)
            return self._copy_of_stamps()

    def paths(self, *, may_lag: bool = False) -> Paths:
        """The same object until one comes or goes. `may_lag` spares a large tree that must be polled."""
        with self._lock:
            if not may_lag or self._watch.is_notified or time.monotonic() >= self._rests_until:
                self._refresh(with_stamps=False)
            if self._paths is None:
                tracked = self._tracked.paths if self._tracked else frozenset()
                self._paths = Paths(self._copy_of_stamps().keys(), self._links, tracked, self._wanted)
            return self._paths

    def places(self) -> Places:
        """Of the plain files. It is the same object until one comes or goes."""
        with self._arranging:
            if (paths := self.paths()) is not self._places[0]:
                self._places = (paths, self._places[1].updated(paths.files))
            return self._places[1]

    def written_since(self, moment: float) -> list[str]:
        with self._lock:
            self._refresh(with_stamps=True)
            since, version, written = self._written
            if moment < since or (changed := self._changed_since(version)) is None:
                since, written = (
                    moment,
                    {path for path, at in self._stamps.items() if at.changed_at >= moment},
                )
            else:
                written = {path for path in written | changed if path in self._stamps}
            self._written = (since, self._version, written)
            return [path for path in written if self._stamps[path].changed_at >= moment]

    def changes_since(self, version: int | None) -> tuple[int, set[str] | None]:
        """The present version, and the files that came, went or were written after that one, if known."""
        with self._lock:
            self._refresh(with_stamps=True)
            return self._version, self._changed_since(version)

    def untracked(self) -> set[str] | None:
        """The plain files that git neither tracks nor ignores. None if some may not be listed."""
        with self._lock:
            self._refresh(with_stamps=False)
            unlisted = [
                path
                for name, folder in self._folders.items()
                for inner in _PACKAGES_AND_CACHES
                if (path := _inside(name, inner)) in folder.entries
            ]
            tracked = self._tracked
            if not (tracked and self._is_complete) or {*unlisted} - self._matched_by_ignores(
                unlisted, tracked
            ):
                return None
            return self._stamps.keys() - tracked.paths

    def is_ignored(self, path: str) -> bool:
        """It need not exist. A tracked file never is, and git's own always are."""
        if path.startswith(".git/"):
            return True
        # In this order, so that a hook seldom waits for a first listing or a poll.
        return bool(self._matched_by_ignores([path], self._tracked)) and path not in self.paths().tracked

    def _changed_since(self, version: int | None) -> set[str] | None:
        if version is None or version < self._oldest_version:
            return None
        return {
            path for path, _ in takewhile(lambda each: each[1] > version, reversed(self._changed.items()))
        }

    def _copy_of_stamps(self) -> dict[str, Stamp]:
        if self._files is None:
            self._files = self._stamps.copy()
        return self._files

    def _refresh(self, *, with_stamps: bool) -> None:
        try:
            if self._tracked is None or self._tracked.is_outdated():
                self._list_anew()
            else:
                self._take_changes(self._tracked, with_stamps=with_stamps)
        except BaseException:  # the changes that were being taken in are not reported twice
            self._tracked = None
            raise
        self._rests_until = time.monotonic() + len(self._folders) // _FOLDERS_PER_SECOND

    def _list_anew(self) -> None:
        self._tracked = None
        tracked = TrackedFiles(self.checkout)
        tracked.update()
        self._watch.changes()  # all that has happened so far is about to be seen
        self._drop("")
        self._is_complete, self._paths = True, None
        self._examine(self._read_folder("", tracked), tracked)
        self._tracked = tracked
        self._forget_changes()

    def _take_changes(self, tracked: TrackedFiles, *, with_stamps: bool) -> None:
        folders, entries = self._watch.changes()
        for path in entries & self._stamps.keys():  # two quick writes may leave the same stamp
            self._note_change(path)
        if not self._watch.is_notified:
            if with_stamps and _FOLDERS_HOLD_STAMPS:
                folders = {*self._folders}
            elif with_stamps:
                entries = {*self._stamps}
            entries |= {
                _inside(name, ".gitignore") for name, each in self._folders.items() if each.ignore_file
            }
        for path in tracked.update():
            self._paths = None
            entries.add(self._to_judge_again(path))
        folders |= {_parent(path) for path in entries if self._changes_what_is_ignored(path)}
        found: _Found = dict.fromkeys(entries)
        for folder in sorted(folders):
            if folder in self._folders:
                found |= self._read_folder(folder, tracked)
        self._examine(found, tracked)

    def _to_judge_again(self, path: str) -> str:
        """A file that git has begun or ceased to track, or else the ignored folder that holds it."""
        while path and _parent(path) not in self._folders:
            path = _parent(path)
        self._drop(path)
        return path

    def _changes_what_is_ignored(self, path: str) -> bool:
        if not path.endswith((".gitignore", ".git")) or not (folder := self._folders.get(_parent(path))):
            return False
        return self._rules_in(_parent(path)) != (folder.ignore_file, folder.is_a_repository)

    def _rules_in(self, folder: str) -> tuple[Stamp | None, bool]:
        status = self._status(_inside(folder, ".gitignore"))
        return status and stamp_from(status), self._status(_inside(folder, ".git")) is not None

    def _read_folder(self, folder: str, tracked: TrackedFiles) -> _Found:
        """Returns the paths that are in it, or were."""
        self._watch.add(folder)
        try:
            with os.scandir(f"{self.checkout.root}/{folder}") as entries:
                names = {entry.name: entry for entry in entries}
        except OSError:  # removed meanwhile, or not ours to read
            names = {}
        if sys.platform == "darwin" and tracked.is_answered:  # as git spells them there
            names = {unicodedata.normalize("NFC", name): entry for name, entry in names.items()}
        rules = self._rules_in(folder) if ".gitignore" in names or ".git" in names else (None, False)
        known = self._folders.setdefault(folder, _Folder({}, *rules))
        if rules != (known.ignore_file, known.is_a_repository):
            for path in [*known.entries]:
                self._drop(path)
            self._folders[folder] = _Folder({}, *rules)
        return dict.fromkeys(known.entries) | {_inside(folder, name): entry for name, entry in names.items()}

    def _examine(self, found: _Found, tracked: TrackedFiles) -> None:
        """New folders are entered level by level, so that git is asked once about each level's paths."""
        while found:
            new = {path: status for path in found if (status := self._update_if_known(path, found[path]))}
            new = {path: new[path] for path in new if _parent(path) in self._folders}  # or it went since
            left_out, found = self._left_out(new, tracked), {}
            for path, status in sorted(new.items()):
                self._folders[_parent(path)].entries[path] = is_folder = S_ISDIR(status.st_mode)
                if path in left_out:
                    continue
                if max(len(self._stamps), len(self._folders)) >= MAX_FILES:
                    self._is_complete = False
                elif is_folder:
                    found |= self._read_folder(path, tracked)
                else:
                    self._add_file(path, status)

    def _update_if_known(self, path: str, entry: os.DirEntry[str] | None) -> os.stat_result | None:
        """Returns the status of a path that is new."""
        if not path or (folder := self._folders.get(_parent(path))) is None:
            return None
        status, was_folder = self._status(path, entry), folder.entries.get(path)
        if status is None or S_ISDIR(status.st_mode) != was_folder:
            if was_folder is not None:
                self._drop(path)
            return status
        if path in (self._links if S_ISREG(status.st_mode) else self._stamps):  # it was of the other kind
            self._drop(path)
            return status
        if path in self._stamps and (stamp := stamp_from(status)) != self._stamps[path]:
            self._stamps[path], self._files = stamp, None
            self._note_change(path)
        return None

    def _left_out(self, new: Mapping[str, os.stat_result], tracked: TrackedFiles) -> set[str]:
        left_out = {*filter(_NEVER_LISTED.search, new)}
        untracked = new.keys() - left_out - tracked.paths - tracked.folders
        if tracked.is_answered:
            left_out |= {path for path in untracked if self._is_another_repository(_parent(path), tracked)}
        else:
            left_out |= {path for path in untracked if S_ISDIR(new[path].st_mode) and "/." in f"/{path}"}
        return left_out | self._matched_by_ignores(untracked - left_out, tracked)

    def _is_another_repository(self, folder: str, tracked: TrackedFiles) -> bool:
        is_ours = not folder or folder in tracked.folders or folder in tracked.submodules
        return self._folders[folder].is_a_repository and not is_ours

    def _matched_by_ignores(self, paths: Iterable[str], tracked: TrackedFiles | None) -> set[str]:
        """Each by the rules of the submodule that holds it, if one does."""
        outer, matched = set(paths), set[str]()
        for folder, checkout in tracked.submodules.items() if tracked else ():
            inner = {path.removeprefix(f"{folder}/"): path for path in outer if path.startswith(f"{folder}/")}
            matched.update(inner[each] for each in matched_by_ignores(checkout, inner))
            outer.difference_update(inner.values())
        return matched | matched_by_ignores(self.checkout, outer)

    def _add_file(self, path: str, status: os.stat_result) -> None:
        if S_ISREG(status.st_mode):
            self._stamps[path] = stamp_from(status)
        else:
            self._links.add(path)
        if self._is_wanted(path):
            self._wanted.add(path)
        self._files = self._paths = None
        self._note_change(path)

    def _drop(self, path: str) -> None:
        """With all that is below it. A folder that is dropped and examined again is judged anew."""
        if above := self._folders.get(_parent(path)):
            above.entries.pop(path, None)
        if folder := self._folders.pop(path, None):
            self._watch.discard(path)
            for each in folder.entries:
                self._drop(each)
        elif self._stamps.pop(path, None) or path in self._links:
            self._links.discard(path)
            self._wanted.discard(path)
            self._files = self._paths = None
            self._note_change(path)

    def _note_change(self, path: str) -> None:
        if len(self._changed) >= _MAX_REMEMBERED_CHANGES:
            self._forget_changes()
        self._version += 1
        self._changed.pop(path, None)
        self._changed[path] = self._version

    def _forget_changes(self) -> None:
        self._oldest_version = self._version = self._version + 1
        self._changed.clear()

    def _status(self, path: str, entry: os.DirEntry[str] | None = None) -> os.stat_result | None:
        try:
            return entry.stat(follow_symlinks=False) if entry else os.lstat(f"{self.checkout.root}/{path}")
        except OSError:
            return None


def is_never_listed(path: str) -> bool:
    """It is in a folder of packages or caches, which may be neither ignored nor worth following."""
    return bool(_NEVER_LISTED.search(path))


def _parent(path: str) -> str:
    return path.rpartition("/")[0]


def _inside(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name
