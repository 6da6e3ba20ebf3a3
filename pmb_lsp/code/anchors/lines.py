"""Recognising one line again."""

import re
import zlib
from bisect import bisect_right
from itertools import accumulate
from typing import TypedDict

from pmb_lsp.code.anchors.sketch import MAX_SKETCHED_BYTES, Sketch, sketch_of
from pmb_lsp.code.syntax.source import Source

_FORMATTING = re.compile(rb"[\s'\"(),;]")
_DISTINCTIVE_BYTES = 12
_EDITED_LIKENESS = 0.4


class LineMark(TypedDict):
    digest: int
    neighbours: list[int]  # the digests of the lines with text before and after it
    alone: bool  # no other line of its region was the same
    bare: list[int]  # the length and digest of its text without what a formatter changes
    sketch: str


def mark_line(source: Source, line: int, region: range) -> LineMark:
    bare = _bare(source.lines[line])
    return LineMark(
        digest=source.line_digests[line],
        neighbours=_neighbours(source, line),
        alone=len(_same_lines(source.line_digests[line], source, region)) == 1,
        bare=[len(bare), zlib.crc32(bare) & 0xFFFFFF],
        sketch=str(_sketch(source, line)),
    )


def find_unchanged(mark: LineMark, source: Source, region: range) -> int | None:
    """A line that had or has twins is itself only where its neighbours are too."""
    same = _same_lines(mark["digest"], source, region)
    if len(same) > 1 or not mark["alone"]:
        same = [line for line in same if _neighbours(source, line) == mark["neighbours"]]
    return same[0] if len(same) == 1 else None


def find_line(mark: LineMark, source: Source, region: range) -> int | None:
    """The line unchanged, else rewrapped, else edited between the same neighbours."""
    if (line := find_unchanged(mark, source, region)) is not None:
        return line
    found = _rewrapped(mark, source, region) if mark["alone"] else []
    found = found or [
        line
        for line in region
        if source.line_digests[line]
        and _neighbours(source, line) == mark["neighbours"]
        and _sketch(source, line).likeness(Sketch.read(mark["sketch"])) >= _EDITED_LIKENESS
    ]
    return found[0] if len(found) == 1 else None


def _same_lines(digest: int, source: Source, region: range) -> list[int]:
    digests = source.line_digests
    return [line for line in region if digests[line] == digest]


def _rewrapped(mark: LineMark, source: Source, region: range) -> list[int]:
    length, digest = mark["bare"]
    parts = [_bare(source.lines[line]) for line in region]
    text, ends = b"".join(parts)[:MAX_SKETCHED_BYTES], list(accumulate(map(len, parts)))
    # A short text could turn up by chance inside another line.
    starts = (
        range(len(text))
        if length >= _DISTINCTIVE_BYTES
        else [end - length for end, part in zip(ends, parts, strict=True) if len(part) == length > 0]
    )
    hits = (start for start in starts if zlib.crc32(text[start : start + length]) & 0xFFFFFF == digest)
    return [region[bisect_right(ends, start)] for start in hits]


def _neighbours(source: Source, line: int) -> list[int]:
    digests = source.line_digests
    sides = (range(line - 1, -1, -1), range(line + 1, len(digests)))
    return [next((digests[each] for each in side if digests[each]), 0) for side in sides]


def _bare(line: str) -> bytes:
    return _FORMATTING.sub(b"", line.encode())


def _sketch(source: Source, line: int) -> Sketch:
    return sketch_of(b"", source.lines[line].encode()[:MAX_SKETCHED_BYTES])
