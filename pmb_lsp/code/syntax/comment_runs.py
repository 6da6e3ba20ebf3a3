"""Keeps long runs of Python comments from taking quadratic time to parse.

At each comment, the grammar's scanner reads past all that follow, to find the next statement's indentation.
So the parser is shown only the two ends of a long run. It reads them as one comment, which spans the run.
"""

import re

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
    if not _HAS_RUN.search(data):
        return []
    offsets = [0]
    for found in _RUN_OR_TEXT.finditer(data):
        if found["last"]:
            offsets += [found.end("indent") + 1, found.start("last")]
    offsets.append(len(data))
    points, row, previous = [], 0, 0
    for offset in offsets:
        row, previous = row + data.count(b"\n", previous, offset), offset
        points.append((row, offset - data.rfind(b"\n", 0, offset) - 1))
    return [Range(*points[at : at + 2], *offsets[at : at + 2]) for at in range(0, len(offsets), 2)]
