"""The block of shared lessons that `export --format rules` keeps in a rules file."""

import html
import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from markdown_it import MarkdownIt

from pmb_lsp.domain.text import conflict_line, printable, split_lines
from pmb_lsp.exchange.records import SEPARATOR
from pmb_lsp.workspace.files import UnreadableError

BEGIN, END = "<!-- pmb-lsp:lessons:begin -->", "<!-- pmb-lsp:lessons:end -->"
# The other block that pmb-lsp writes into a rules file: what `connect` tells an agent.
CONNECT_BLOCK = re.compile(r"<!-- pmb-lsp:begin -->.*?(?:<!-- pmb-lsp:end -->|\Z)", re.DOTALL)
_NAME = "pmb-lsp:lessons"
_OPENING = (
    "<!-- Do not edit: `pmb-lsp export --format rules` writes this from .pmb-lsp/lessons. -->",
    "",
    "## Team lessons",
    "",
)

_SHARED_BY, _WORTH_NESTING = 3, 30  # lessons, and characters
_MAX_NESTING = 6

_LINE_END = re.compile(r"\r\n?|\n")
_CODE = r"(?<!`)(?P<ticks>`+)(?!`)(?P<code>.+?)(?<!`)(?P=ticks)(?!`)"
_CODE_SPAN = re.compile(_CODE)
_PUNCTUATION = r"[!-/:-@\[-`{-~]"
# What would start a comment, a tag, an include or an escape.
_ACTIVE = re.compile(rf"<(?=[A-Za-z/?!])|(?<=--)>|`|(?<![\w/])@|&(?=#?\w+;)|\\(?={_PUNCTUATION}|$)")
_ENTITIES = {"<": "&lt;", ">": "&gt;", "`": "&#96;"}
# What would make a heading, a quotation, a list, a fence, a line or a link's definition of an item.
_BLOCK_START = re.compile(r"^(?:\d+(?=[.)](?: |$))|(?=[#>]|[-+*](?: |$)|[-*_ ]+$|~~~|\[[^\]]*\]:))")
_ESCAPE = re.compile(rf"{_CODE}|\\(?P<escaped>{_PUNCTUATION})|&#?\w+;")
_ITEM = re.compile(r"(?P<indent>\s*)[-*+] +(?P<text>.*?)(?: _\(Rule: (?P<rule>.*)\)_)?\s*")
_SCOPE = re.compile(r"(?:In (?P<anchor>`.*?`))?(?:(?:When|, and when) you run (?P<commands>`.*`))?:")


class Entry(NamedTuple):
    """A lesson as the block states it."""

    text: str
    anchor: str = ""
    commands: tuple[str, ...] = ()
    rule: str = ""  # described, in Markdown


class Block(NamedTuple):
    lines: range  # from 0, with both markers
    entries: dict[int, Entry]  # by line


def one_line(text: str) -> str:
    """A lesson's words as an entry has them."""
    return printable(" ".join(text.split()))


def texts_in_block(text: str) -> frozenset[str]:
    block = intact_block(text)
    return frozenset(entry.text for entry in block.entries.values()) if block else frozenset()


def without_block(text: str) -> str:
    """With empty lines in its place, so that the others keep their numbers."""
    if (block := intact_block(text)) is None:
        return text
    lines = enumerate(split_lines(text))
    return "".join(line[len(line.rstrip("\r\n")) :] if n in block.lines else line for n, line in lines)


def intact_block(text: str) -> Block | None:
    """For readers, to whom a block with damaged markers is text like any other."""
    try:
        return find_block(text)
    except UnreadableError:
        return None


def find_block(text: str) -> Block | None:
    """Raises if its markers are damaged."""
    if _NAME not in text:
        return None
    lines = _lines_of(text)
    quoted = {number for fence in _fences(lines) for number in fence}
    found: list[int] = []
    for number, line in enumerate(lines):
        if _NAME not in line or number in quoted or not _is_meant_as_marker(line):
            continue
        if line.strip() not in (BEGIN, END):
            raise UnreadableError(f"the marker at line {number + 1} is damaged: it must be {BEGIN} or {END}")
        if len(found) == 2 or (found and line.strip() == BEGIN):
            raise UnreadableError(
                f"line {number + 1} has a marker too many: the block begins at line {found[0] + 1}"
            )
        if not found and line.strip() == END:
            raise UnreadableError(f"line {number + 1} ends a block, but no line {BEGIN} comes before it")
        found.append(number)
    if len(found) == 1:
        raise UnreadableError(f"line {found[0] + 1} begins a block, but no line {END} comes after it")
    if not found:
        return None
    return Block(range(found[0], found[1] + 1), dict(_entries(lines, range(found[0] + 1, found[1]))))


def with_block(text: str, entries: Iterable[Entry]) -> str:
    """The text with a block of these entries, in place of its own or else at its end."""
    if number := conflict_line(_LINE_END.sub("\n", text.lstrip("\ufeff"))):
        raise UnreadableError(f"it has git's conflict markers at line {number}")
    lines, wanted = _lines_of(text), [BEGIN, *_OPENING, *_listed(entries), "", END]
    line_end = found[0] if (found := _LINE_END.search(text)) else "\n"
    if block := find_block(text):
        first, last = block.lines[0], block.lines[-1]
        if _filled(lines[first : last + 1]) == _filled(wanted):  # a formatter may add or remove empty lines
            return text
        written = split_lines(text)
        body = "".join(line + line_end for line in wanted[1:-1])
        return "".join([*written[: first + 1], body, *written[last:]])
    if unclosed := [fence for fence in _fences([*lines, "", BEGIN]) if len(lines) + 1 in fence]:
        raise UnreadableError(f"the code fence at line {unclosed[0].start + 1} is never closed")
    gap = 0 if not text.lstrip("\ufeff") else 1 if text.endswith(("\r", "\n")) else 2
    return text + line_end * gap + "".join(line + line_end for line in wanted)


def lines_lost(before: str, after: str) -> list[tuple[int, str]]:
    """The lines that only the first text's block has, each with its number from 1."""
    block, kept = find_block(before), {line.strip() for line in _lines_of(after)}
    lines = _lines_of(before)
    found = ((number + 1, lines[number].strip()) for number in (block.lines if block else ()))
    return [(number, line) for number, line in found if line and line not in kept]


def code_span(text: str) -> str:
    """A comment's marks cannot stand even in code, since some agents strip comments before they parse."""
    text = one_line(text).replace("<!--", "<! --").replace("-->", "-- >")
    ticks = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def _lines_of(text: str) -> list[str]:
    return [line.rstrip("\r\n").lstrip("\ufeff") for line in split_lines(text)]


def _filled(lines: list[str]) -> list[str]:
    return [line.rstrip() for line in lines if line.strip()]


def _fences(lines: list[str]) -> list[range]:
    tokens = MarkdownIt("commonmark").disable("inline").parse("\n".join(lines))
    return [range(*each.map) for each in tokens if each.map and each.type in ("fence", "code_block")]


def _is_meant_as_marker(line: str) -> bool:
    """An entry or a sentence may mention one."""
    bare = _CODE_SPAN.sub("", line)
    return bool(re.search(rf"^[\s<!-]*(?<!^- )(?<!^  - ){_NAME}|<!--\s*{_NAME}|{_NAME}\S*\s*-->", bare))


def _listed(entries: Iterable[Entry]) -> Iterator[str]:
    """Nested lists, since a heading for some files would also claim whatever follows the block."""
    distinct = {entry._replace(text=one_line(entry.text)) for entry in entries}
    ordered = sorted(distinct, key=lambda each: (each.anchor, each.commands, each.text, each.rule))
    for scope, group in groupby(ordered, key=_scope_of):
        if scope:
            yield f"- {scope}:"
        yield from _nested([*group], "  " if scope else "", "")


def _nested(entries: list[Entry], indent: str, said: str, depth: int = 1) -> Iterator[str]:
    """Imported lessons begin with their headings. A long beginning that several share is written once."""
    for start, members in groupby(entries, key=lambda each: _beginning(each.text, depth)):
        group, new = [*members], start.removeprefix(said)
        if not start or len(group) < _SHARED_BY:
            for entry in group:
                rule = f" _(Rule: {entry.rule})_" if entry.rule else ""
                yield f"{indent}- {_escaped(entry.text.removeprefix(said))}{rule}"
        elif len(new) < _WORTH_NESTING or _SCOPE.fullmatch(new.rstrip()):
            yield from _nested(group, indent, said, depth + 1)
        else:
            yield f"{indent}- {_escaped(new.rstrip())}"
            yield from _nested(group, f"{indent}  ", start, depth + 1)


def _beginning(text: str, parts: int) -> str:
    """Its first parts, each with its colon and space. Empty if it has no more, or that would cut code."""
    *first, _ = text.split(SEPARATOR, parts)
    start = "".join(each + SEPARATOR for each in first)
    return start if len(first) == parts <= _MAX_NESTING and "`" not in _CODE_SPAN.sub("", start) else ""


def _scope_of(entry: Entry) -> str:
    files, commands = entry.anchor and code_span(entry.anchor), " or ".join(map(code_span, entry.commands))
    if files and commands:
        return f"In {files}, and when you run {commands}"
    return f"In {files}" if files else commands and f"When you run {commands}"


def _entries(lines: list[str], numbers: range) -> Iterator[tuple[int, Entry]]:
    items = [(number, item) for number in numbers if (item := _ITEM.fullmatch(lines[number]))]
    above: list[re.Match[str]] = []
    for index, (number, item) in enumerate(items):
        above = [each for each in above if len(each["indent"]) < len(item["indent"])]
        has_children = any(
            len(each["indent"]) > len(item["indent"]) for _, each in items[index + 1 : index + 2]
        )
        if has_children and item["text"].endswith(":"):
            above.append(item)
            continue
        scope = _SCOPE.fullmatch(above[0]["text"]) if above and not above[0]["indent"] else None
        text = " ".join(_unescaped(each["text"]) for each in (*above[bool(scope) :], item))
        anchor, commands = (_spans_in(scope and scope[key]) for key in ("anchor", "commands"))
        yield number, Entry(text, "".join(anchor), commands, item["rule"] or "")


def _spans_in(written: str | None) -> tuple[str, ...]:
    return tuple(span["code"].strip() for span in _CODE_SPAN.finditer(written or ""))


def _escaped(text: str) -> str:
    def inert(prose: str) -> str:
        return _ACTIVE.sub(lambda found: _ENTITIES.get(found[0], f"\\{found[0]}"), prose)

    parts, position = [], 0
    for span in _CODE_SPAN.finditer(text):
        if "<!--" not in span[0] and "-->" not in span[0]:
            parts += [inert(text[position : span.start()]), span[0]]
            position = span.end()
    escaped = "".join([*parts, inert(text[position:])]).replace(" _(Rule: ", " \\_(Rule: ")
    return _BLOCK_START.sub(r"\g<0>\\", escaped)


def _unescaped(written: str) -> str:
    return _ESCAPE.sub(lambda found: found[0] if found["code"] else _character(found), written)


def _character(escape: re.Match[str]) -> str:
    return escape["escaped"] or html.unescape(escape[0])
