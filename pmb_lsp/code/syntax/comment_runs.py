"""Keeps long runs of Python comments from taking quadratic time to parse.

At each comment, the grammar's scanner reads past all that follow, to find the next statement's indentation.
So the parser is shown only the two ends of a long run. It reads them as one comment, which spans the run.
"""

import re
from itertools import chain

from tree_sitter import Range

# A line that is indented less ends the run, since it may lie outside the block.
_RUN = rb"^(?P<indent>[ \t]*+)#.*+(?:\n(?:[ \t\f]*+\n)*+(?P=indent)[ \t]*+(?P<last>#).*+){100,}"
_HAS_RUN = re.compile(_RUN, re.MULTILINE)
# Lines in a string are no comments, and one of them may close it.
_STRING = (
    rb"(?P<quote>\"\"\"|''')(?s:\\.|.)*?(?:(?P=quote)|\Z)|\"(?:\\\n?.?|[^\"\n])*+\"?|'(?:\\\n?.?|[^'\n])*+'?"
)
_RUN_OR_TEXT = re.compile(rb"|".join([_RUN, rb"#.*", _STRING]), re.MULTILINE)


def ranges_joining_comments(data: bytes) -> list[Range]:
    """The parts to parse. Empty where that is the whole text."""
    if not (gaps := _gaps(data)):
        return []
    offsets = [0, *chain.from_iterable(gaps), len(data)]
    points, row, previous = [], 0, 0
    for offset in offsets:
        row, previous = row + data.count(b"\n", previous, offset), offset
        points.append((row, offset - data.rfind(b"\n", 0, offset) - 1))
    starts = range(0, len(offsets), 2)
    return [Range(points[at], points[at + 1], offsets[at], offsets[at + 1]) for at in starts]


def with_runs_blanked(data: bytes) -> bytes:
    """For a parser that takes no ranges. All that is left keeps its line and column."""
    parts, kept_from = [], 0
    for start, end in _gaps(data):
        parts += [data[kept_from:start], b"\n" * data.count(b"\n", start, end)]
        kept_from = data.rfind(b"\n", start, end) + 1
    return b"".join([*parts, data[kept_from:]])


def _gaps(data: bytes) -> list[tuple[int, int]]:
    """From after each run's first `#` to its last line's."""
    found = _RUN_OR_TEXT.finditer(data) if _HAS_RUN.search(data) else ()
    return [(each.end("indent") + 1, each.start("last")) for each in found if each["last"]]
