"""The classes, functions and variables that a file defines.

Captures: the definition is `@class`, `@function`, `@method`, `@variable` or `@namespace`; a `@qualifier`
only lends its name to what is inside it. The name is `@name`, the name in `@declarator`, or the node's `name`
field. `@owner` is the type of a method that stands outside it, and `@value` holds an assignment's body.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from tree_sitter import Node

from pmb_lsp.code.syntax.nodes import Match, captured, chain_of, column_of, declared_name, text_of

# Where two patterns match one name, the earlier kind wins.
_KINDS = ("function", "method", "class", "namespace", "qualifier", "variable")
_DOTTED = ("qualified_identifier", "dot_index_expression", "method_index_expression")


class Span(NamedTuple):
    """Part of a line. Lines count from 0, and columns are code points."""

    line: int
    start: int
    end: int


class Symbol(NamedTuple):
    name: str  # qualified, as in Class.method
    kind: str
    span: Span  # of its own name
    last_line: int
    start_byte: int
    body_byte: int
    end_byte: int
    broken: bool  # it holds a syntax error
    file_private: bool  # C's `static`

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def is_callable(self) -> bool:
        return self.kind in ("function", "method")

    @property
    def lines(self) -> range:
        return range(self.span.line, self.last_line + 1)


def read_symbols(matches: Iterable[Match], lines: Sequence[str]) -> list[Symbol]:
    """In the order of the file."""
    found = []
    enclosing: list[tuple[str, str, int]] = []
    previous = -1
    for start, _, kind, node, name, match in sorted(_definitions(matches), key=lambda each: each[:2]):
        if start == previous:
            continue
        previous = start
        while enclosing and enclosing[-1][2] <= start:
            enclosing.pop()
        outer, outer_kind, _ = enclosing[-1] if enclosing else ("", "", 0)
        own = text_of(name)
        names = [own] if own.isidentifier() else list(chain_of(own) or [own.replace(".", "")])
        if "owner" in match:
            names[:0] = chain_of(captured(match, "owner"))
        if kind == "function" and (len(names) > 1 or outer_kind in ("class", "qualifier")):
            kind = "method"
        qualified = ".".join([outer, *names] if outer else names)
        enclosing.append((qualified, kind, node.end_byte))
        if kind != "qualifier":
            body = match.get("value", [node])[0].child_by_field_name("body")
            span, last_line = _span(name, lines), node.end_point.row - (node.end_point.column == 0)
            offsets = (node.start_byte, body.start_byte if body else name.end_byte, node.end_byte)
            is_static = "declarator" in match and any(child.text == b"static" for child in node.children[:3])
            found.append(Symbol(qualified, kind, span, last_line, *offsets, node.has_error, is_static))
    return found


def _definitions(matches: Iterable[Match]) -> Iterator[tuple[int, int, str, Node, Node, Match]]:
    for match in matches:
        for rank, kind in enumerate(_KINDS):
            if kind in match:
                node = match[kind][0]
                if "declarator" in match:
                    name: Node | None = declared_name(match["declarator"][0])
                else:
                    name = match["name"][0] if "name" in match else node.child_by_field_name("name")
                if name and name.end_byte > name.start_byte:
                    yield name.start_byte, rank, kind, node, name, match
                break


def _span(name: Node, lines: Sequence[str]) -> Span:
    while name.type in _DOTTED:
        name = name.named_children[-1]
    line, start = name.start_point
    end = start + name.end_byte - name.start_byte
    return Span(line, column_of(lines[line], start), column_of(lines[line], end))
