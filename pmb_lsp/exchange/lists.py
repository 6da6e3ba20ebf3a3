"""Reads a plain list, in Markdown or one item a line. Unlike in a rules file, every item is meant."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from markdown_it.tree import SyntaxTreeNode

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.text import conflict_line
from pmb_lsp.exchange import markdown
from pmb_lsp.exchange.json_files import BEFORE_OBJECT
from pmb_lsp.exchange.markdown import COLONS, Context
from pmb_lsp.exchange.records import Format, ImportBatch, MarkdownItem, Part
from pmb_lsp.exchange.texts import read_for_import, text_in

_MAX_LENGTH = 8_000_000
_MAX_LINES = 250_000  # parsing takes about 2 kB of the engine's memory for each item
_SUFFIXES = ("", ".md", ".markdown", ".txt", ".text")
# JSON, XML, a script or binary
_NO_LIST = re.compile(r"\A\s*(?:\{|\[\s*[\[{\]\"]|<[?!](?!--)|#!)|[\x00-\x08](?!\x00*$)", re.MULTILINE)
_BULLET = re.compile(r"^([ \t]*)[•◦▪‣–—·]\s+", re.MULTILINE)
_TERMINAL_NOISE = re.compile(r"\x1b\[[\d;]*m|\0")
_KIND = re.compile(r"\W*(?:\w+ )?(lesson|failure|decision|fact|preference|goal|plan)s\b\W*$", re.IGNORECASE)
_KIND_ALONE = re.compile(r"[a-z]+[:：]?", re.IGNORECASE)
_ENDS = (".", "!", "?", "。", "！", "？")
_WRAPPED_AT = 60  # a shorter line was ended on purpose
_LABEL_WORDS = 3


def read_list(text: str) -> list[MarkdownItem]:
    """Nothing, if it is a document with lists in it rather than a list."""
    _, blocks = markdown.read_blocks(_BULLET.sub(r"\1- ", _TERMINAL_NOISE.sub("", text)))
    if any(map(markdown.is_list, blocks)):
        items = list(_listed(blocks))
        first = next(place for place, block in enumerate(blocks) if markdown.is_list(block))
        prose = _paragraphs(blocks[first:]) + _paragraphs(blocks[:first])[2:]
        length = sum(len(each) for each in prose if not each.endswith(COLONS))
        return items if length < sum(len(item.words) for item in items) else []
    is_plain = all(block.type in ("paragraph", "hr") for block in blocks[1:])
    return list(_lines(blocks)) if is_plain else []


def _paragraphs(blocks: list[SyntaxTreeNode]) -> list[str]:
    paragraphs = (block for block in blocks if block.type == "paragraph")
    return [markdown.text_of(block) for block in paragraphs if not markdown.is_section_tag(block)]


def _listed(blocks: list[SyntaxTreeNode]) -> Iterator[MarkdownItem]:
    for block, context in markdown.in_context(blocks, Context()):
        if markdown.is_list(block):
            kind, above = _kind_in(context)
            yield from _items(block, above, kind)


def _kind_in(context: Context) -> tuple[str, Context]:
    """The kind stands for a heading that is only its name, but not for "Rejected decisions"."""
    parts = [part for part in (context.title, *context.headings, *context.lead_ins) if part]
    nearest = [*reversed(context.lead_ins), *(context.headings[-1:] or [context.title])]
    named = next(filter(None, (_KIND.match(part.partition(" (after ")[0]) for part in nearest)), None)
    said = (part for part in parts if not (_KIND.match(part) and _KIND_ALONE.fullmatch(part)))
    return named[1].lower() if named else "lesson", Context(lead_ins=tuple(said))


def _items(items: SyntaxTreeNode, above: Context, kind: str) -> Iterator[MarkdownItem]:
    context = above
    for item in items.children:
        if item.children and markdown.is_struck(item.children[0]):
            continue
        text = "\n".join(filter(None, map(_words, item.children)))
        inner = list(filter(markdown.is_list, item.children))
        if inner and (text.endswith(COLONS) or len(text.split()) <= _LABEL_WORDS):
            yield from (each for child in inner for each in _items(child, context.under(text), kind))
        elif text.endswith(COLONS) and item.next_sibling:  # the items that follow should have been indented
            context = above.under(text)
        elif text:  # what stands under an item explains it
            below = (each.text for child in inner for each in _items(child, Context(), kind))
            yield MarkdownItem(context.text, "\n- ".join([text, *below]), kind)


def _words(block: SyntaxTreeNode) -> str:
    if block.type in ("paragraph", "heading"):
        return " ".join(markdown.text_of(block).split())
    if block.type == "blockquote":
        return " ".join(map(_words, block.children))
    return block.content.strip() if block.type in ("fence", "html_block") else ""


def _lines(blocks: list[SyntaxTreeNode]) -> Iterator[MarkdownItem]:
    """With no bullets, a title or a line that ends in a colon goes with the lines below it."""
    if blocks and blocks[0].type == "heading" and markdown.is_struck(blocks[0]):
        return
    groups = [group for text in _paragraphs(blocks) if (group := _unwrapped(text.splitlines()))]
    lines = [line for group in groups for line in group]
    context = Context(title=markdown.text_of(blocks[0]) if blocks and blocks[0].type == "heading" else "")
    if len(lines) > 1 and not lines[0].endswith((*_ENDS, *COLONS)):
        stands_apart = len(groups[0]) == 1 and any(len(group) > 1 for group in groups)
        if stands_apart or all(line.endswith(_ENDS) for line in lines[1:]):
            context = replace(context, headings=(lines.pop(0),))
    for number, line in enumerate(lines, 1):
        if line.endswith(COLONS) and number < len(lines):
            context = replace(context, lead_ins=(line,))
        else:
            kind, above = _kind_in(context)
            yield MarkdownItem(above.text, line, kind)


def _unwrapped(lines: list[str]) -> list[str]:
    whole: list[str] = []
    for line in map(str.strip, lines):
        if whole and line[:1].islower() and len(whole[-1]) > _WRAPPED_AT and not whole[-1].endswith(_ENDS):
            whole[-1] += f" {line}"
        elif line:
            whole.append(line)
    return whole


def _parts_of(path: Path) -> list[Part]:
    text = text_in(path) if path.suffix.lower() in _SUFFIXES else ""
    if _NO_LIST.search(text) or BEFORE_OBJECT.match(text):
        return []
    if len(text) > _MAX_LENGTH:
        raise InvalidInputError(f"{path} is too long for a list: the limit is {_MAX_LENGTH:,} characters")
    if text.count("\n") > _MAX_LINES:
        raise InvalidInputError(f"{path} is too long for a list: the limit is {_MAX_LINES:,} lines")
    return [Part(path)] if read_list(text) else []


def _read(part: Part) -> ImportBatch:
    if line := conflict_line(text_in(part.path)):
        return ImportBatch(problems=[f"skipped {part.path}: it has git's conflict markers at line {line}"])
    return ImportBatch(items=list(dict.fromkeys(read_list(read_for_import(part.path)))))


FORMAT = Format(name="list", noun="a list", holds="memories", parts_of=_parts_of, read=_read)
# Whatever a file was before an unfinished merge, it is named and skipped as a list would be.
WITH_CONFLICTS = replace(FORMAT, parts_of=lambda path: [Part(path)] if conflict_line(text_in(path)) else [])
