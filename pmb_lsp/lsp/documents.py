"""Open documents, with lines counted as editors count them."""

import os
from pathlib import Path

from lsprotocol import types
from pygls.uris import to_fs_path
from pygls.workspace import PositionCodec

from pmb_lsp.domain.text import split_lines


def path_of(uri: str) -> Path | None:
    """One path for every spelling of a file's URI, and None for what is not a file."""
    path = to_fs_path(uri.replace("file://localhost/", "file:///", 1))
    return Path(os.path.realpath(path)) if path and "\0" not in path else None


class Document:
    """pygls's own document also breaks lines at form feed and U+2028, which shifts all that follows."""

    def __init__(self, uri: str, text: str, codec: PositionCodec) -> None:
        self.uri = uri
        self._codec = codec
        self._lines = split_lines(text)

    @property
    def text(self) -> str:
        return "".join(self._lines)

    def line(self, number: int) -> str:
        return self._lines[number].rstrip("\r\n") if 0 <= number < len(self._lines) else ""

    def cut(self, line: int, start: int, end_line: int, end: int) -> tuple[str, str, str]:
        """The text before a range, in it, and after it."""
        first, last = (sum(map(len, self._lines[:row])) + at for row, at in ((line, start), (end_line, end)))
        text = self.text
        return text[:first], text[first:last], text[last:]

    def apply(self, change: types.TextDocumentContentChangeEvent) -> None:
        if not isinstance(change, types.TextDocumentContentChangePartial):
            self._lines = split_lines(change.text)
            return
        (first, start), (last, end) = self.locate(change.range.start), self.locate(change.range.end)
        # A line more on each side, since an edit can join a CR with an LF.
        above, below = max(first - 1, 0), last + 2
        before = "".join(self._lines[above:first]) + self._lines[first][:start]
        after = self._lines[last][end:] + "".join(self._lines[last + 1 : below])
        changed = split_lines(before + change.text + after)
        self._lines[above:below] = changed if below >= len(self._lines) else changed[:-1]

    def locate(self, position: types.Position) -> tuple[int, int]:
        """A client's position as a line and a column in code points. Past the end means the end."""
        if position.line >= len(self._lines):
            return len(self._lines) - 1, len(self._lines[-1])
        text = self._lines[position.line].rstrip("\r\n")
        if position.character >= self._codec.client_num_units(text):
            return position.line, len(text)
        inside = types.Position(0, position.character)
        return position.line, self._codec.position_from_client_units([text], inside).character

    def end_of_line(self, line: int) -> types.Position:
        return types.Position(line, self._codec.client_num_units(self.line(line)))

    def range_between(self, line: int, start: int, end_line: int, end: int) -> types.Range:
        return types.Range(self.range(line, start, start).start, self.range(end_line, end, end).end)

    def range(self, line: int, start: int, end: int) -> types.Range:
        text = self._lines[line] if line < len(self._lines) else ""
        first, last = (types.Position(line, self._codec.client_num_units(text[:at])) for at in (start, end))
        return types.Range(first, last)
