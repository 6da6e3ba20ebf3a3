"""Some files and their folders, arranged for looking up a name."""

import posixpath
from bisect import insort
from collections import Counter
from collections.abc import Collection, Iterable
from copy import copy

from pmb_lsp.code.anchors.globs import matching
from pmb_lsp.code.tracked import folders_of

_MAX_UPDATES = 500  # with more, arranging all anew is as quick
_MAX_GLOBS = 100


class Places:
    """What it holds never changes, so any thread may read it. Its lists are sorted."""

    def __init__(self, files: Iterable[str]) -> None:
        self.files = set(files)
        self.paths = sorted(self.files)
        self.folders = set(folders_of(self.files))
        self.extensions = Counter(filter(None, map(_extension, self.files)))
        self.by_name: dict[str, list[str]] = {}
        self.children: dict[str, list[str]] = {}
        self._matches: dict[str, list[str]] = {}
        for path in sorted(self.files | self.folders):
            folder, _, name = path.rpartition("/")
            self.by_name.setdefault(name, []).append(path)
            self.children.setdefault(folder, []).append(name)

    def __contains__(self, path: str) -> bool:
        return path in self.files or path in self.folders

    def ending(self, tail: str) -> list[str]:
        """Those that it names, with any number of the folders above it left out."""
        namesakes = self.by_name.get(tail.rpartition("/")[2], [])
        return [each for each in namesakes if each == tail or each.endswith(f"/{tail}")]

    def matching(self, glob: str) -> list[str]:
        if (found := self._matches.get(glob)) is None:
            found = matching(glob, self.paths)
            self._matches = dict([*self._matches.items(), (glob, found)][-_MAX_GLOBS:])
        return found

    def updated(self, files: Collection[str]) -> "Places":
        """The places of these files, of which most are its own."""
        changed = self.files.symmetric_difference(files)
        if not changed or len(changed) > _MAX_UPDATES:
            return Places(files) if changed else self
        gone, added, new = changed & self.files, sorted(changed - self.files), copy(self)
        vars(new).update({name: each.copy() for name, each in vars(self).items()})
        for path in gone:
            new._remove_file(path)
        for path in added:
            new._add_file(path)
        for glob, found in new._matches.items():
            if matching(glob, [*changed]):
                new._matches[glob] = sorted([*(p for p in found if p not in gone), *matching(glob, added)])
        return new

    def _add_file(self, path: str) -> None:
        self.files.add(path)
        insort(self.paths, path)
        self.extensions += Counter(filter(None, [_extension(path)]))
        while True:
            folder, _, name = path.rpartition("/")
            self.by_name[name] = sorted([*self.by_name.get(name, ()), path])
            self.children[folder] = sorted([*self.children.get(folder, ()), name])
            if not folder or folder in self.folders:
                return
            self.folders.add(path := folder)

    def _remove_file(self, path: str) -> None:
        self.files.remove(path)
        self.paths.remove(path)
        self.extensions -= Counter([_extension(path)])
        while True:
            folder, _, name = path.rpartition("/")
            _leave_out(self.by_name, name, path)
            _leave_out(self.children, folder, name)
            if not folder or folder in self.children:
                return
            self.folders.remove(path := folder)


def _extension(path: str) -> str:
    return posixpath.splitext(path)[1]


def _leave_out(lists: dict[str, list[str]], key: str, item: str) -> None:
    """The list itself is shared with older places."""
    if rest := [each for each in lists.pop(key) if each != item]:
        lists[key] = rest
