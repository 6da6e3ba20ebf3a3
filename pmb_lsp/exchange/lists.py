"""Reads a plain list, in Markdown or one item a line. Unlike in a rules file, every item is meant."""

import re
from collections.abc import Iterator

from markdown_it.tree import SyntaxTreeNode

from pmb_lsp.exchange.rules import in_sections, qualifies, read_blocks, text_of

_BULLET = re.compile(r"^([ \t]*)[•◦▪‣–—·]\s+", re.MULTILINE)
_TERMINAL_NOISE = re.compile(r"\x1b\[[\d;]*m|\0")
_KIND = re.compile(r"\W*(?:\w+ )?(lesson|failure|decision|fact|preference|goal|plan)s\b\W*$", re.IGNORECASE)
_ENDS = (".", "!", "?", "。", "！", "？")
_WRAPPED_AT = 60  # a shorter line was ended on purpose
_LABEL_WORDS = 3

Item = tuple[str, str]  # its kind and its text


def read_list(text: str) -> list[Item]:
    """Nothing, if it is a document with lists in it rather than a list."""
    _, blocks = read_blocks(_BULLET.sub(r"\1- ", _TERMINAL_NOISE.sub("", text)))
    paragraphs = [block for block in blocks if block.type == "paragraph"]
    if any(block.type.endswith("_list") for block in blocks):
        items = list(_listed(blocks))
        first = next(place for place, block in enumerate(blocks) if block.type.endswith("_list"))
        prose = [text_of(block) for block in blocks[first:] if block.type == "paragraph"]
        prose += [text_of(block) for block in blocks[:first] if block.type == "paragraph"][2:]
        is_a_list = sum(len(each) for each in prose if not each.endswith(":")) < sum(len(t) for _, t in items)
        return items if is_a_list else []
    is_plain = all(block.type in ("paragraph", "hr") for block in blocks[1:])
    return [("lesson", line) for line in _lines(paragraphs)] if is_plain else []


def _listed(blocks: list[SyntaxTreeNode]) -> Iterator[Item]:
    kind, lead, section = "lesson", "", ("lesson", "")
    for block, headings in in_sections(blocks):
        if block.type == "heading" or (block.type == "paragraph" and text_of(block).endswith(":")):
            title = text_of(block).splitlines()[-1].rstrip(":") if text_of(block) else ""
            named = _KIND.match(title)
            kind = named[1].lower() if named else "lesson" if block.type == "heading" else section[0]
            own = f"{title}:" if block.type == "paragraph" and (headings or qualifies(title)) else ""
            lead = "".join(f"{part} " for part in (headings, own) if part)
            section = (kind, lead) if block.type == "heading" else section
        elif block.type.endswith("_list"):
            yield from ((kind, text) for text in _items(block, lead))
            kind, lead = section


def _items(items: SyntaxTreeNode, lead: str) -> Iterator[str]:
    for item in items.children:
        text = "\n".join(filter(None, map(_words, item.children)))
        inner = [child for child in item.children if child.type.endswith("_list")]
        if inner and (text.endswith(":") or len(text.split()) <= _LABEL_WORDS):
            label = text and f"{text.rstrip(':')}: "
            yield from (each for child in inner for each in _items(child, lead + label))
        elif text:  # what stands under an item explains it
            yield "\n- ".join([lead + text, *(each for child in inner for each in _items(child, ""))])


def _words(block: SyntaxTreeNode) -> str:
    if block.type in ("paragraph", "heading"):
        return " ".join(text_of(block).split())
    if block.type == "blockquote":
        return " ".join(map(_words, block.children))
    return block.content.strip() if block.type in ("fence", "html_block") else ""


def _lines(paragraphs: list[SyntaxTreeNode]) -> list[str]:
    groups = [_unwrapped(text_of(each).splitlines()) for each in paragraphs]
    lines = [line for group in groups for line in group]
    if len(lines) > 1 and not lines[0].endswith(_ENDS):
        stands_apart = len(groups[0]) == 1 and any(len(group) > 1 for group in groups)
        if stands_apart or lines[0].endswith(":") or all(line.endswith(_ENDS) for line in lines[1:]):
            return lines[1:]  # a title
    return lines


def _unwrapped(lines: list[str]) -> list[str]:
    whole: list[str] = []
    for line in map(str.strip, lines):
        if whole and line[:1].islower() and len(whole[-1]) > _WRAPPED_AT and not whole[-1].endswith(_ENDS):
            whole[-1] += f" {line}"
        elif line:
            whole.append(line)
    return whole
