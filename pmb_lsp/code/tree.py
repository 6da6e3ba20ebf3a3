"""Whether the files that a lesson names are in a checkout. In doubt, a name is not missing."""

import os
import posixpath
import re
import time
from collections.abc import Set
from functools import cached_property
from pathlib import Path

from pathspec import GitIgnoreSpec

from pmb_lsp.code.anchors.globs import matches_a_file
from pmb_lsp.code.files import git_names
from pmb_lsp.code.history import History
from pmb_lsp.code.ignores import ignore_spec, outer_ignore_files
from pmb_lsp.code.listing import Listing
from pmb_lsp.code.places import Places
from pmb_lsp.workspace.checkout import head_commit
from pmb_lsp.workspace.files import read_source
from pmb_lsp.workspace.projects import own_git_folder, submodule_paths

_CLOCK_TICK = 20_000_000  # nanoseconds, by which a file's time may lag
_JUST_CHANGED = -1
_BUILD_SCRIPTS = (
    "{[Mm]akefile,GNUmakefile,*.mk,[Jj]ustfile,Taskfile.y*ml,Rakefile,noxfile.py,tox.ini,package.json,"
    "turbo.json,Dockerfile,*.sh}"
)
_MAX_BUILD_SCRIPTS = 200
# A comment, an address, a folder that a script enters, and the packages that Go is given.
_NOT_MADE = re.compile(r"(?m)^[ \t]*#.*|://\S+|\bcd \S+|(?<!\S)\./\S*\.\.\.")


class Tree:
    """One look at a checkout. It runs git only once it is asked something, and never twice for one thing."""

    def __init__(self, listing: Listing, before: "Tree | None" = None) -> None:
        self.checkout, self.listing = listing.checkout, listing
        self._present: Places | None = None
        self._made_at = time.time_ns() - _CLOCK_TICK
        self._watched: dict[str, int | None] = {}
        self._history: History | None = before._history if before else None

    def watch(self, path: str) -> None:
        """An answer depends on this file or folder."""
        if path not in self._watched:
            changed_at = self._changed_at(path)
            # It may have changed again since it was read, and within one tick of the clock.
            is_fresh = changed_at and self._made_at <= changed_at <= time.time_ns()
            self._watched[path] = _JUST_CHANGED if is_fresh else changed_at

    def is_outdated(self) -> bool:
        if self._present and self._present is not self.listing.places():
            return True
        return any(self._changed_at(path) != at for path, at in [*self._watched.items()])

    def read(self, path: str) -> str | None:
        self.watch(path)
        return read_source(self.checkout.root / path)

    @cached_property
    def history(self) -> History:
        for name in ("HEAD", "logs/HEAD", "index") if self.checkout.is_git else ():
            self.watch(f"{own_git_folder(str(self.checkout.root))}/{name}")
        if not self._history or self._history.head != head_commit(self.checkout):
            self._history = History(self.checkout)
        return self._history

    @property
    def paths(self) -> list[str]:
        return self.present.paths

    @property
    def present(self) -> Places:
        self._present = self._present or self.listing.places()
        return self._present

    @cached_property
    def scripted(self) -> Places:
        """The paths that build scripts name and so may make, without the variables that lead up to them."""
        scripts = sorted(self.present.matching(_BUILD_SCRIPTS), key=lambda path: path.count("/"))
        texts = (self.read(path) or "" for path in scripts[:_MAX_BUILD_SCRIPTS])
        code = (_NOT_MADE.sub("", text) for text in texts)
        words = {word for text in code for word in re.findall(r"[\w./-]+", text)}
        return Places(posixpath.normpath(each).strip("/") for each in words if "/" in each or "." in each)

    @cached_property
    def former(self) -> Places:
        """The files that git has had, and that are gone."""
        return Places(self.just_lost.files | self._absent({*self.history.removed}))

    @cached_property
    def just_lost(self) -> Places:
        """The files that the last commit removed, or that were removed since."""
        return Places(self._absent(*self.history.recent_files, self._staged))

    def has(self, path: str) -> bool:
        """A file or folder. A lesson may leave out the folders above it."""
        name = posixpath.normpath(path)
        return self.has_exactly(name) or bool(self.present.ending(name))

    def has_exactly(self, path: str) -> bool:
        """Even a link, or what git ignores."""
        if path in self.present:
            return True
        self.watch(posixpath.dirname(path))
        return os.path.lexists(self.checkout.root / path)

    def had(self, path: str) -> bool:
        """One of the newest commits removed it, or git still has it."""
        return bool(self.former.ending(posixpath.normpath(path)))

    def is_new(self, path: str) -> bool:
        """The last commit added it, or it was added since."""
        oldest = next(filter(None, reversed(self.history.recent_files)), self._staged)
        return path not in oldest and not any(each.startswith(f"{path}/") for each in oldest)

    def matches(self, glob: str) -> bool:
        """Even a file that git ignores, as generated ones often are."""
        return bool(self.present.matching(glob)) or matches_a_file(self.checkout, glob)

    def is_ignored(self, path: str) -> bool:
        """Then it is built or local, and no checkout need have it. Nor need it have a submodule's files."""
        name = posixpath.normpath(path)
        if f"{name}/".startswith(self._foreign):
            return True
        for folder, spec in self._ignores:
            inner = name.removeprefix(folder)
            # A path's tail may be of any folder's files, but not for a folder that ignores all of its own.
            may_be_inside = name.startswith(folder) or not spec.match_file("\x01")
            if may_be_inside and (spec.match_file(inner) or spec.match_file(f"{inner}/file")):
                return True
        return False

    @cached_property
    def _ignores(self) -> list[tuple[str, GitIgnoreSpec]]:
        """Asking git would take a process for each name that is typed."""
        files = [("", str(each)) for each in outer_ignore_files(self.checkout)]
        listed = {".gitignore", *self.present.by_name.get(".gitignore", ())}
        files += [(each.removesuffix(".gitignore"), each) for each in listed]
        return [(folder, ignore_spec(text)) for folder, path in files if (text := self.read(path))]

    @cached_property
    def _foreign(self) -> tuple[str, ...]:
        unfetched = (each for each in submodule_paths(str(self.checkout.root)) if each not in self.present)
        return (".git/", *(f"{each}/" for each in unfetched))

    @cached_property
    def _staged(self) -> frozenset[str]:
        return self.listing.paths().tracked

    @cached_property
    def _left_out(self) -> set[str]:
        """By a sparse checkout."""
        return {each[2:] for each in git_names(self.checkout, "ls-files", "-zt") if each.startswith("S ")}

    def _absent(self, *sets: Set[str]) -> set[str]:
        unlisted = {path for each in sets for path in each - self.present.files}
        if not unlisted.isdisjoint(self._staged):
            unlisted -= self._left_out
        return {each for each in unlisted if not os.path.lexists(f"{self.checkout.root}/{each}")}

    def _changed_at(self, path: str) -> int | None:
        try:
            status = Path(self.checkout.root, path).stat()
        except (OSError, ValueError):  # it is not there, or is no possible name
            return None
        return max(status.st_mtime_ns, status.st_ctime_ns)
