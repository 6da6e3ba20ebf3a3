"""The files and lines that a shared file's anchor names, from its words alone."""

import posixpath
import re
from collections.abc import Mapping
from pathlib import Path

from pmb_lsp.code.anchors.globs import matches
from pmb_lsp.code.anchors.written import path_in, require_inside
from pmb_lsp.code.syntax.source import Source


class Scope:
    def __init__(self, anchor: str, root: Path, origins: Mapping[str, str]) -> None:
        """`origins` has the earlier paths of renamed files, since an anchor follows its file."""
        if anchor:
            require_inside(anchor)
        self.path = posixpath.normpath(path_in(anchor))
        self.is_lost = False  # a file was looked at, and the symbol was not found in it
        self._place, self._origins = anchor[len(path_in(anchor)) :], origins
        # A real file wins over a pattern: app/[id]/page.tsx is a path.
        self._is_glob = bool(re.search(r"[*?\[{]", self.path)) and not posixpath.lexists(root / self.path)

    def covers(self, path: str) -> bool:
        if self.path in (".", path, self._origins.get(path)) or path.startswith(f"{self.path}/"):
            return True
        return self._is_glob and matches(self.path, path)

    def lines_in(self, source: Source) -> range:
        """Of a file that it covers."""
        if not self._place:
            return range(len(source.lines))
        if self._place.startswith("::"):
            names = source.names_for(self._place[2:].replace("::", ".").removesuffix("()"))
            if len(names) != 1:
                self.is_lost = True
                return range(0)
            return source.implementation_of(names[0]).lines
        line = int(self._place[1:]) - 1
        symbol = source.symbol_around(line)
        return symbol.lines if symbol and symbol.span.line == line else range(line, line + 1)
