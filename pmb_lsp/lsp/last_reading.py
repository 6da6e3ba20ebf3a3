"""A long rules file takes too long to read at every key. Until typing pauses, its last reading answers."""

from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from pmb_lsp.contract.rule_lines import FileOverview
from pmb_lsp.domain.text import split_lines

_LONG_LINES = 1_000
_MAX_CHANGED_LINES = 50


class Shift(NamedTuple):
    """How a text differs from the one that was read: `removed` lines at `start` became `added` lines."""

    text: str  # that was read
    overview: FileOverview
    start: int
    removed: int
    added: int

    def line_then(self, line: int) -> int | None:
        """None for a line that has changed."""
        if line < self.start:
            return line
        return line - self.added + self.removed if line >= self.start + self.added else None

    def overview_now(self) -> FileOverview:
        """A line that is being edited keeps its lens."""
        rules = []
        for rule in self.overview["rules"]:
            line, start, end = rule["span"]
            if line >= self.start + self.removed:
                rules.append(rule | {"span": (line + self.added - self.removed, start, end)})
            elif line < self.start + self.added:
                rules.append(rule)
        return self.overview | {"rules": rules}


@dataclass(slots=True)
class LastReading:
    of_long_file: tuple[str, FileOverview] | None = None

    def keep(self, text: str, overview: FileOverview) -> None:
        self.of_long_file = (text, overview) if text.count("\n") > _LONG_LINES else None

    def place_of(self, text: str, line: int) -> tuple[str, int] | None:
        """The text that was read, and where it had this line, if it did."""
        if self.of_long_file and self.of_long_file[0] == text:
            return text, line
        shift = self.shift_to(text)
        return (shift.text, then) if shift and (then := shift.line_then(line)) is not None else None

    def shift_to(self, text: str) -> Shift | None:
        """None if the engine should be asked about this very text."""
        if self.of_long_file is None or self.of_long_file[0] == text:
            return None
        old, new = split_lines(self.of_long_file[0]), split_lines(text)
        start = _alike(old, new)
        kept = start + _alike(old[start:][::-1], new[start:][::-1])
        shift = Shift(*self.of_long_file, start, len(old) - kept, len(new) - kept)
        return shift if max(shift.removed, shift.added) <= _MAX_CHANGED_LINES else None


def _alike(old: list[str], new: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, old, new)))
