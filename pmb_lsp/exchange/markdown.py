"""Markdown's blocks, each with what stands above it.

An item may mean the opposite of its words: "Commit the key" under "Not allowed". Nothing here judges which
headings turn an item around. Every item keeps all of them, so in any language it means what it did before.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from pmb_lsp.domain.framing import without_injections
from pmb_lsp.domain.redaction import redact
from pmb_lsp.domain.text import clip
from pmb_lsp.exchange.records import SEPARATOR
from pmb_lsp.exchange.rules_files.block import without_block
from pmb_lsp.exchange.texts import FRONT_MATTER

COLONS = (":", "：")

_MAX_PART_LENGTH = 200
_MAX_TAGS = 4
_CUT = "\r"  # marks where a line break was taken out; the text has none of its own by then
_OUR_BLOCK = r"<!-- pmb-lsp:begin -->.*?(?:<!-- pmb-lsp:end -->|\Z)"
_FENCED = r"^[ \t>]*(?P<fence>`{3,}+|~{3,}+)[^`\n]*\n.*?(?:^[ \t>]*(?P=fence)[`~]*[ \t]*$|\Z)"
_CODE_SPAN = r"(?<!`)`++[^`\n]++`++"
# Only a comment that starts a line may be left open.
_COMMENT = r"^<!--.*?(?:-->|\Z)|<!--(?:(?!<!--).)*?-->"
_HIDDEN = re.compile(rf"(?P<code>{_FENCED}|{_CODE_SPAN})|{_OUR_BLOCK}|{_COMMENT}", re.DOTALL | re.MULTILINE)
_SECTION_TAG = re.compile(r"^<(/?)([\w-]+)>[ \t]*$", re.MULTILINE)
_LAYOUT_TAGS = ("details", "div", "section", "p", "br", "hr")
_HTML_TAG = re.compile(r"</?\w[^<>]*>")
_FIELD = re.compile(r"^[\w\"'][\w\"' -]*:", re.MULTILINE)
_STRUCK = re.compile(
    r"(`[^`]*`)|~~(?=\S)(?:(?!~~).)+~~ ?|<(del|s|strike)>(?:(?!<\2>).)*?</\2> ?", re.DOTALL | re.IGNORECASE
)
_ONLY_A_REMARK = re.compile(r"[^\w(]*(?:\([^()]*\)\W*)?")  # as in "~~Use yarn~~ (retired)"
_DECORATION = re.compile(r"(`[^`]*`)|(?<![\w/*])\*\*(?![\s/])(.+?)\*\*|^\[[ xX]\] ")
_LABEL = re.compile(r"[^\w*]*(\*\*|__)[^*.]{1,60}\1[^\w*]*")
_EXAMPLE_LABEL = re.compile(
    r"\W*(?:also )?(?:(?:do|don['’]t|do not|not)(?: do)?(?: this)?|good|bad|(?:in)?correct|wrong|right|avoid"
    r"|prefer(?:red)?|instead|before|after|(?:for )?examples?)(?: (?:example|pattern))?(?: \(.*\)"
    r"| [-–—] .*)?\W*",
    re.IGNORECASE,
)
_OWN_NAME = re.compile(r"^[\w.-]+\.mdc?(?:$| *[-–—:|] +)", re.IGNORECASE)
# A title that is not known to say nothing is kept.
_SAYS_NOTHING = re.compile(
    r"(?:(?:my|our|project|team) )?(?:notes|lessons|rules|memory)[:：]?", re.IGNORECASE
)
_ANNOUNCES = re.compile(r"\b(?:the following|below)\b", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])")


@dataclass(frozen=True, slots=True)
class Context:
    """What stands above a block, from the top down."""

    title: str = ""
    headings: tuple[str, ...] = ()
    lead_ins: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        parts = [part.rstrip(":：.。 ") for part in (self.title, *self.headings, *self.lead_ins) if part]
        parts = parts[1:] if parts and _SAYS_NOTHING.fullmatch(parts[0]) else parts
        return SEPARATOR.join(_shortened(part) for part in parts if part)

    def under(self, lead_in: str) -> "Context":
        return replace(self, lead_ins=(*self.lead_ins, lead_in))


class _Numbered(NamedTuple):
    """A text, and for each of its lines the lines of the file that it came from."""

    text: str
    origins: list[range]

    def cut(self, marked: str) -> "_Numbered":
        """`marked` is this text with parts taken out, and a mark for each line break in them."""
        if _CUT not in marked:
            return self._replace(text=marked)
        origins, first = [], 0
        for line in marked.split("\n"):
            last = first + line.count(_CUT)
            first += line.count(_CUT, 0, len(line) - len(line.lstrip()))
            origins.append(range(self.origins[first].start, self.origins[last].stop))
            first = last + 1
        return _Numbered(marked.replace(_CUT, ""), origins)

    def with_tags_apart(self) -> "_Numbered":
        """Without blank lines around a tag, all that follows it would be one block of HTML."""
        lines = [
            (part, origin)
            for line, origin in zip(self.text.split("\n"), self.origins, strict=True)
            for part in (("", line, "") if _SECTION_TAG.match(line) else (line,))
        ]
        return _Numbered("\n".join(line for line, _ in lines), [origin for _, origin in lines])


def endings(text: str) -> list[str]:
    """The text, then the text without its first heading, without its first two, and so on."""
    parts = text.split(SEPARATOR, 12)
    return [SEPARATOR.join(parts[start:]) for start in range(len(parts))]


def read_blocks(text: str) -> tuple[str, list[SyntaxTreeNode]]:
    """A Markdown file's front matter and its blocks, without comments or what this memory wrote into it."""
    text = re.sub(r"\r\n?", "\n", text).replace("\xa0", " ").replace("\n\ufeff", "\n").removeprefix("\ufeff")
    body = _Numbered(without_block(text), [range(line, line + 1) for line in range(text.count("\n") + 1)])
    body = body.cut(without_injections(body.text, _CUT))
    front = ""
    # With no field between them, the two lines are only horizontal rules.
    if (match := FRONT_MATTER.match(body.text)) and _FIELD.search(match[1]):
        front, body = match[1], body.cut(_marks(match[0]) + body.text[match.end() :])
    body = body.cut(_HIDDEN.sub(lambda match: match["code"] or _marks(match[0]), body.text))
    # Redacted whole, since a secret can span what become several items.
    body = body.cut(redact(body.text, line_mark=_CUT)).with_tags_apart()
    # Only blocks are needed, and a long paragraph's inline markup is slow to parse.
    tokens = MarkdownIt("commonmark").enable("table").disable(["code", "inline"]).parse(body.text)
    for token in tokens:
        if token.map and token.type in ("paragraph_open", "heading_open", "fence", "tr_open", "html_block"):
            token.meta["origins"] = body.origins[slice(*token.map)]
    return front, SyntaxTreeNode(tokens).children


def _marks(removed: str) -> str:
    return _CUT * removed.count("\n")


def origins_of(block: SyntaxTreeNode) -> list[range]:
    """For each line of a paragraph, heading, fenced block or row, its lines in the text as given, from 0."""
    return list(block.meta["origins"])


def lines_of(block: SyntaxTreeNode) -> range:
    origins = origins_of(block)
    return range(origins[0].start, origins[-1].stop)


def text_of(block: SyntaxTreeNode) -> str:
    """A paragraph's or heading's words, without bold marks and without what is struck through."""
    return unstruck(_DECORATION.sub(lambda match: match[1] or match[2] or "", _source(block)))


def without_tags(html: SyntaxTreeNode) -> str:
    return " ".join(_HTML_TAG.sub("", text_of(html)).split())


def unstruck(written: str) -> str:
    standing = _STRUCK.sub(lambda match: match[1] or "", written)
    return "" if standing != written and _ONLY_A_REMARK.fullmatch(standing) else standing.strip()


def is_struck(block: SyntaxTreeNode) -> bool:
    return block.type in ("paragraph", "heading", "td") and bool(_source(block)) and not text_of(block)


def is_list(block: SyntaxTreeNode | None) -> bool:
    return block is not None and block.type.endswith("_list")


def is_label(paragraph: SyntaxTreeNode) -> bool:
    """A few words in bold, which serve as a heading."""
    return bool(_LABEL.fullmatch(_source(paragraph)))


def labels_an_example(text: str) -> bool:
    return len(text) < _MAX_PART_LENGTH and bool(_EXAMPLE_LABEL.fullmatch(text))


def is_section_tag(block: SyntaxTreeNode) -> bool:
    return block.type in ("paragraph", "html_block") and bool(_SECTION_TAG.fullmatch(_source(block)))


def in_context(blocks: list[SyntaxTreeNode], outer: Context) -> Iterator[tuple[SyntaxTreeNode, Context]]:
    """All but the headings themselves, and what stands under a heading or lead-in that is struck through."""
    for section, above in _sections(blocks, outer):
        yield from _with_lead_ins(section, above)


def _sections(blocks: list[SyntaxTreeNode], outer: Context) -> Iterator[tuple[list[SyntaxTreeNode], Context]]:
    """Tags such as <forbidden> make sections too."""
    headings: list[SyntaxTreeNode] = []
    tags: list[tuple[str, list[SyntaxTreeNode]]] = []  # each with the headings outside it
    section: list[SyntaxTreeNode] = []
    for block in [*blocks, None]:
        if block is not None and block.type != "heading" and not is_section_tag(block):
            section.append(block)
            continue
        if section and not any(map(is_struck, headings)):
            yield section, _above(outer, headings, [name for name, _ in tags])
        section = []
        if block is not None and block.type == "heading":
            headings = [*(each for each in headings if each.tag < block.tag), block]
        elif block is not None and (tag := _SECTION_TAG.fullmatch(_source(block))):
            if not tag[1] and tag[2].lower() not in _LAYOUT_TAGS:
                tags = [*tags[1 - _MAX_TAGS :], (tag[2], headings)]
            elif tag[1] and tags and tags[-1][0] == tag[2]:
                _, headings = tags.pop()


def _above(outer: Context, headings: list[SyntaxTreeNode], tags: list[str]) -> Context:
    # That a file is called AGENTS.md says nothing, and would make its copy in CLAUDE.md differ.
    texts = [_OWN_NAME.sub("", " ".join(text_of(each).split())) for each in headings]
    title = texts.pop(0) if headings and headings[0].tag == "h1" and not outer.title else outer.title
    return replace(outer, title=title, headings=(*outer.headings, *texts, *tags))


def _with_lead_ins(section: list[SyntaxTreeNode], above: Context) -> Iterator[tuple[SyntaxTreeNode, Context]]:
    lead_ins: list[str] = []  # a label and a sentence may lead in together
    opening = ""  # what led in to the first of several lists
    has_led = has_listed = is_retired = False
    for block, after in zip_longest(section, section[1:]):
        lead_in = _lead_in(block, after)
        starts_anew = lead_in is not None and (has_led or is_label(block))
        if starts_anew or (has_listed and block.type == "paragraph"):
            lead_ins, is_retired = [], False
        if not is_retired:
            yield block, replace(above, lead_ins=(*above.lead_ins, *lead_ins))
        if lead_in is None:
            has_led, has_listed = True, has_listed or is_list(block)
            opening = opening or (Context(lead_ins=tuple(lead_ins)).text if is_list(block) else "")
            continue
        if is_label(block) or len(lead_in) > _MAX_PART_LENGTH // 2:
            opening = ""
        elif opening and lead_in:
            # "Also:" goes on from the earlier lead-in and "Do:" turns against it, so a reader needs both.
            lead_in = f'{lead_in.rstrip(":：.。")} (after "{clip(opening, _MAX_PART_LENGTH // 3)}"):'
        lead_ins = [*lead_ins[:1], lead_in]
        has_led, has_listed, is_retired = False, False, is_retired or is_struck(block)


def _lead_in(block: SyntaxTreeNode, after: SyntaxTreeNode | None) -> str | None:
    """The end of a paragraph that introduces what follows it."""
    if block.type not in ("paragraph", "html_block"):
        return None
    text = without_tags(block) if block.type == "html_block" else " ".join(text_of(block).split())
    shows = after.type if after is not None and after.type in ("fence", "table") else None
    # "Don't do this:" is about its code alone, and would turn the next paragraph around.
    if is_label(block) and not (shows == "fence" and labels_an_example(text)):
        return text and f"{text.strip('_').rstrip(':：')}:"
    return ending(text) if is_list(after) or (text.endswith(COLONS) and not shows) else None


def ending(text: str) -> str:
    """As many of its last sentences as may stand before an item."""
    *earlier, last = filter(None, _SENTENCE_END.split(text)) if text else [""]
    while earlier and len(earlier[-1]) + len(last) < _MAX_PART_LENGTH:
        last = f"{earlier.pop()} {last}"
    # "Never do the following" may be followed by a long reason.
    return " ".join([*[each for each in earlier if _ANNOUNCES.search(each)][-1:], last])


def _shortened(part: str) -> str:
    """Either end may hold the word that turns an item around."""
    half = _MAX_PART_LENGTH // 2
    return (
        part
        if len(part) <= 2 * _MAX_PART_LENGTH
        else f"{clip(part, 3 * half)} {part[-half:].partition(' ')[2]}"
    )


def _source(block: SyntaxTreeNode) -> str:
    return (block.children[0] if block.children else block).content.strip()
