"""The pieces of a file that an anchor can hold on to (symbols, passages, all of it), and their sketches."""

import heapq
import re
import zlib
from bisect import bisect_right
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby, pairwise
from pathlib import PurePosixPath
from typing import Literal

from pmb_lsp.code.syntax.derived import derived
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.code.syntax.symbols import Span, Symbol
from pmb_lsp.domain.anchor import Anchor

MAX_SKETCHED_BYTES = 20_000
MAX_FEATURES = 256
_TOKEN = re.compile(rb"[\w\x80-\xff]+|[-+*/%<>=!&|^]")
_PARAMETER = re.compile(rb"[(,]\s*\**([a-z_]\w*)(?=\s*[,:=)])")
_NOT_WORD = re.sub(rb"[^\w\x80-\xff]", b" ", bytes(range(256)))  # a table for `bytes.translate`
# A feature has 24 bits. The lowest is 0 for a word, so that files can be sifted by their words.
_WORD_BITS = 0xFFFFFE
_FEATURE = re.compile(r".{1,6}")  # in hexadecimal

RegionKind = Literal["symbol", "passage", "file"]


@dataclass(frozen=True, slots=True)
class Sketch:
    """Hashed words and pairs of words, which tell how alike two pieces of code are but cannot reveal them.

    Spacing, brackets, commas and quotes leave no trace, so a formatter changes nothing.
    """

    body: frozenset[int]
    head: frozenset[int]  # the signature and the comments: they identify code, but are not what it does

    @classmethod
    def read(cls, text: str) -> "Sketch":
        return cls(*(frozenset(int(each, 16) for each in _FEATURE.findall(part)) for part in text.split(":")))

    def __str__(self) -> str:
        return ":".join("".join(f"{each:06x}" for each in sorted(part)) for part in (self.body, self.head))

    @property
    def words(self) -> list[int]:
        return [feature for feature in self.body | self.head if not feature & 1]

    def likeness(self, other: "Sketch") -> float:
        """Dice's coefficient, from 0 to 1. The body weighs twice as much as the head."""
        body, head = _overlap(self.body, other.body), _overlap(self.head, other.head)
        total = 2 * (body[1] + body[2]) + head[1] + head[2]
        return (4 * body[0] + 2 * head[0]) / total if total else 1.0

    def was_rewritten_as(self, other: "Sketch") -> bool:
        """Little is shared, and not merely because code was added. Filling in a stub is no rewrite."""
        shared, before, after = _overlap(self.body, other.body)
        return before > 3 and 2 * shared < 0.3 * (before + after) and shared < 0.7 * before


@lru_cache(maxsize=4_096)
def sketch_of(head: bytes, body: bytes, own_name: bytes = b"", prose: str | None = None) -> Sketch:
    """A function's own name and its parameters' names are left out, so that renaming them changes little."""
    parameters = frozenset(_PARAMETER.findall(head)) - {b"self", b"cls"}
    if prose:
        pattern = re.compile(prose.encode(), re.MULTILINE)
        head += b" ".join(comment[0] for comment in pattern.finditer(b"\n" + body))
        body = pattern.sub(b" ", body)
    if own_name:
        head = head.replace(own_name, b" ", 1)
    if own_name and own_name in body:  # few have it, and each name's pattern must be compiled
        # Another object's member of the same name stays: it is often all that tells two wrappers apart.
        body = re.sub(rb"(?:(?<![\w.])|(?<=self\.)|(?<=this\.))" + re.escape(own_name) + rb"\b", b" ", body)
    return Sketch(_features(body, parameters), _features(head, frozenset()))


def word_features(data: bytes) -> list[int]:
    return [zlib.crc32(word) & _WORD_BITS for word in set(data.translate(_NOT_WORD).split())]


def _features(text: bytes, parameters: frozenset[bytes]) -> frozenset[int]:
    tokens = [b"$" if token in parameters else token for token in _TOKEN.findall(text)]
    features = set(word_features(b" ".join(tokens)))
    features.update(zlib.crc32(b" ".join(pair)) & _WORD_BITS | 1 for pair in pairwise(tokens))
    return frozenset(heapq.nsmallest(MAX_FEATURES, features))


def _overlap(first: frozenset[int], second: frozenset[int]) -> tuple[int, int, int]:
    """Sizes of the intersection and of each. A full set keeps its smallest hashes: a fair sample."""
    if limits := [max(each) for each in (first, second) if len(each) == MAX_FEATURES]:
        limit = min(limits)
        first, second = (frozenset(each for each in part if each <= limit) for part in (first, second))
    return len(first & second), len(first), len(second)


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

    @derived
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
    return [Region(source, "", lines) for lines in source.derive(_passages)]


def passage_around(source: Source, line: int) -> Region:
    """The line must have text."""
    passages = source.derive(_passages)
    return Region(source, "", passages[bisect_right(passages, line, key=lambda lines: lines.start) - 1])


def _passages(source: Source) -> list[range]:
    runs = groupby(range(len(source.lines)), key=lambda line: bool(source.lines[line].strip()))
    passages = (list(lines) for has_text, lines in runs if has_text)
    return [range(lines[0], lines[-1] + 1) for lines in passages]


def symbol_region(source: Source, symbol: Symbol) -> Region:
    return Region(source, symbol.name, symbol.lines, symbol)
