"""The regular expression of `never_write`. RE2 matches in linear time, so none can stall anything."""

import os
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.features import EXPRESSIONS

_MAX_PROGRAM_SIZE = 2_500  # the time for each byte grows with this


def require_expression(written: str) -> None:
    if _compiled(written).search(b""):
        raise InvalidInputError("invalid never_write: it matches even an empty line")


def matches_in(written: str, text: str) -> Iterator[tuple[int, int, int]]:
    """The first match on each line: the line from 0, and the code points that it starts and ends at."""
    expression, data = _compiled(written), text.encode()
    line = start = 0
    while start < len(data) and (found := expression.search(data, start)):
        line += data.count(b"\n", start, found.start())
        start = data.rfind(b"\n", 0, found.start()) + 1
        first, last = (len(data[start:at].decode(errors="ignore")) for at in found.span())
        yield line, first, last
        line, start = line + 1, data.find(b"\n", found.start()) + 1 or len(data)


@lru_cache(maxsize=1_024)
def _compiled(written: str) -> Any:
    EXPRESSIONS.require()
    import re2

    options = re2.Options()
    options.log_errors, options.never_nl, options.never_capture = False, True, True
    try:
        re2.compile(written.encode(), options)  # alone first, so that an error quotes only what was written
    except re2.error as error:
        cause = os.fsdecode(error.args[0])
        raise InvalidInputError(
            f"invalid never_write: {cause}. It takes RE2's syntax, which has no lookaround or backreference"
        ) from error
    expression = re2.compile(f"(?m){written}".encode(), options)
    if expression.programsize > _MAX_PROGRAM_SIZE:
        raise InvalidInputError("invalid never_write: it is too large to match quickly; repeat less")
    return expression
