"""Recognising one line again."""

import re
import zlib
from bisect import bisect_right
from itertools import accumulate, pairwise
from typing import TypedDict

from pmb_lsp.code.anchors.regions import MAX_SKETCHED_BYTES, Sketch, sketch_of
from pmb_lsp.code.syntax.source import Source

_FORMATTING = re.compile(rb"[\s'\"(),;]")
_DISTINCTIVE_BYTES = 12
_EDITED_LIKENESS = 0.3


class LineMark(TypedDict):
    digest: int
    neighbours: list[int]  # the digests of the lines with text before and after it
    copies: int  # how many lines of its region were the same
    bare: list[int]  # the length and digest of its text without what a formatter changes
    sketch: str


def mark_line(source: Source, line: int, region: range) -> LineMark:
    bare = _bare(source.lines[line])
    return LineMark(
        digest=source.line_digests[line],
        neighbours=_neighbours(source, line),
        copies=len(_same_lines(source.line_digests[line], source, region)),
        bare=[len(bare), zlib.crc32(bare) & 0xFFFFFF],
        sketch=str(_sketch(source, line)),
    )


def find_unchanged(mark: LineMark, source: Source, region: range) -> int | None:
    """Among lines that are the same, only its neighbours tell which it is."""
    same = _same_lines(mark["digest"], source, region)
    if len(same) == mark["copies"] == 1:
        return same[0]
    # If one of the copies has gone, it may have been this one, so then both neighbours must agree.
    needed = 1 if len(same) >= mark["copies"] else 2
    agreeing = sorted((shared_neighbours(mark, source, line), line) for line in same)
    is_tied = len(agreeing) > 1 and agreeing[-1][0] == agreeing[-2][0]
    return agreeing[-1][1] if agreeing and agreeing[-1][0] >= needed and not is_tied else None


def find_in_place(mark: LineMark, source: Source, region: range) -> int | None:
    """The line, even if edited, between the same neighbours."""
    digests, before = source.line_digests, mark["neighbours"][0]
    written = [line for line in range(max(region.start - 1, 0), region.stop) if digests[line]]
    following = [after for line, after in pairwise(written) if digests[line] == before] + written[:2]
    between = {line for line in following if line in region and shared_neighbours(mark, source, line) == 2}
    written_as = Sketch.read(mark["sketch"])
    found = [line for line in between if _sketch(source, line).likeness(written_as) >= _EDITED_LIKENESS]
    return found[0] if len(found) == 1 else None


def find_line(mark: LineMark, source: Source, region: range) -> int | None:
    """The line in its place, else unchanged, else rewrapped."""
    for find in (find_in_place, find_unchanged):
        if (line := find(mark, source, region)) is not None:
            return line
    found = _rewrapped(mark, source, region) if mark["copies"] == 1 else []
    return found[0] if len(found) == 1 else None


def shared_neighbours(mark: LineMark, source: Source, line: int) -> int:
    return sum(now == then for now, then in zip(_neighbours(source, line), mark["neighbours"], strict=True))


def _same_lines(digest: int, source: Source, region: range) -> list[int]:
    digests = source.line_digests
    return [line for line in region if digests[line] == digest]


def _rewrapped(mark: LineMark, source: Source, region: range) -> list[int]:
    length, digest = mark["bare"]
    parts = [_bare(source.lines[line]) for line in region]
    text, ends = b"".join(parts)[:MAX_SKETCHED_BYTES], list(accumulate(map(len, parts)))
    whole_lines = (end - length for end, part in zip(ends, parts, strict=True) if len(part) == length > 0)
    # A short text could turn up by chance inside another line.
    starts = range(len(text)) if length >= _DISTINCTIVE_BYTES else whole_lines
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
