"""Two versions of one file, and the lines that were written between them."""

import difflib
import operator
from functools import cached_property
from itertools import takewhile

from pmb_lsp.code.syntax.source import Source

MAX_CHANGED_FILES = 200  # more is a formatter or a generator at work
_MAX_COMPARED_LINES = 3_000  # difflib is quadratic at worst


class Change:
    def __init__(self, before: Source, after: Source) -> None:
        self.before, self.after = before, after

    @cached_property
    def blocks(self) -> list[range]:
        """The lines of `after` that were written. An empty range is where lines were only removed."""
        old, new = self.before.line_digests, self.after.line_digests
        start = _shared_start(old, new)
        kept = _shared_start(old[start:][::-1], new[start:][::-1])
        old, new = old[start : len(old) - kept], new[start : len(new) - kept]
        if max(len(old), len(new)) > _MAX_COMPARED_LINES:
            known = set(old)
            return [range(start + at, start + at + 1) for at, line in enumerate(new) if line not in known]
        edits = difflib.SequenceMatcher(None, old, new).get_opcodes()
        return [range(start + first, start + last) for tag, _, _, first, last in edits if tag != "equal"]

    def written(self, within: range) -> list[int]:
        lines = (line for block in self.blocks for line in block if line in within)
        return [line for line in lines if self.after.line_digests[line]]

    def touches(self, lines: range) -> bool:
        removals = (block.start for block in self.blocks if not block)
        return bool(self.written(lines)) or any(lines.start < at < lines.stop for at in removals)

    @property
    def places(self) -> list[str]:
        """The symbols that were written in, as anchors name them; else the file."""
        around = (self.after.symbol_around(line) for line in self.written(range(len(self.after.lines)))[:200])
        path = self.after.path
        return list(dict.fromkeys(f"{path}::{symbol.name}" for symbol in around if symbol)) or [path]


def _shared_start(first: list[int], second: list[int]) -> int:
    return sum(1 for _ in takewhile(bool, map(operator.eq, first, second)))


def renamed_from(new: Source, removed: list[Source]) -> Source | None:
    """The file that has most of a new one's lines. Nobody wrote those now."""
    lines = set(new.line_digests) - {0}
    shared = {each: len(lines.intersection(each.line_digests)) for each in removed}
    origin = max(shared, key=shared.__getitem__, default=None)
    return origin if origin and 2 * shared[origin] > len(lines) else None
