"""Which rules files an agent loads by itself, and how much of each. In doubt a line is not loaded."""

# Unlike Path's, these tests do not raise for a name that is too long, or in a folder that is closed to us.
# ruff: noqa: PTH110, PTH112, PTH113

import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from wcmatch import glob

from pmb_lsp.agents.loading import Loading
from pmb_lsp.domain.text import split_lines
from pmb_lsp.exchange.rules_files.front_matter import Activation, activation_of, fields_in, globs_in
from pmb_lsp.exchange.rules_files.includes import includes_in
from pmb_lsp.workspace.files import read_source

_EVERY_FILE = {"**", "**/*"}


class LoadedFile(NamedTuple):
    path: Path  # with links resolved
    name: str  # that it was found by, without its folders
    text: str
    folder: str = ""  # that it governs: from the root, with a slash
    globs: tuple[str, ...] = ()  # from that folder. It waits until the agent works on such a file
    on_request: bool = False
    cut_at: int | None = None  # the first line that is not loaded whole, from 0
    includers: tuple[Path, ...] = ()  # the files that it came by, the outermost first

    @property
    def waits(self) -> bool:
        return bool(self.globs) or self.on_request

    def has_lines(self, lines: range) -> bool:
        return self.cut_at is None or lines.stop <= self.cut_at

    def is_brought_by(self, path: str) -> bool:
        """`path` is from the root."""
        if not self.globs or not path.startswith(self.folder):
            return False
        patterns = [each.removeprefix("./").lstrip("/") for each in self.globs]
        return _matches(path.removeprefix(self.folder), patterns, glob.MATCHBASE | glob.NEGATE)


class Loader:
    """One agent's way through a checkout, from the folder that it started in."""

    def __init__(
        self, loading: Loading, root: Path, start: Path, read: Callable[[Path], str | None] = read_source
    ) -> None:
        self.loading, self.root, self._start, self._read = loading, root, start, read
        above = [each for each in start.parents if loading.walks_up and each.is_relative_to(root)]
        self._folders = [*reversed(above), start] if start.is_relative_to(root) else []
        # A file above the repository may hide a fallback too.
        self._hides_fallbacks = any(map(self._has_own_file, (start, *start.parents)))

    def at_start(self) -> list[LoadedFile]:
        """With those that wait for a file or a request."""
        found = [each for folder in self._folders for each in self._named_in(folder)]
        others = filter(None, map(self._file, self.loading.other_files if self._folders else ()))
        return self._with_includes([*_within(self.loading.max_bytes, found), *others])

    def folders_above(self, file: Path) -> list[Path]:
        """Those whose rules files come with a file that the agent works on."""
        folders = reversed(file.parents) if self.loading.walks_down else ()
        below = (each for each in folders if self._start in each.parents)
        return [each for each in below if each.is_relative_to(self.root)]

    def in_folder(self, folder: Path) -> list[LoadedFile]:
        return self._with_includes(self._named_in(folder))

    def reads_name(self, name: str) -> bool:
        """Whether it reads files of this name here, in some folder."""
        if name in self.loading.fallbacks and self._hides_fallbacks:
            return False
        return any(name in group for group in self.loading.names)

    def _has_own_file(self, folder: Path) -> bool:
        names = (name for group in self.loading.names for name in group if name not in self.loading.fallbacks)
        files = (folder / name for name in names if self.loading.fallbacks)
        return any(os.path.isfile(each) and each not in self.loading.other_files for each in files)

    def _named_in(self, folder: Path) -> Iterator[LoadedFile]:
        is_below = folder not in self._folders
        # In a subfolder, a name that shares a group with its rivals falls back for that folder alone.
        is_hidden = self._hides_fallbacks or self._has_own_file(folder)
        governed = "" if folder == self.root else f"{folder.relative_to(self.root).as_posix()}/"
        is_on_the_way = folder in self._folders[1:-1]
        for group in (is_on_the_way and self.loading.names_on_the_way) or self.loading.names:
            hidden = self.loading.fallbacks if is_hidden and not (is_below and len(group) > 1) else ()
            present = (name for name in group if name not in hidden and os.path.exists(folder / name))
            if (name := next(present, None)) is None:
                continue
            is_a_folder = os.path.isdir(folder / name)
            files = self._rules_in(folder, name) if is_a_folder else [self._file(folder / name)]
            yield from (each._replace(folder=governed) for each in files if each)

    def _rules_in(self, folder: Path, name: str) -> Iterator[LoadedFile]:
        for path in sorted((folder / name).rglob(f"*{self.loading.suffixes.get(name, '.md')}")):
            file = self._file(path)
            if file is None or (file.path != path and not self._may_follow(file.path)):
                continue
            when = activation_of(path.as_posix(), file.text)
            if field := self.loading.only_field:
                when = Activation(tuple(globs_in(fields_in(file.text).get(field))))
            is_unsaid = self.loading.needs_front_matter and when._replace(description="") == Activation()
            globs = () if when.globs and _EVERY_FILE.issuperset(when.globs) else when.globs
            file = file._replace(globs=globs, on_request=when.on_request or is_unsaid)
            yield from _within(self.loading.max_rule_bytes, [file])

    def _file(self, path: Path) -> LoadedFile | None:
        real = Path(os.path.realpath(path))
        if not os.path.isfile(real) or any(_matches(each, self.loading.excluded) for each in (path, real)):
            return None
        text = self._read(real)
        return None if text is None else LoadedFile(real, path.name, text)

    def _may_follow(self, path: Path) -> bool:
        return path.is_relative_to(self._start if self.loading.stays_in_start else self.root)

    def _with_includes(self, named: Iterable[LoadedFile]) -> list[LoadedFile]:
        found: dict[Path, LoadedFile] = {}
        # A file that is always loaded comes first, since another that waits may include it too.
        pending = sorted(named, key=lambda each: each.waits)[::-1]
        while pending:
            file = pending.pop()
            known = found.get(file.path)
            if known and (len(known.includers) <= len(file.includers) or file.waits > known.waits):
                continue
            found[file.path] = file
            if (
                len(file.includers) < self.loading.include_depth
                and file.name not in self.loading.no_includes_in
            ):
                pending += self._included_by(file)
        return [*found.values()]

    def _included_by(self, file: LoadedFile) -> Iterator[LoadedFile]:
        lines = split_lines(file.text)
        for include in includes_in(file.text):
            line = f" {lines[include.line]} "
            before, after = line[include.start], line[include.end + 1]
            is_spaced = before.isspace() and after.isspace() and re.match(r"[A-Za-z./]", include.written)
            if not (is_spaced if self.loading.includes_need_spaces else before not in "(["):
                continue
            target = self._file(Path(os.path.normpath(file.path.parent / include.written)))
            is_the_users = not file.path.is_relative_to(self.root)
            if target and (is_the_users or self._may_follow(target.path)):
                includers = (*file.includers, file.path)
                yield file._replace(path=target.path, name=target.name, text=target.text, includers=includers)


def _within(limit: int | None, files: Iterable[LoadedFile]) -> Iterator[LoadedFile]:
    """The files share the limit, in their order."""
    for file in files:
        if limit is not None:
            data = file.text.encode(errors="replace")
            if len(data.rstrip()) > limit:
                file = file._replace(cut_at=data.count(b"\n", 0, max(limit + 1, 0)))
            limit -= len(data)
        yield file


def _matches(path: str | Path, patterns: Iterable[str], flags: int = 0) -> bool:
    usable = [each for each in patterns if each.count("*") <= 6 and each.count("{") <= 3]  # else it is slow
    return bool(usable) and glob.globmatch(path, usable, flags=flags | glob.G | glob.B | glob.D, limit=0)
