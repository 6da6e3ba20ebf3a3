"""The pieces of a file that an anchor can hold on to: symbols, passages between blank lines, or all of it."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import PurePosixPath
from typing import Literal

from pmb_lsp.code.anchors.sketch import MAX_SKETCHED_BYTES, Sketch, sketch_of
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.code.syntax.symbols import Span, Symbol
from pmb_lsp.domain.anchor import Anchor

RegionKind = Literal["symbol", "passage", "file"]


@dataclass(frozen=True)
class Region:
    source: Source
    name: str  # a symbol's qualified name, a file's own name, or nothing
    lines: range
    symbol: Symbol | None = None

    @property
    def span(self) -> Span:
        return self.symbol.span if self.symbol else self.source.whole_line(self.lines.start)

    @property
    def key(self) -> str:
        """Tells it from the other regions of its file: by name where that is enough, else by content."""
        if self.name and (self.symbol is None or len(self.source.named[self.name]) == 1):
            return self.name
        return self.content_key

    @property
    def content_key(self) -> str:
        return f"{self.name}#{zlib.crc32(str(self.sketch).encode()):x}"

    def overlaps(self, other: "Region") -> bool:
        return self.source is other.source and share_a_line(self.lines, other.lines)

    @cached_property
    def sketch(self) -> Sketch:
        source, symbol = self.source, self.symbol
        if symbol is None or source.language is None:
            text = "\n".join(source.lines[self.lines.start : self.lines.stop])
            return sketch_of(b"", text.encode()[:MAX_SKETCHED_BYTES])
        head = source.data[symbol.start_byte : symbol.body_byte][:MAX_SKETCHED_BYTES]
        body = source.data[symbol.body_byte : min(symbol.end_byte, symbol.body_byte + MAX_SKETCHED_BYTES)]
        return sketch_of(head, body, symbol.short_name.encode(), source.language.prose)


def share_a_line(first: range, second: range) -> bool:
    return max(first.start, second.start) < min(first.stop, second.stop)


def region_kind(anchor: Anchor) -> RegionKind:
    return "symbol" if anchor.symbol else "passage" if anchor.kind == "line" else "file"


def regions(source: Source, kind: RegionKind) -> list[Region]:
    if kind == "symbol":
        return [symbol_region(source, symbol) for symbol in source.symbols]
    if kind == "file":
        return [Region(source, PurePosixPath(source.path).name, range(len(source.lines)))]
    runs = groupby(range(len(source.lines)), key=lambda line: bool(source.lines[line].strip()))
    passages = (list(lines) for has_text, lines in runs if has_text)
    return [Region(source, "", range(lines[0], lines[-1] + 1)) for lines in passages]


def symbol_region(source: Source, symbol: Symbol) -> Region:
    return Region(source, symbol.name, range(symbol.span.line, symbol.last_line + 1), symbol)
