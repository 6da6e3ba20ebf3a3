"""Cuts a rules file into passages: the smallest parts that can be understood alone.

A passage is a whole paragraph, list item or table row, with the code that it introduces and whatever leans
on it. So a rule's subject, exception and commands come along without being looked for.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Literal

from markdown_it.tree import SyntaxTreeNode

from pmb_lsp.exchange import markdown
from pmb_lsp.exchange.markdown import COLONS, Context
from pmb_lsp.exchange.rules_files import grammar
from pmb_lsp.exchange.rules_files.grammar import Force

MAX_LENGTH = 2_000
_MAX_COMMANDS_LENGTH = 600
_MAX_CODE_LENGTH = 300
_CODE_LEFT_OUT = "(see the code in the rules file)"
_SHELLS = ("", "sh", "bash", "shell", "zsh", "fish", "console", "powershell", "pwsh", "cmd", "bat")
_LABEL_WORDS = 4
_ENDS = (".", "!", "?", "。")
_SHELL_COMMENT = re.compile(r"(?:^|\s)# ?(.*)")
_LEFT_OPEN = re.compile(r"(?:,|\b(?:the|an?|of|to|in|on|for|with|and|or|by|from|use|is|are))$")
_OPENS_A_LINE = re.compile(r"[^\w`(\"]*+[^\W\d_a-z]")
_OPENING_LABEL = re.compile(r"[^.:：`]{1,30}(?:: |：)|[^\w\s\x00-\x7f„“«¿¡「（]")  # "Bad:", or a cross

Placed = tuple[SyntaxTreeNode, Context]
Form = Literal["prose", "item", "step", "row", "commands"]


@dataclass(slots=True)
class Passage:
    form: Form
    context: Context
    words: str
    lines: range
    prose: str  # what it is judged by: without its code blocks or its table's header
    header: str = ""  # of its table
    below: list["Passage"] = field(default_factory=list)  # the list or table that it introduces
    exceptions: list[str] = field(default_factory=list)  # those that it has taken in

    def take_in(self, other: "Passage") -> None:
        self.words, self.prose = in_sequence(self.words, other.words), in_sequence(self.prose, other.prose)
        self.lines = range(self.lines.start, other.lines.stop)
        self.below = other.below
        self.exceptions += [other.words] if grammar.is_exception(other.words) else []


def sections(blocks: list[SyntaxTreeNode]) -> Iterator[list[Passage]]:
    placed = _with_limits(list(markdown.in_context(blocks, Context())))
    for _, section in groupby(placed, lambda each: _path(each[1])):
        yield _passages(list(section))


def _path(context: Context) -> tuple[str, ...]:
    return (context.title, *context.headings)


def _with_limits(placed: list[Placed]) -> Iterator[Placed]:
    """A sentence such as "These rules apply to the old service" holds for the rest of its section."""
    limits: dict[tuple[str, ...], str] = {}
    for (block, context), (following, _) in zip(placed, placed[1:] + placed[-1:], strict=True):
        path = _path(context)
        new = grammar.limit_in(_words(block)) if block.type == "paragraph" else ""
        limits = {
            outer: limit
            for outer, limit in limits.items()
            if path[: len(outer)] == outer and not (new and outer == path)
        }
        unsaid = [
            each
            for each in limits.values()
            if not any(each.rstrip(".:") in said for said in context.lead_ins)
        ]
        yield block, replace(context, lead_ins=(*unsaid, *context.lead_ins)) if unsaid else context
        if new.endswith(COLONS) and markdown.is_list(following):
            listed = _items(following, context)
            if not any(grammar.force(each.prose) >= Force.ORDER for each in listed):  # they say where
                new = f"{new} {in_a_row(each.words for each in listed)}"
        limits |= {path: new} if new else {}


def _passages(placed: list[Placed]) -> list[Passage]:
    found: list[Passage] = []
    previous: SyntaxTreeNode | None = None
    for (block, context), (following, _) in zip(placed, placed[1:] + placed[-1:], strict=True):
        last = found[-1] if found and previous and previous.type == "paragraph" else None
        if block.type == "paragraph":
            if not (new := _in_paragraph(block, context)):
                continue
            _extend(found, new, shows_code=following.type == "fence")
        elif markdown.is_list(block) or block.type == "table":
            if last and previous and block.type == "table" and not markdown.is_label(previous):
                context = context.under(markdown.ending(last.words))
            (last.below if last else found).extend(_members(block, context))
        elif last and _introduces(last.words, block):
            _attach(last, block)
        elif block.type == "fence" and _is_shell(block) and (commands := _code(block)):
            comments = ". ".join(_SHELL_COMMENT.findall(block.content))
            found.append(Passage("commands", context, commands, markdown.lines_of(block), comments))
        elif block.type == "blockquote":
            _extend(found, _passages(list(markdown.in_context(block.children, context))))
        elif block.type == "html_block" and (words := markdown.without_tags(block)):
            found.append(Passage("prose", context, words, markdown.lines_of(block), words))
        previous = block
    return found


def _extend(found: list[Passage], new: list[Passage], *, shows_code: bool = False) -> None:
    for passage in new:
        is_example = shows_code and markdown.labels_an_example(passage.words)
        if found and _may_join(found[-1], passage) and (is_example or _goes_on(found[-1], passage)):
            found[-1].take_in(passage)
        else:
            found.append(passage)


def _goes_on(earlier: Passage, later: Passage) -> bool:
    """It leans on the earlier passage, or is what that one left open, as after "End a review with:"."""
    if later.form == "prose" and earlier.words.endswith(COLONS) and not later.words.endswith(COLONS):
        return grammar.force(earlier.prose) >= Force.ORDER > grammar.force(later.prose)
    shares_its_condition = grammar.is_next_step(later.words) and grammar.opens_with_setting(earlier.words)
    return shares_its_condition or grammar.leans_back(later.words)


def _may_join(earlier: Passage, later: Passage) -> bool:
    fits = len(earlier.words) + len(later.words) < MAX_LENGTH
    return fits and not earlier.below and earlier.form == later.form


def _in_paragraph(block: SyntaxTreeNode, context: Context) -> list[Passage]:
    lines, origins = markdown.text_of(block).split("\n"), markdown.origins_of(block)
    if len(lines) > 1 and len(lines) == len(origins) and _is_one_to_a_line(lines):
        return _one_to_a_line(list(zip(map(str.strip, lines), origins, strict=True)), context)
    words = _words(block)
    return [Passage("prose", context, words, markdown.lines_of(block), words)] if words else []


def _is_one_to_a_line(lines: list[str]) -> bool:
    """Some files put a rule on each line, with no bullet; others wrap their lines."""
    return all(_OPENS_A_LINE.match(line) for line in lines[1:]) and not any(map(_LEFT_OPEN.search, lines))


def _one_to_a_line(lines: list[tuple[str, range]], outer: Context) -> list[Passage]:
    found: list[Passage] = []
    context = outer
    for place, (words, origin) in enumerate(lines):
        is_title = place == 0 and len(words.split()) <= _LABEL_WORDS and words[-1:].isalnum()
        if place < len(lines) - 1 and (words.endswith(COLONS) or (is_title and not grammar.force(words))):
            context = outer.under(words)
            continue
        passage = Passage("prose" if context is outer else "item", context, words, origin, words)
        if found and found[-1].context is context and _sets_the_scene(found[-1].words, words):
            found[-1].take_in(passage)
        else:
            _extend(found, [passage])
    return found


def _sets_the_scene(earlier: str, later: str) -> bool:
    if len(earlier) + len(later) > MAX_LENGTH or _OPENING_LABEL.match(later):
        return False
    if _OPENING_LABEL.match(earlier) or (
        grammar.opens_with_setting(earlier) and not grammar.opens_with_setting(later)
    ):
        return True
    return earlier.endswith((".", "。")) and min(grammar.force(earlier), grammar.force(later)) < Force.ORDER


def _members(block: SyntaxTreeNode, context: Context) -> list[Passage]:
    return list(_rows(block, context)) if block.type == "table" else _items(block, context)


def _items(items: SyntaxTreeNode, outer: Context) -> list[Passage]:
    found: list[Passage] = []
    label: Passage | None = None  # an item that the following ones should have been indented under
    for node in items.children:
        if node.children and markdown.is_struck(node.children[0]):
            continue
        form: Form = "step" if items.type == "ordered_list" else "item"
        item, inner = _item(node, form, outer)
        opens_a_group = item is not None and not inner and item.words.endswith(COLONS)
        context = outer.under(label.words) if label and not opens_a_group else outer
        under = context.under(markdown.ending(item.words)) if item else context
        below = [member for child in inner for member in _members(child, under)]
        members = [replace(item, context=context, below=below)] if item else below
        _extend(label.below if label and not opens_a_group else found, members)
        label = found[-1] if opens_a_group else label
    return found


def _item(node: SyntaxTreeNode, form: Form, context: Context) -> tuple[Passage | None, list[SyntaxTreeNode]]:
    """Its own text, and the lists and tables in it."""
    item, inner = None, []
    for child in node.children:
        if markdown.is_list(child) or child.type == "table":
            inner.append(child)
        elif child.type in ("paragraph", "heading") and (words := _words(child)):
            part = Passage(form, context, words, markdown.lines_of(child), words)
            if item:
                item.take_in(part)
            item = item or part
        elif item and child.type in ("fence", "blockquote"):
            _attach(item, child)
    return item, inner


def _rows(table: SyntaxTreeNode, context: Context) -> Iterator[Passage]:
    header, *rows = (row for part in table.children for row in part.children)
    names = list(map(_words, header.children))
    for row in rows:
        if markdown.is_struck(row.children[0]):
            continue
        cells = [
            (name, text) for name, cell in zip(names, row.children, strict=False) if (text := _words(cell))
        ]
        words = in_a_row(f"{name}: {text}" if name else text for name, text in cells)
        prose = ": ".join(text for _, text in cells)
        if cells:
            yield Passage("row", context, words, markdown.lines_of(row), prose, " | ".join(names))


def _introduces(words: str, block: SyntaxTreeNode) -> bool:
    if block.type == "fence":
        return words.endswith(COLONS) or not words.endswith((".", "。")) or _is_shell(block)
    return block.type == "blockquote" and words.endswith(COLONS)


def _attach(passage: Passage, block: SyntaxTreeNode) -> None:
    parts = [each for each in block.walk() if each.type in ("paragraph", "fence")]
    texts = [(_code(part) or _CODE_LEFT_OUT) if part.type == "fence" else _words(part) for part in parts]
    if parts:
        passage.words = " ".join([passage.words, *texts])
        passage.lines = range(passage.lines.start, markdown.lines_of(parts[-1]).stop)
        if block.type == "blockquote":
            passage.prose = " ".join([passage.prose, *texts])


def _code(fence: SyntaxTreeNode) -> str:
    """On one line, or empty if it is too long: half an example may be the half that shows the mistake."""
    lines = [
        " ".join(line.split()) for line in fence.content.replace("\\\n", " ").split("\n") if line.strip()
    ]
    if sum(map(len, lines)) > (_MAX_COMMANDS_LENGTH if _is_shell(fence) else _MAX_CODE_LENGTH):
        return ""
    return ("; " if _is_shell(fence) else " ").join(
        f"`` {line} ``" if "`" in line else f"`{line}`" for line in lines
    )


def _is_shell(fence: SyntaxTreeNode) -> bool:
    return fence.info.strip().lower() in _SHELLS


def _words(block: SyntaxTreeNode) -> str:
    return " ".join(markdown.text_of(block).split())


def in_a_row(parts: Iterable[str]) -> str:
    *earlier, last = [*parts] or [""]
    return " ".join([*(each if each.endswith(".") else f"{each};" for each in earlier), last])


def in_sequence(earlier: str, later: str) -> str:
    return f"{earlier} {later}" if earlier.endswith((*_ENDS, *COLONS)) else f"{earlier}. {later}"
