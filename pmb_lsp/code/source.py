"""One version of one file's text, with what is derived from it."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import tree_sitter
import tree_sitter_python

from pmb_lsp.domain.redaction import redact
from pmb_lsp.domain.text import split_lines, well_formed

_PYTHON = tree_sitter.Language(tree_sitter_python.language())
_DEFINITIONS = tree_sitter.Query(
    _PYTHON,
    """
    (function_definition name: (identifier) @name) @definition
    (class_definition name: (identifier) @name) @definition
    (module (expression_statement (assignment left: (identifier) @name) @definition))
    (class_definition (block (expression_statement (assignment left: (identifier) @name) @definition)))
    """,
)


@dataclass(frozen=True, slots=True)
class Span:
    """Part of a line. Lines count from 0, and columns are code points."""

    line: int
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Symbol:
    name: str  # qualified, as in Class.method
    span: Span  # of its own name
    lines: range


class Source:
    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = well_formed(text)

    @property
    def is_python(self) -> bool:
        return self.path.endswith((".py", ".pyi", ".pyw"))

    @cached_property
    def lines(self) -> list[str]:
        return [line.rstrip("\r\n") for line in split_lines(self.text)]

    def whole_line(self, line: int) -> Span:
        text = self.lines[line]
        return Span(line, len(text) - len(text.lstrip()), len(text))

    def digest(self, line: int) -> str:
        """Recognises a line through changes of spacing."""
        text = "".join(redact(self.lines[line]).split())
        return hashlib.blake2b(text.encode(), digest_size=6).hexdigest()

    @cached_property
    def lines_by_digest(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for line in range(len(self.lines)):
            found[self.digest(line)].append(line)
        return dict(found)

    @cached_property
    def _root(self) -> tree_sitter.Node:
        return tree_sitter.Parser(_PYTHON).parse("\n".join(self.lines).encode()).root_node

    @property
    def is_half_typed(self) -> bool:
        return self._root.has_error

    @cached_property
    def symbols(self) -> dict[str, list[Symbol]]:
        """Classes, functions, and module and class variables. Overloads and setters share a name."""
        if not self.is_python:
            return {}
        matches = tree_sitter.QueryCursor(_DEFINITIONS).matches(self._root)
        definitions = [(captures["name"][0], captures["definition"][0]) for _, captures in matches]
        found = defaultdict(list)
        enclosing: list[tuple[str, int]] = []
        for name, definition in sorted(definitions, key=lambda pair: pair[0].start_byte):
            while enclosing and enclosing[-1][1] <= name.start_byte:
                enclosing.pop()
            line, byte_column = name.start_point
            own_name = (name.text or b"").decode()
            column = len(self.lines[line].encode()[:byte_column].decode())
            qualified = f"{enclosing[-1][0]}.{own_name}" if enclosing else own_name
            span = Span(line, column, column + len(own_name))
            found[qualified].append(Symbol(qualified, span, range(line, definition.end_point.row + 1)))
            enclosing.append((qualified, definition.end_byte))
        return dict(found)

    def symbol_on(self, line: int) -> Symbol | None:
        """The symbol that a line defines."""
        named = (symbol for symbols in self.symbols.values() for symbol in symbols)
        return next((symbol for symbol in named if symbol.span.line == line), None)
