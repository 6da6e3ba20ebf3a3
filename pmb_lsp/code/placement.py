"""Where an anchor falls in today's text. It says `stale` rather than land on other code."""

import re
from dataclasses import dataclass
from typing import Any

from wcmatch import glob

from pmb_lsp.code.source import Source, Span
from pmb_lsp.domain.anchor import Anchor

# As in .gitignore, a pattern with no slash matches at any depth.
GLOB_FLAGS: Any = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.MATCHBASE | glob.FORCEUNIX


@dataclass(frozen=True, slots=True)
class Placement:
    spans: list[Span]  # the lens goes on the first; the hover answers on each
    lines: range  # all that it is about
    stale: str | None = None


def covers(anchor: Anchor, path: str) -> bool:
    return (
        glob.globmatch(path, anchor.path, flags=GLOB_FLAGS) if anchor.kind == "glob" else anchor.path == path
    )


def place(anchor: Anchor, source: Source) -> Placement:
    if anchor.kind == "symbol":
        return _place_symbol(anchor.symbol or "", source)
    if anchor.kind == "line":
        return _place_line(anchor.fingerprint or {}, source)
    return Placement([source.whole_line(0)], range(len(source.lines)))


def line_fingerprint(source: Source, line: int) -> dict[str, str]:
    def neighbour(lines: range) -> str:
        return next((source.digest(each) for each in lines if source.lines[each].strip()), "")

    return {
        "line": source.digest(line),
        "before": neighbour(range(line - 1, -1, -1)),
        "after": neighbour(range(line + 1, len(source.lines))),
        "twins": str(len(source.lines_by_digest[source.digest(line)]) - 1),
    }


def _place_symbol(name: str, source: Source) -> Placement:
    if symbols := source.symbols.get(name):
        return Placement(
            [each.span for each in symbols], range(symbols[0].lines.start, symbols[-1].lines.stop)
        )
    if source.is_half_typed and (span := _unparsed_definition(name, source)):
        return _on_one_line(span)
    return _stale(source, f"{name} is no longer in this file")


def _unparsed_definition(name: str, source: Source) -> Span | None:
    """Half-typed code can hide a definition from the parser; indentation still shows where it is."""
    enclosing: list[tuple[int, str]] = []
    for line, text in enumerate(source.lines):
        if match := re.match(r"(\s*)(?:async\s+def|def|class)\s+(\w+)", text):
            enclosing = [outer for outer in enclosing if outer[0] < len(match[1])]
            enclosing.append((len(match[1]), match[2]))
            if ".".join(part for _, part in enclosing) == name:
                return Span(line, *match.span(2))
    return None


def _place_line(wanted: dict[str, str], source: Source) -> Placement:
    candidates = source.lines_by_digest.get(wanted["line"], [])
    # A line that had or has twins is itself only where its neighbours are too.
    if len(candidates) > 1 or wanted["twins"] != "0":
        seen = {line: line_fingerprint(source, line) for line in candidates}
        sides = ("before", "after")
        candidates = [line for line in seen if all(seen[line][side] == wanted[side] for side in sides)]
        if seen and len(candidates) != 1:
            return _stale(source, "its line cannot be told from others like it")
    if not candidates:
        return _stale(source, "its line was changed or removed")
    return _on_one_line(source.whole_line(candidates[0]))


def _on_one_line(span: Span) -> Placement:
    return Placement([span], range(span.line, span.line + 1))


def _stale(source: Source, reason: str) -> Placement:
    return Placement([source.whole_line(0)], range(0), reason)
