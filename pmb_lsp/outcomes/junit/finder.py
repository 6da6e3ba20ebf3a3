"""Finds the files that may be reports, without walking the whole checkout."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path, PurePath

from pmb_lsp.workspace.folder_watch import FolderWatch
from pmb_lsp.workspace.inotify import WatchBudget

_REPORT_FILE = re.compile(r"(.*(junit|xunit).*|TEST-.*|pytest.*|(test[-_]?)?(reports?|results?))\.xml")
# Folders of reports, and those on the way to one.
_REPORT_FOLDERS = {"test-results", "test-reports", "reports", "junit"}
_BUILD_FOLDERS = {"target": {"surefire-reports", "failsafe-reports", "nextest"}, "build": {"test-results"}}
_NEVER_PROJECTS = {"node_modules", "vendor", "venv", "dist", "__pycache__", "fixtures", "testdata"}
_DEPTH = 2


@dataclass(frozen=True, slots=True)
class _Folder:
    folders: tuple[str, ...] = ()
    links: tuple[str, ...] = ()
    files: tuple[str, ...] = ()  # only those whose name a report may have
    is_checkout: bool = False


class ReportFinder:
    """Reports are mostly in ignored folders, so it keeps watch on those that it searches."""

    def __init__(self, root: Path, budget: WatchBudget | None = None) -> None:
        self._root = root
        self._watch = FolderWatch(root, budget)
        self._folders: dict[str, _Folder] = {}
        self._earlier: dict[str, _Folder] = {}
        self._globs: dict[tuple[str, ...], bool] | None = (
            None  # the parts of each, and whether it follows links
        )
        self._found: dict[str, str] = {}
        self._linked: set[str] = set()

    def find(self, extra_globs: Sequence[str], shared_globs: Sequence[str] = ()) -> dict[str, str]:
        """Each file, with its place: the file itself, or the folder whose files make one run."""
        # A teammate's glob and a link that they committed could together lead out of the checkout.
        globs = {
            parts: each in extra_globs for each in (*shared_globs, *extra_globs) if (parts := _parts(each))
        }
        changed, entries = self._watch.changes()
        changed |= {posixpath.dirname(path) for path in entries if self._matters(path)}
        changed |= self._linked  # nothing says when a link's target comes or goes
        if globs == self._globs and not changed:
            return self._found
        watched = [*self._folders]
        self._earlier = {p: self._folders[p] for p in watched if p not in changed and globs == self._globs}
        self._folders, self._globs, self._found, self._linked = {}, globs, {}, set()
        for parts, follows_links in globs.items():
            for file in self._matching("", parts, follows_links):
                self._found[file] = (posixpath.dirname(file) or ".") if "*" in parts[-1] else file
        self._found.update(self._in_project("", _DEPTH))
        for folder in watched:
            if folder not in self._folders:
                self._watch.discard(folder)
        return self._found

    def _matters(self, path: str) -> bool:
        parent, name = posixpath.split(path)
        folder = self._folders.get(parent, _Folder())
        if name in (".git", *folder.folders, *folder.links) or self._may_be_a_report(name):
            return True
        return os.path.isdir(file := self._root / path) or os.path.islink(file)  # noqa: PTH112, PTH114

    def _may_be_a_report(self, name: str) -> bool:
        return name.endswith(".xml") or any(fnmatch(name, parts[-1]) for parts in self._globs or ())

    def _in_project(self, path: str, depth: int) -> Iterator[tuple[str, str]]:
        folder = self._read(path)
        if path and folder.is_checkout:  # another worktree's runs are its own
            return
        for name in filter(_REPORT_FILE.fullmatch, _visible(folder.files)):
            file = posixpath.join(path, name)
            yield file, (path or ".") if name.startswith("TEST-") else file
        for name in _visible(folder.folders):
            inner = posixpath.join(path, name)
            if name in _REPORT_FOLDERS:
                yield from self._in_reports(inner, _DEPTH)
            elif name in _BUILD_FOLDERS:
                for reports in _BUILD_FOLDERS[name].intersection(self._read(inner).folders):
                    yield from self._in_reports(f"{inner}/{reports}", _DEPTH)
            elif depth and name not in _NEVER_PROJECTS:
                yield from self._in_project(inner, depth - 1)

    def _in_reports(self, path: str, depth: int) -> Iterator[tuple[str, str]]:
        folder = self._read(path)
        yield from ((f"{path}/{name}", path) for name in _visible(folder.files) if name.endswith(".xml"))
        for name in _visible(folder.folders) if depth else ():
            yield from self._in_reports(f"{path}/{name}", depth - 1)

    def _matching(self, path: str, parts: tuple[str, ...], follows_links: bool) -> Iterator[str]:
        folder, part, rest = self._read(path), parts[0], parts[1:]
        if not rest:
            yield from (posixpath.join(path, name) for name in folder.files if fnmatch(name, part))
        elif part == "**":
            yield from self._matching(path, rest, follows_links)
            for name in folder.folders:
                yield from self._matching(posixpath.join(path, name), parts, follows_links)
        else:
            for name in folder.folders + (folder.links if follows_links else ()):
                if fnmatch(name, part):
                    inner = posixpath.join(path, name)
                    if name in folder.links or path in self._linked:
                        self._linked.add(inner)
                    yield from self._matching(inner, rest, follows_links)

    def _read(self, path: str) -> _Folder:
        if path not in self._folders:
            self._folders[path] = self._earlier.get(path) or self._list(path)
        return self._folders[path]

    def _list(self, path: str) -> _Folder:
        self._watch.add(path)
        try:
            with os.scandir(f"{self._root}/{path}") as scan:
                entries = list(scan)
        except OSError:  # removed meanwhile, or not ours to read
            return _Folder()
        return _Folder(
            tuple(
                each.name for each in entries if each.name != ".git" and each.is_dir(follow_symlinks=False)
            ),
            tuple(each.name for each in entries if each.is_symlink()),
            tuple(each.name for each in entries if self._may_be_a_report(each.name)),
            any(each.name == ".git" for each in entries),
        )


def _visible(names: Sequence[str]) -> Iterator[str]:
    return (name for name in names if not name.startswith("."))


def _parts(glob: str) -> tuple[str, ...]:
    """Nothing for one that leads out of the checkout. `**` within a name is a single star, as to a shell."""
    parts = () if PurePath(glob).anchor or ".." in glob else PurePath(glob).parts
    return (*parts, "*") if parts[-1:] == ("**",) else parts
