"""Turns an anchor as someone wrote it into one that is known to exist."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pmb_lsp.code.anchors.globs import escaped, fault_of, first_match
from pmb_lsp.code.anchors.inference import closest_name
from pmb_lsp.code.anchors.regions import Region, RegionKind, passage_around, regions, symbol_region
from pmb_lsp.code.anchors.trail import fingerprint
from pmb_lsp.code.calls.python import find_definition
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.code.syntax.symbols import Symbol
from pmb_lsp.code.worker import Worker
from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.errors import InvalidInputError, NotFoundError
from pmb_lsp.workspace.checkout import Checkout, find_git_project

_WITH_LINE = re.compile(r"(.+):(\d{1,9})")
_WILDCARD = re.compile(r"[*?\[{]")


@dataclass(frozen=True, slots=True)
class AnchorResolver:
    checkout: Checkout
    read: Callable[[str], Source | None]
    worker: Worker
    lasting: bool = True  # an anchor that is only looked up needs no fingerprint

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
        if (self.checkout.root / path).is_dir():
            return Anchor("glob", "**" if path == "." else f"{escaped(path)}/**")
        # A real file wins over a pattern: app/[id]/page.tsx is a path.
        if source := self.read(path):
            return self._whole_file(source)
        if (self.checkout.root / path).is_file():
            return Anchor("file", path)
        if _WILDCARD.search(path):
            return self._glob(path)
        raise self._no_file(path)

    def _inside(self, written: str) -> str:
        path = self.checkout.relative(Path(written.replace("\\", "/")))
        if path is None and (worktree := self.checkout.worktree_of(Path(written))):
            raise InvalidInputError(f"the anchor {written} is in another worktree, {worktree.root}")
        if path is None:
            raise InvalidInputError(f"the anchor {written} is outside the repository {self.checkout.root}")
        nested = find_git_project(self.checkout.root / path)
        if nested and self.checkout.root in nested.root.parents:
            where = f"the nested repository {nested.root}"
            raise InvalidInputError(f"{written} is in {where}, which has its own memory")
        return path

    def _source(self, written: str) -> Source:
        path = self._inside(written)
        if source := self.read(path):
            return source
        if (self.checkout.root / path).exists():
            raise InvalidInputError(f"{path} is a folder, binary or too large; anchor to it as a whole")
        raise self._no_file(path)

    def _no_file(self, path: str) -> NotFoundError:
        return NotFoundError(f"unknown anchor: there is no file {path} in {self.checkout.root}")

    def _glob(self, pattern: str) -> Anchor:
        if fault := fault_of(pattern):
            raise InvalidInputError(f"the glob {pattern} {fault}")
        if (match := first_match(self.checkout, pattern)) is None:
            raise NotFoundError(f"unknown anchor: the glob {pattern} matches no file")
        self._inside(str(Path(match).parent))  # a link can lead out
        return Anchor("glob", pattern)

    def _line(self, source: Source, number: int) -> Anchor:
        last = len(source.lines) - (source.lines[-1] == "")
        if not 1 <= number <= last:
            lines = f"it has lines 1 to {last}"
            raise NotFoundError(f"unknown anchor: {source.path} has no line {number}; {lines}")
        # A blank line cannot be recognised again, so it stands for the code below it.
        line = next((each for each in range(number - 1, last) if source.lines[each].strip()), None)
        if line is None:
            return self._whole_file(source)
        if (symbol := source.symbol_around(line)) is None:
            passage = passage_around(source, line)
            return Anchor("line", source.path, None, line + 1, self._fingerprint(passage, "passage", line))
        if symbol.span.line == line:
            return self._on_symbol(source, symbol)
        marks = self._fingerprint(symbol_region(source, symbol), "symbol", line)
        return Anchor("line", source.path, symbol.name, line + 1, marks)

    def _symbol(self, source: Source, name: str) -> Anchor:
        if source.language is None:
            raise InvalidInputError(f"symbols are not known in this kind of file; use {source.path}:LINE")
        names = source.names_for(name)
        if len(names) > 1:
            raise InvalidInputError(f"{name} is ambiguous in {source.path}; use one of: {', '.join(names)}")
        if names:
            return self._on_symbol(source, source.implementation_of(names[0]))
        parts = name.split(".")
        is_python_name = source.language.name == "python" and all(map(str.isidentifier, parts))
        if is_python_name and re.search(rf"\b{parts[0]}\b|import \*", source.text):
            target = self.worker.run(find_definition, self.checkout, source.path, source.text, name)
            if target and target != (source.path, name):
                return self._symbol(self._source(target.path), target.name)
        hint = f"; did you mean {closest}?" if (closest := closest_name(name, source.named)) else ""
        raise NotFoundError(f"unknown anchor: {source.path} has no symbol {name!r}{hint}")

    def _whole_file(self, source: Source) -> Anchor:
        marks = self._fingerprint(regions(source, "file")[0], "file", 0)
        return Anchor("file", source.path, fingerprint=marks)

    def _on_symbol(self, source: Source, symbol: Symbol) -> Anchor:
        marks = self._fingerprint(symbol_region(source, symbol), "symbol", symbol.span.line)
        return Anchor("symbol", source.path, symbol.name, fingerprint=marks)

    def _fingerprint(self, region: Region, kind: RegionKind, line: int) -> dict[str, Any] | None:
        return fingerprint(region, kind, line) if self.lasting else None
