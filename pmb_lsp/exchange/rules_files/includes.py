"""The `@path` lines by which one rules file includes another."""

import re
from typing import NamedTuple

_INCLUDE = re.compile(r"(?<!\S)@([\w./-]*\w)")


class Include(NamedTuple):
    written: str  # without the @
    line: int  # from 0
    start: int  # the columns of `@path`, in characters
    end: int


def includes_in(text: str) -> list[Include]:
    """Every `@word` that may be one. Only the files on disk can tell which are."""
    lines = enumerate(re.split(r"\r\n?|\n", text))
    return [
        Include(each[1], number, *each.span()) for number, line in lines for each in _INCLUDE.finditer(line)
    ]
