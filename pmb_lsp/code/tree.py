"""Whether the files that a lesson names are in a checkout. In doubt, a name is not missing."""

import os
import posixpath
import re
from collections.abc import Collection, Iterator
from functools import cached_property

from pmb_lsp.code.anchors.globs import matches_a_file, matching
from pmb_lsp.code.commits import MAX_COMMITS, changes_in, commits_mentioning
from pmb_lsp.code.files import git_names, ignored_among, list_files, sources_under
from pmb_lsp.code.syntax.languages import language_of
from pmb_lsp.workspace.checkout import Checkout

_PROSE = re.compile(r"\.(?:mdx?|mdc|markdown|rst|txt|adoc)$|rules$")
_WORD = re.compile(r"\w+")
_WORDS_PER_CALL = 200
_VERSIONS_READ = 200


class Tree:
    """One look at a checkout. It runs git, and only once it is asked something."""

    def __init__(self, checkout: Checkout) -> None:
        self.checkout = checkout

    @cached_property
    def paths(self) -> list[str]:
        return sorted(list_files(self.checkout))

    def has(self, path: str) -> bool:
        """A file or folder. A lesson may leave out the folders above it."""
        name = posixpath.normpath(path)
        return os.path.lexists(self.checkout.root / name) or name in self._endings

    def has_folder(self, name: str) -> bool:
        """At the top, and with files that git does not ignore. A tool's own folder fills as it is used."""
        return not name.startswith(".") and any(path.startswith(f"{name}/") for path in self.paths)

    def had(self, path: str) -> bool:
        """One of the newest commits removed it, or the last one still has it."""
        return posixpath.normpath(path) in self._former_endings

    def had_exactly(self, path: str) -> bool:
        name = posixpath.normpath(path)
        return any(each == name or each.startswith(f"{name}/") for each in self._former)

    def matches(self, glob: str) -> bool:
        """Even a file that git ignores, as generated ones often are."""
        return bool(matching(glob, self.paths)) or matches_a_file(self.checkout, glob)

    def is_ignored(self, path: str) -> bool:
        """Then it is built or local, and no checkout need have it."""
        name = posixpath.normpath(path)
        return bool(ignored_among(self.checkout, [name, f"{name}/file"]))

    def removed_symbols(self, names: Collection[str]) -> Iterator[set[str]]:
        """Those that the project's code once defined, and that now only its documents mention.

        They come a few at a time, often none, so that the caller can give way in between.
        """
        absent = {each for each in names if _WORD.fullmatch(each)}
        code = (path for path in self.paths if absent and not _PROSE.search(path))
        for source in sources_under(self.checkout.root, code):
            absent.difference_update(_WORD.findall(source.text))
            yield set()
        for start in range(0, len(words := sorted(absent)), _WORDS_PER_CALL):
            yield from self._once_defined(words[start : start + _WORDS_PER_CALL])

    def _once_defined(self, words: list[str]) -> Iterator[set[str]]:
        commits = commits_mentioning(self.checkout, words)
        code = [each for commit in commits for each in commit.files if language_of(each.path)]
        for change in changes_in(self.checkout, code[:_VERSIONS_READ]).values():
            for source in (change.before, change.after):
                named = {word for word in words if word in source.text}
                yield named and named & {symbol.short_name for symbol in source.symbols}

    @cached_property
    def _endings(self) -> set[str]:
        return _endings_of(self.paths)

    @cached_property
    def _former(self) -> list[str]:
        log = ("log", "--no-show-signature", "--no-renames", "--diff-filter=D", "--name-only", "--format=")
        removed = git_names(self.checkout, *log, "-z", f"-n{MAX_COMMITS}", "HEAD", "--")
        committed = git_names(self.checkout, "ls-tree", "-rz", "--name-only", "HEAD")
        return [*{*removed, *committed} - {*self.paths} - self._left_out]

    @cached_property
    def _left_out(self) -> set[str]:
        """By a sparse checkout."""
        return {each[2:] for each in git_names(self.checkout, "ls-files", "-zt") if each.startswith("S ")}

    @cached_property
    def _former_endings(self) -> set[str]:
        return _endings_of(self._former)


def _endings_of(paths: Collection[str]) -> set[str]:
    """Each file and folder, with any number of the folders above it."""
    places, last = set(paths), set(paths)
    while last := {posixpath.dirname(each) for each in last} - places - {""}:
        places |= last
    return {
        "/".join(parts[at:]) for parts in (each.split("/") for each in places) for at in range(len(parts))
    }
