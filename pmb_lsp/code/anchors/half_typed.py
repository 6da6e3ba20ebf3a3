"""Finding a definition in text that does not parse."""

import re
from dataclasses import replace

from pmb_lsp.code.anchors.lines import find_unchanged
from pmb_lsp.code.anchors.location import Location
from pmb_lsp.code.anchors.trail import Sighting
from pmb_lsp.code.anchors.views import Files
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.code.syntax.symbols import Span
from pmb_lsp.domain.anchor import Anchor


def find_half_typed(anchor: Anchor, last: Sighting, files: Files) -> Location | None:
    """A syntax error can hide a definition from the parser, though its first line is still there."""
    source = files.source(last.path)
    if not (anchor.symbol and anchor.fingerprint and source and source.has_syntax_errors):
        return None
    short = last.name.rpartition(".")[2]
    line = _by_indentation(last.name, source)
    if line is None:
        line = find_unchanged(anchor.fingerprint["line"], source, range(len(source.lines)))
    if line is None:
        return None
    located = replace(anchor, path=last.path, symbol=last.name)
    name = re.search(rf"\b{re.escape(short)}\b", source.lines[line])
    span = Span(line, *name.span()) if name and anchor.kind == "symbol" else source.whole_line(line)
    return Location("here", located, (span,), range(line, line + 1))


def _by_indentation(name: str, source: Source) -> int | None:
    opening = re.compile(
        r"(\s*)(?:(?:async|export|default|pub|local)\s+)*(?:def|class|function|func|fn|impl)\s+([\w.:]+)"
    )
    enclosing: list[tuple[int, str]] = []
    for line, text in enumerate(source.lines):
        if match := opening.match(text):
            enclosing = [outer for outer in enclosing if outer[0] < len(match[1])]
            enclosing.append((len(match[1]), match[2].rstrip(":").replace(":", ".")))
            if ".".join(part for _, part in enclosing) == name:
                return line
    return None
