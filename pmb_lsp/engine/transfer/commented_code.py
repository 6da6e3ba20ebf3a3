"""Where the code that a reviewer commented on is now."""

from pmb_lsp.code.files import saved_source
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.errors import InvalidInputError, NotFoundError
from pmb_lsp.engine.checkout.request import Request


def comment_anchor(request: Request, path: str, hunk: str) -> Anchor | None:
    source = saved_source(request.caller.checkout, path) if path and path.isprintable() else None
    try:
        return request.resolve_anchor(locate_comment(source, hunk)) if source else None
    except (NotFoundError, InvalidInputError):
        return None  # in a nested repository, or changed just now


def locate_comment(source: Source, hunk: str) -> str:
    """An anchor as one would write it: the line if it is still there, else its symbol, else the file.

    The line is the last of the hunk. Its number is of another commit, so only its text is trusted.
    """
    diff = [line for line in hunk.splitlines() if line[1:].strip() and not line.startswith(("@@", "\\"))]
    other_side = "+" if diff and diff[-1].startswith("-") else "-"
    lines = [line[1:] for line in diff if not line.startswith(other_side)]
    for end in range(len(lines), 0, -1):
        if (found := _only_place(source, lines[:end])) is None:
            continue
        if end == len(lines):
            return f"{source.path}:{found + 1}"
        symbol = source.symbol_around(found)
        # The line has changed, as was asked. It was in this symbol if nothing after it left the body.
        depth = symbol and _indent(source.lines[symbol.span.line])
        if symbol and all(_indent(line) > (depth or 0) for line in lines[end:]):
            return f"{source.path}::{symbol.name}"
        break
    return source.path


def _only_place(source: Source, lines: list[str]) -> int | None:
    """Of the last of these. A line alone is known only if it defines a symbol, or is all that there is."""
    wanted = [line.strip() for line in reversed(lines)]
    places = [number for number, line in enumerate(source.lines) if line.strip() == wanted[0]]
    defining = {symbol.span.line for symbol in source.symbols}
    depths = {place: _agreement(source, place, wanted) + (place in defining) for place in places}
    best = [place for place, depth in depths.items() if depth == max(depths.values())]
    return best[0] if len(best) == 1 and depths[best[0]] >= min(2, len(wanted)) else None


def _agreement(source: Source, place: int, wanted: list[str]) -> int:
    above = (line for number in range(place, -1, -1) if (line := source.lines[number].strip()))
    return next((depth for depth, line in enumerate(wanted) if line != next(above, None)), len(wanted))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
