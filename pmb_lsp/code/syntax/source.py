"""One version of one file's text, with what is derived from it."""

import threading
import zlib
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import tree_sitter

from pmb_lsp.code.syntax.comment_runs import ranges_joining_comments
from pmb_lsp.code.syntax.derived import derived
from pmb_lsp.code.syntax.languages import grammar, language_of, query
from pmb_lsp.code.syntax.matching import find_matches
from pmb_lsp.code.syntax.nodes import Match
from pmb_lsp.code.syntax.symbols import Span, Symbol, read_symbols
from pmb_lsp.domain.text import well_formed

_LONG_BYTES, _PIECE_BYTES = 50_000, 1_024

_Value = TypeVar("_Value")


class Source:
    def __init__(self, path: str, text: str, before: "Source | None" = None) -> None:
        """Given the version `before` an edit, only what the edit touched is parsed again."""
        self.path = path
        self.language = language_of(path)
        self.text = well_formed(text).replace("\r\n", "\n").replace("\r", "\n")
        self._parsed: tuple[bytes, tree_sitter.Tree] | None = before._parsed if before else None
        self._parsing = threading.Lock()  # the lenses and the tracker both ask, after each key
        self._derived: dict[Hashable, Any] = {}

    def derive(self, compute: Callable[..., _Value], *arguments: Hashable) -> _Value:
        """`compute(self, *arguments)`, worked out once for all the anchors in this text."""
        if (key := (compute, *arguments)) not in self._derived:
            self._derived[key] = compute(self, *arguments)
        value: _Value = self._derived[key]
        return value

    @derived
    def data(self) -> bytes:
        return self.text.encode()

    @derived
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def whole_line(self, line: int) -> Span:
        text = self.lines[line]
        return Span(line, len(text) - len(text.lstrip()), len(text))

    @derived
    def line_digests(self) -> list[int]:
        """Recognise lines through changes of spacing; a blank one is 0. Too short to reveal a line."""
        return [zlib.crc32(line) & 0xFFFFFF for line in self.data.translate(None, b" \t").split(b"\n")]

    @derived
    def tree(self) -> tree_sitter.Tree:
        with self._parsing:
            if self._parsed is None or self._parsed[0] is not self.data:
                self._parsed = (self.data, self._parse())
            return self._parsed[1]

    def _parse(self) -> tree_sitter.Tree:
        assert self.language is not None
        parser = tree_sitter.Parser(grammar(self.language))
        data, before = self.data, self._parsed
        if self.language.name == "python" and (ranges := ranges_joining_comments(data)):
            parser.included_ranges = ranges
        if before is None:
            return parser.parse(data)
        if len(data) < _LONG_BYTES:
            return parser.parse(data, _edited(*before, data))
        # An open bracket has the whole rest parsed again. Other threads run only while a piece is fetched.
        return parser.parse(lambda start, _: data[start : start + _PIECE_BYTES], _edited(*before, data))

    @property
    def has_syntax_errors(self) -> bool:
        return self.language is not None and self.tree.root_node.has_error

    def matches(self, *sections: str) -> list[Match]:
        if self.language is None:
            return []
        return find_matches(query(self.language, *sections), self.tree.root_node)

    @derived
    def symbols(self) -> list[Symbol]:
        return read_symbols(self.matches("definitions"), self.lines)

    @derived
    def named(self) -> dict[str, list[Symbol]]:
        """Overloads, and a property's getter and setter, share a name."""
        found = defaultdict(list)
        for symbol in self.symbols:
            found[symbol.name].append(symbol)
        return dict(found)

    def names_for(self, written: str) -> list[str]:
        """The names that an anchor may mean. It can leave out the class."""
        return [written] if written in self.named else [n for n in self.named if n.endswith(f".{written}")]

    def implementation_of(self, name: str) -> Symbol:
        """Of several with one name, the longest is the implementation and not an overload's stub."""
        return max(self.named[name], key=lambda each: each.end_byte - each.body_byte)

    def symbol_around(self, line: int) -> Symbol | None:
        """The first symbol that a line defines, else the innermost that holds it."""
        holding = [symbol for symbol in self.symbols if symbol.span.line <= line <= symbol.last_line]
        return max(holding, key=lambda symbol: symbol.span.line, default=None)


def _edited(old: bytes, tree: tree_sitter.Tree, new: bytes) -> tree_sitter.Tree:
    """The old tree, told of the one edit that spans every difference."""
    import numpy as np  # `check` never comes here, and has no time for it

    def shared_start(first: bytes, second: bytes) -> int:
        length = min(len(first), len(second))
        differs = np.frombuffer(first, np.uint8, length) != np.frombuffer(second, np.uint8, length)
        return int(differs.argmax()) if differs.any() else length

    def point(data: bytes, offset: int) -> tuple[int, int]:
        return data.count(b"\n", 0, offset), offset - data.rfind(b"\n", 0, offset) - 1

    start = shared_start(old, new)
    kept = shared_start(old[start:][::-1], new[start:][::-1])
    old_end, new_end = len(old) - kept, len(new) - kept
    tree = tree.copy()
    tree.edit(start, old_end, new_end, point(old, start), point(old, old_end), point(new, new_end))
    return tree
