"""Turns an anchor as someone wrote it into one that is known to exist."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

from rank_bm25 import BM25Plus
from wcmatch import glob
from wcmatch._wcparse import PatternLimitException

from pmb_lsp.code.definitions import find_definition
from pmb_lsp.code.placement import GLOB_FLAGS, line_fingerprint
from pmb_lsp.code.source import Source
from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.errors import InvalidInputError, NotFoundError
from pmb_lsp.workspace.checkout import Checkout

_WITH_LINE = re.compile(r"(.+):(\d{1,9})")
_WILDCARD = re.compile(r"[*?\[{]")


class AnchorResolver:
    def __init__(self, checkout: Checkout, read: Callable[[str], Source | None]) -> None:
        self._checkout = checkout
        self._read = read

    def resolve(self, written: str) -> Anchor:
        if "\0" in written:
            raise InvalidInputError("an anchor cannot hold a NUL character")
        try:
            return self._resolve(written.strip())
        except OSError as error:
            raise InvalidInputError(f"the anchor cannot be read: {error.strerror}") from error

    def _resolve(self, written: str) -> Anchor:
        path, separator, symbol = written.partition("::")
        if separator:
            return self._symbol(self._source(path), symbol.replace("::", ".").removesuffix("()"))
        if match := _WITH_LINE.fullmatch(written):
            return self._line(self._source(match[1]), int(match[2]))
        path = self._inside(written)
        if (self._checkout.root / path).is_dir():
            return Anchor("glob", "**" if path == "." else f"{glob.escape(path, unix=True)}/**")
        # A real file wins over a pattern: app/[id]/page.tsx is a path.
        if (self._checkout.root / path).is_file() or self._read(path):
            return Anchor("file", path)
        if _WILDCARD.search(path):
            return self._glob(path)
        raise self._no_file(path)

    def _inside(self, written: str) -> str:
        path = self._checkout.relative(Path(written.replace("\\", "/")))
        if path is None:
            raise InvalidInputError(f"the anchor {written} is outside the repository {self._checkout.root}")
        return path

    def _source(self, written: str) -> Source:
        path = self._inside(written)
        if source := self._read(path):
            return source
        if (self._checkout.root / path).exists():
            raise InvalidInputError(f"{path} is a folder, binary or too large; anchor to it as a whole")
        raise self._no_file(path)

    def _no_file(self, path: str) -> NotFoundError:
        return NotFoundError(f"unknown anchor: there is no file {path} in {self._checkout.root}")

    def _glob(self, pattern: str) -> Anchor:
        try:
            match = next(glob.iglob(pattern, flags=GLOB_FLAGS, root_dir=self._checkout.root), None)
        except PatternLimitException as error:
            raise InvalidInputError(f"the glob {pattern} has too many alternatives") from error
        if match is None:
            raise NotFoundError(f"unknown anchor: the glob {pattern} matches no file")
        self._inside(str(Path(match).parent))  # braces can hide a way out
        return Anchor("glob", pattern)

    def _line(self, source: Source, number: int) -> Anchor:
        last = len(source.lines) - (source.lines[-1] == "")
        if not 1 <= number <= last:
            raise NotFoundError(
                f"unknown anchor: {source.path} has no line {number}; it has lines 1 to {last}"
            )
        # A blank line cannot be recognised again, so it stands for the code below it.
        line = next((each for each in range(number - 1, last) if source.lines[each].strip()), None)
        if line is None:
            return Anchor("file", source.path)
        if symbol := source.symbol_on(line):
            return Anchor("symbol", source.path, symbol.name)
        return Anchor("line", source.path, line=line + 1, fingerprint=line_fingerprint(source, line))

    def _symbol(self, source: Source, name: str) -> Anchor:
        if not source.is_python:
            raise InvalidInputError(f"symbols are known only in Python files; use {source.path}:LINE")
        names = [name] if name in source.symbols else [s for s in source.symbols if s.endswith(f".{name}")]
        if len(names) == 1:
            return Anchor("symbol", source.path, names[0])
        if names:
            raise InvalidInputError(f"{name} is ambiguous in {source.path}; use one of: {', '.join(names)}")
        if definition := find_definition(self._checkout, source, name):
            return self._line(self._source(definition[0]), definition[1])
        closest = _closest(name, source.symbols)
        hint = f"; did you mean {closest}?" if closest else ""
        raise NotFoundError(f"unknown anchor: {source.path} has no symbol {name!r}{hint}")


def _closest(name: str, candidates: Iterable[str]) -> str | None:
    """BM25 over runs of three letters, which forgives a typo, another case and words out of order."""

    def runs(text: str) -> list[str]:
        letters = re.sub(r"[\W_]", "", text.lower())
        return [letters[start : start + 3] for start in range(max(1, len(letters) - 2))]

    names = list(candidates)
    if not names:
        return None
    scores = BM25Plus([runs(each) for each in names], delta=0).get_scores(runs(name))
    return names[scores.argmax()] if scores.max() > 0 else None
