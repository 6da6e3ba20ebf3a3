"""Finds the files that may be reports, without walking the whole checkout."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

_REPORT_FILE = re.compile(r"(.*(junit|xunit).*|TEST-.*|pytest.*|(test[-_]?)?(reports?|results?))\.xml")
# Folders of reports, and those on the way to one.
_REPORT_FOLDERS = {"test-results", "test-reports", "reports", "junit"}
_BUILD_FOLDERS = {"target": {"surefire-reports", "failsafe-reports", "nextest"}, "build": {"test-results"}}
_NEVER_PROJECTS = {"node_modules", "vendor", "venv", "dist", "__pycache__", "fixtures", "testdata"}
_DEPTH = 2
# A folder that changed this recently may change again within the same tick of its clock.
_COARSEST_TICK_NS = 2 * 10**9


@dataclass(frozen=True, slots=True)
class _Listing:
    changed_ns: int = 0
    folders: tuple[str, ...] = ()
    xml_files: tuple[str, ...] = ()
    is_checkout: bool = False


class ReportFinder:
    """A folder is listed again only once it has changed, so a search costs one `stat` for each."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._listings: dict[str, _Listing] = {}
        self._earlier: dict[str, _Listing] = {}

    def find(self, extra_globs: Sequence[str], shared_globs: Sequence[str] = ()) -> dict[str, str]:
        """Each file, with its place: the file itself, or the folder whose files make one run."""
        self._earlier, self._listings = self._listings, {}
        found = {}
        for pattern in (*extra_globs, *shared_globs):
            glob = Path.glob if pattern in extra_globs else _glob_without_links
            if PurePath(pattern).parts and not PurePath(pattern).anchor and ".." not in pattern:
                for path in glob(self._root, re.sub(r"[^/]+\*\*|\*\*[^/]+", _one_star, pattern)):
                    file = path.relative_to(self._root)
                    place = file.parent if "*" in PurePath(pattern).name else file
                    found[file.as_posix()] = place.as_posix()
        return found | dict(self._in_project("", _DEPTH))

    def _in_project(self, folder: str, depth: int) -> Iterator[tuple[str, str]]:
        listing = self._list(folder)
        if folder and listing.is_checkout:  # another worktree's runs are its own
            return
        for name in filter(_REPORT_FILE.fullmatch, listing.xml_files):
            yield folder + name, (folder.rstrip("/") or ".") if name.startswith("TEST-") else folder + name
        for name in listing.folders:
            inner = f"{folder}{name}/"
            if name in _REPORT_FOLDERS:
                yield from self._in_reports(inner, _DEPTH)
            elif name in _BUILD_FOLDERS:
                for reports in _BUILD_FOLDERS[name].intersection(self._list(inner).folders):
                    yield from self._in_reports(f"{inner}{reports}/", _DEPTH)
            elif depth and name not in _NEVER_PROJECTS:
                yield from self._in_project(inner, depth - 1)

    def _in_reports(self, folder: str, depth: int) -> Iterator[tuple[str, str]]:
        listing = self._list(folder)
        for name in listing.xml_files:
            yield folder + name, folder.rstrip("/")
        for name in listing.folders if depth else ():
            yield from self._in_reports(f"{folder}{name}/", depth - 1)

    def _list(self, folder: str) -> _Listing:
        path = f"{self._root}/{folder}"
        try:
            changed_ns = os.stat(path).st_mtime_ns  # noqa: PTH116
            listing = self._earlier.get(folder)
            if listing is None or listing.changed_ns != changed_ns:
                with os.scandir(path) as entries:
                    listing = _listing_of(list(entries), changed_ns)
        except OSError:  # removed meanwhile, or not ours to read
            return _Listing()
        if time.time_ns() - changed_ns > _COARSEST_TICK_NS:
            self._listings[folder] = listing
        return listing


def _listing_of(entries: list[os.DirEntry[str]], changed_ns: int) -> _Listing:
    shown = [entry for entry in entries if not entry.name.startswith(".")]
    folders = tuple(entry.name for entry in shown if entry.is_dir(follow_symlinks=False))
    xml_files = tuple(entry.name for entry in shown if entry.name.endswith(".xml"))
    return _Listing(changed_ns, folders, xml_files, any(entry.name == ".git" for entry in entries))


def _glob_without_links(root: Path, pattern: str) -> list[Path]:
    """A teammate's glob and a link that they committed could together lead out of the checkout."""
    paths = [root]
    for part in PurePath(pattern).parts:
        paths = list({each: None for path in paths for each in path.glob(part) if not each.is_symlink()})
    return paths


def _one_star(part: re.Match[str]) -> str:
    """`**` within a name is an error to pathlib, and a single star to a shell."""
    return re.sub(r"\*+", "*", part[0])
