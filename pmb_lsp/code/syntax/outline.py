"""A file's structure: symbols with their bases, decorators and docs; imports; and tagged comments.

Captures: an import is `@module`, with the `@imported` name (or `@default`) and its `@alias`. `@export` makes
it an export, and `@paths` is Rust's nested form. A `@base` belongs to `@of`, else to the class around it.
A `@decorator` belongs to the symbol after it.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from tree_sitter import Node

from pmb_lsp.code.syntax.nodes import Match, captured, chain_of, text_of
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.code.syntax.symbols import Symbol, read_symbols
from pmb_lsp.domain.redaction import redacted_start

_SUMMARY_LENGTH = 200
_TAG = re.compile(r"^[ \t#/*!-]*(TODO|NOTE|FIXME)\b(?:\([^)\n]*\))?[:\s]*(.*)", re.MULTILINE)
_COMMENT_TEXT = re.compile(r"[^\s/*!-].*")
_DOCSTRING = re.compile(rb"(?m)[rRuU]?(?:\"\"\"\s*(.*?)(?:\"\"\"|$)|'''\s*(.*?)(?:'''|$)|\"(.+)\"$|'(.+)'$)")


class Import(NamedTuple):
    module: str  # empty where a file exports something of its own under another name
    name: str | None = None  # None for the module itself, and * for all its names
    alias: str | None = None
    exported: bool = False


class TaggedComment(NamedTuple):
    tag: str
    line: int
    text: str


@dataclass(slots=True)
class Outline:
    symbols: list[Symbol]
    imports: list[Import] = field(default_factory=list)
    # These three are by a symbol's name.
    bases: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    decorators: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    docs: dict[str, str] = field(default_factory=dict)  # the first line
    tagged: list[TaggedComment] = field(default_factory=list)
    namespaces: set[str] = field(default_factory=set)  # C++'s, which are left out of symbols' names


def read_outline(source: Source, *, with_prose: bool = True) -> Outline:
    matches = source.matches("definitions", "details")
    outline = Outline(read_symbols(matches, source.lines))
    symbols, comments = outline.symbols, []
    decorated_at: dict[int, int] = {}  # the line of each symbol's first decorator
    named_at = [symbol.span.line for symbol in symbols]
    for match in matches:
        if "comment" in match:
            comments.append(match["comment"][0])
        elif "module" in match or "export" in match or "paths" in match:
            outline.imports += _imports(match)
        elif "decorator" in match:
            node = match["decorator"][0]
            if (index := bisect_left(named_at, node.end_point.row)) < len(symbols):
                decorator = text_of(node).lstrip("@").partition("(")[0].strip()
                outline.decorators[symbols[index].name].append(decorator)
                decorated_at.setdefault(symbols[index].start_byte, node.start_point.row)
        elif "base" in match:
            _add_base(outline, match, named_at)
        elif "namespace_name" in match:
            outline.namespaces.update(chain_of(captured(match, "namespace_name")))
    if with_prose:
        _read_prose(outline, source, comments, decorated_at)
    return outline


def _add_base(outline: Outline, match: Match, named_at: list[int]) -> None:
    node, symbols = match["base"][0], outline.symbols
    if "of" in match:
        owner = ".".join(chain_of(captured(match, "of")))
    else:
        before = reversed(range(bisect_left(named_at, node.start_point.row + 1)))
        classes = (symbols[index] for index in before if symbols[index].kind == "class")
        around = (each for each in classes if each.start_byte <= node.start_byte < each.end_byte)
        owner = next((each.name for each in around), "")
    if owner and (base := chain_of(text_of(node))):
        outline.bases[owner].append(".".join(base))


def _read_prose(outline: Outline, source: Source, comments: list[Node], decorated_at: dict[int, int]) -> None:
    above: dict[int, str] = {}  # by the line that follows each run of comments
    for node in comments:
        text, (line, column) = text_of(node).rstrip(), node.start_point
        if "TODO" in text or "NOTE" in text or "FIXME" in text:
            outline.tagged += [
                TaggedComment(tag[1], line + text.count("\n", 0, tag.start(1)), _summary(_unclosed(tag[2])))
                for tag in _TAG.finditer(text)
            ]
        if not source.lines[line][:column].strip():
            above[line + text.count("\n") + 1] = f"{above.pop(line, '')}\n{text}"
    is_python = source.language is not None and source.language.name == "python"
    for symbol in outline.symbols:
        if is_python:
            docstring = _DOCSTRING.match(source.data, symbol.body_byte, symbol.end_byte)
            doc = docstring[docstring.lastindex or 0].decode() if docstring else ""
        else:
            # A C function's return type may stand on the line above its name.
            head = source.data[symbol.start_byte : symbol.body_byte].partition(symbol.short_name.encode())[0]
            first = symbol.span.line - head.count(b"\n")
            run = above.get(min(first, decorated_at.get(symbol.start_byte, first)), "")
            doc = _unclosed(summary[0]) if (summary := _COMMENT_TEXT.search(run)) else ""
        if doc:
            outline.docs.setdefault(symbol.name, _summary(doc.strip()))


def _unclosed(line: str) -> str:
    return line.rstrip().removesuffix("*/").rstrip()


def _summary(text: str) -> str:
    return text if len(text) <= _SUMMARY_LENGTH else redacted_start(text, _SUMMARY_LENGTH)


def _imports(match: Match) -> Iterator[Import]:
    if "paths" in match:
        for path in _expand(re.sub(r"//.*", "", captured(match, "paths"))):
            written, _, alias = " ".join(path.split()).partition(" as ")
            module, _, name = written.replace(" ", "").removesuffix("::self").rpartition("::")
            yield Import(module, name, alias or None) if module else Import(name, None, alias or None)
        return
    module, name, alias = (captured(match, part) for part in ("module", "imported", "alias"))
    name = "default" if "default" in match else name
    yield Import(module.strip("\"'`<>"), name or None, alias or None, "export" in match)


def _expand(tree: str) -> list[str]:
    """`a::{b, c::{d, e}}` as `a::b`, `a::c::d` and `a::c::e`."""
    prefixes, paths = [""], []
    for text, mark in re.findall(r"([^{},]*)([{},]|$)", tree):
        if mark == "{":
            prefixes.append(prefixes[-1] + text.strip())
            continue
        if text.strip():
            paths.append(prefixes[-1] + text.strip())
        if mark == "}" and len(prefixes) > 1:
            prefixes.pop()
    return paths
