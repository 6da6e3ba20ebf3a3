"""Markdown's blocks, each with what stands above it.

An item may mean the opposite of its words: "Commit the key" under "Not allowed". Nothing here judges which
headings turn an item around. Every item keeps all of them, so in any language it means what it did before.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import zip_longest
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from pmb_lsp.domain.framing import without_injections
from pmb_lsp.domain.redaction import redact
from pmb_lsp.domain.text import clip
from pmb_lsp.exchange.records import SEPARATOR
from pmb_lsp.exchange.rules_files import code_spans, grammar
from pmb_lsp.exchange.rules_files.block import CONNECT_BLOCK, without_block
from pmb_lsp.exchange.rules_files.grammar import Force
from pmb_lsp.exchange.texts import FRONT_MATTER

COLONS = (":", "：")

_MAX_PART_LENGTH = 200
_MAX_LEAD_IN_LENGTH = 1_000  # with the conditions that its paragraph sets
_MAX_TITLE_LENGTH = 100
_MAX_TAGS = 4
_CUT = "\r"  # marks where a line break was taken out; the text has none of its own by then
_FENCED = r"^[ \t>]*(?P<fence>`{3,}+|~{3,}+)[^`\n]*\n.*?(?:^[ \t>]*(?P=fence)[`~]*[ \t]*$|\Z)"
_CODE_SPAN = r"(?<!`)`++[^`\n]++`++"
# Only a comment that starts a line may be left open.
_COMMENT = r"^<!--.*?(?:-->|\Z)|<!--(?:(?!<!--).)*?-->"
_HIDDEN = re.compile(
    rf"(?P<code>{_FENCED}|{_CODE_SPAN})|{CONNECT_BLOCK.pattern}|{_COMMENT}", re.DOTALL | re.MULTILINE
)
_SECTION_TAG = re.compile(r"^<(/?)([\w-]+)>[ \t]*$", re.MULTILINE)
_LAYOUT_TAGS = ("details", "div", "section", "p", "br", "hr")
_HTML_TAG = re.compile(r"</?\w[^<>]*>")
_FIELD = re.compile(r"^[\w\"'][\w\"' -]*:", re.MULTILINE)
_STRUCK = re.compile(
    r"~~(?=\S)(?:(?!~~).)+~~ ?|<(del|s|strike)>(?:(?!<\1>).)*?</\1> ?", re.DOTALL | re.IGNORECASE
)
_ONLY_A_REMARK = re.compile(r"[^\w(]*(?:\([^()]*\)\W*)?")  # as in "~~Use yarn~~ (retired)"
_DECORATION = re.compile(r"(?<![\w/*])\*\*(?![\s/])(?P<kept>(?:(?!\s\*\*\w).)+?)\*\*|^\[[ xX]\] ", re.DOTALL)
_BOLD = r"(?P<mark>\*\*|__)(?P<number>\d+[.)] )?[^*.]{1,60}(?P=mark)"
_BOLD_OPENING = re.compile(rf"[^\w*]*{_BOLD}[:：]?")
_LABEL = re.compile(rf"[^\w*]*{_BOLD}[^\w*]*")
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
    return _undecorated(_source(block))


@lru_cache(maxsize=16_384)  # while a file is typed in, all but one of its blocks stay the same
def _undecorated(written: str) -> str:
    return unstruck(code_spans.unwrapped(_DECORATION, written))


def without_tags(html: SyntaxTreeNode) -> str:
    return " ".join(code_spans.unwrapped(_HTML_TAG, text_of(html)).split())


def unstruck(written: str) -> str:
    standing = code_spans.unwrapped(_STRUCK, written)
    return "" if standing != written and _ONLY_A_REMARK.fullmatch(standing) else standing.strip()


def is_struck(block: SyntaxTreeNode) -> bool:
    return block.type in ("paragraph", "heading", "td") and bool(_source(block)) and not text_of(block)


def is_list(block: SyntaxTreeNode | None) -> bool:
    return block is not None and block.type.endswith("_list")


def is_label(paragraph: SyntaxTreeNode) -> bool:
    """A few words in bold, which serve as a heading."""
    return bool(_LABEL.fullmatch(code_spans.masked(_source(paragraph))))


def labels_an_example(text: str) -> bool:
    return len(text) < _MAX_PART_LENGTH and bool(_EXAMPLE_LABEL.fullmatch(text))


def is_section_tag(block: SyntaxTreeNode) -> bool:
    return block.type in ("paragraph", "html_block") and bool(_SECTION_TAG.fullmatch(_source(block)))


def in_context(blocks: list[SyntaxTreeNode], outer: Context) -> Iterator[tuple[SyntaxTreeNode, Context]]:
    """All but the headings themselves, and what stands under a heading or lead-in that is struck through."""
    for section, above in _sections(blocks, outer):
        yield from _with_lead_ins(section, above)


def _sections(blocks: list[SyntaxTreeNode], outer: Context) -> Iterator[tuple[list[SyntaxTreeNode], Context]]:
    """Tags such as <forbidden> make sections too, and so do titles in bold."""
    titles, after_titled = _bold_titles(blocks)
    headings: list[SyntaxTreeNode] = []
    tags: list[tuple[str, list[SyntaxTreeNode]]] = []  # each with the headings outside it
    section: list[SyntaxTreeNode] = []
    for place, block in enumerate([*blocks, None]):
        is_heading = block is not None and (block.type == "heading" or place in titles)
        is_content = block is not None and not is_heading and not is_section_tag(block)
        if block is not None and is_content and place not in after_titled:
            section.append(block)
            continue
        if section and not any(map(is_struck, headings)):
            yield section, _above(outer, headings, [name for name, _ in tags])
        section = []
        if block is not None and is_content:
            section, headings = [block], [each for each in headings if each.type == "heading"]
        elif block is not None and is_heading:  # a paragraph's tag, "p", sorts after "h6"
            headings = [*(each for each in headings if each.tag < block.tag), block]
        elif block is not None and (tag := _SECTION_TAG.fullmatch(_source(block))):
            if not tag[1] and tag[2].lower() not in _LAYOUT_TAGS:
                tags = [*tags[1 - _MAX_TAGS :], (tag[2], headings)]
            elif tag[1] and tags and tags[-1][0] == tag[2]:
                _, headings = tags.pop()


def _bold_titles(blocks: list[SyntaxTreeNode]) -> tuple[set[int], set[int]]:
    """The places of the paragraphs that serve as headings, and of the blocks before which their sections end.

    That is at a horizontal rule, or at the next bold words of the same form.
    """
    titles, ends = set(), set()
    open_form = None
    for place, (block, after) in enumerate(zip_longest(blocks, blocks[1:])):
        form = _bold_form(block)
        is_a_part = form and (place - 1 in titles or labels_an_example(text_of(block)))
        if form and not is_a_part and open_form in (None, form) and _is_title(block, after):
            titles.add(place)
            open_form = form
        elif block.type == "heading":
            open_form = None
        elif open_form and (block.type == "hr" or (form == open_form and not is_a_part)):
            ends.add(place)
            open_form = None
    return titles, ends


def _bold_form(block: SyntaxTreeNode) -> tuple[bool, bool] | None:
    """Whether the bold words that open it are numbered, and whether they have a colon."""
    bold = _BOLD_OPENING.match(code_spans.masked(_source(block))) if block.type == "paragraph" else None
    return (bool(bold["number"]), bold[0].rstrip("*_").endswith(COLONS)) if bold else None


def _is_title(block: SyntaxTreeNode, after: SyntaxTreeNode | None) -> bool:
    """It stands above more than one list. An order or a ban is left to lead in to what follows it alone."""
    text = text_of(block)
    if after is None or len(text) > _MAX_TITLE_LENGTH or text.endswith(".") or "\n" in text:
        return False
    is_prose = after.type == "paragraph"
    if is_prose and grammar.limit_in(text_of(after)):
        return True
    name = text.lstrip("0123456789.) ")
    if grammar.force(name.partition(" → ")[0]) >= Force.ORDER or grammar.may_forbid(name):
        return False
    if name != text:
        return True
    if text.endswith(COLONS):
        return is_label(block) and is_prose and is_label(after)
    return is_label(block) and (is_prose or grammar.opens_with_setting(text))


def _above(outer: Context, headings: list[SyntaxTreeNode], tags: list[str]) -> Context:
    # That a file is called AGENTS.md says nothing, and would make its copy in CLAUDE.md differ.
    texts = [_OWN_NAME.sub("", " ".join(text_of(each).split())) for each in headings]
    title = texts.pop(0) if headings and headings[0].tag == "h1" and not outer.title else outer.title
    return replace(outer, title=title, headings=(*outer.headings, *texts, *tags))


def _with_lead_ins(section: list[SyntaxTreeNode], above: Context) -> Iterator[tuple[SyntaxTreeNode, Context]]:
    label = ""  # it outlasts the prose between it and its list
    lead_ins: list[str] = []  # a label and a sentence may lead in together
    opening = ""  # what led in to the first of several lists
    has_led = has_listed = is_retired = False
    for block, after in zip_longest(section, section[1:]):
        lead_in = _lead_in(block, after)
        starts_anew = lead_in is not None and (has_led or is_label(block))
        if (has_listed and block.type == "paragraph") or block.type == "hr" or is_label(block):
            label = ""
        if starts_anew or (has_listed and block.type == "paragraph") or block.type == "hr":
            lead_ins, is_retired = [label] if label else [], False
        if not is_retired:
            yield block, replace(above, lead_ins=(*above.lead_ins, *lead_ins))
        if lead_in is None:
            # A quotation completes an order such as "End the review with:".
            completes = block.type == "blockquote" and grammar.force("".join(lead_ins[-1:])) >= Force.ORDER
            has_led, has_listed = True, has_listed or is_list(block) or completes
            opening = opening or (Context(lead_ins=tuple(lead_ins)).text if is_list(block) else "")
            continue
        if is_label(block) and not (labels_an_example(lead_in) or grammar.may_forbid(lead_in)):
            label = lead_in
        if not _may_go_on(opening, lead_in, is_label(block)):
            opening = ""
        elif opening and lead_in:
            lead_in = f'{lead_in.rstrip(":：.。")} (after "{clip(opening, _MAX_PART_LENGTH // 3)}"):'
        lead_ins = [*lead_ins[:1], lead_in]
        has_led, has_listed, is_retired = False, False, is_retired or is_struck(block)


def _may_go_on(opening: str, lead_in: str, is_bold: bool) -> bool:
    """ "Also:" needs the lead-in before it. In another language, or after a ban, any short one may."""
    if len(lead_in) > _MAX_PART_LENGTH // 2:
        return False
    if grammar.adds_on(lead_in):
        return True
    is_english = grammar.is_english(f"{opening} {lead_in}")
    return not is_bold and not labels_an_example(lead_in) and (grammar.may_forbid(opening) or not is_english)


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
    """As many of its last sentences as may stand before an item, and any earlier ones that govern it."""
    *earlier, last = grammar.sentences(text)
    while earlier and len(earlier[-1]) + len(last) < _MAX_PART_LENGTH:
        last = f"{earlier.pop()} {last}"
    # "Never do the following" may be followed by a long reason.
    governing = (each for place, each in enumerate(earlier) if grammar.may_govern(each, is_first=not place))
    return " ".join([*governing, last])


def _shortened(part: str) -> str:
    """Either end may hold the word that turns an item around."""
    if len(part) <= _MAX_LEAD_IN_LENGTH:
        return part
    start = clip(part, _MAX_LEAD_IN_LENGTH - _MAX_PART_LENGTH)
    return f"{start} {part[-_MAX_PART_LENGTH:].partition(' ')[2]}"


def _source(block: SyntaxTreeNode) -> str:
    return (block.children[0] if block.children else block).content.strip()
