"""The `@path` lines by which one rules file includes another."""

import re
from functools import lru_cache
from typing import NamedTuple

from markdown_it import MarkdownIt

from pmb_lsp.exchange.texts import FRONT_MATTER

# It ends before a sentence's punctuation or a #fragment. A space in it has a backslash.
_INCLUDE = re.compile(r"(?<![^\s(*\[])@((?:\\ |[\w./~+-]){0,250}\w)")
_CODE_SPAN_OR_COMMENT = re.compile(r"(?<!`)(`+)(?!`)(?s:.){1,2000}?(?<!`)\1(?!`)|<!--(?s:.*?)(?:-->|\Z)")


class Include(NamedTuple):
    written: str  # without the @
    line: int  # from 0
    start: int  # the columns of `@path`, in characters
    end: int


def includes_in(text: str) -> tuple[Include, ...]:
    """Every `@word` outside code and comments. Only the files on disk can tell an include from a mention."""
    text = re.sub(r"\r\n?", "\n", text).replace("\ufeff", " ") if "@" in text else ""
    if not (ends := [each.end() for each in _INCLUDE.finditer(text)]):
        return ()
    if front := FRONT_MATTER.match(text):
        text = _blanked(front) + text[front.end() :]
    # Nothing below the last one's paragraph matters, so typing there parses nothing again.
    return _includes_in_markdown(text[: f"{text}\n\n".index("\n\n", ends[-1])])


@lru_cache(maxsize=256)
def _includes_in_markdown(text: str) -> tuple[Include, ...]:
    lines, found = text.split("\n"), []
    for token in MarkdownIt("commonmark").disable("inline").parse(text):
        if token.type in ("inline", "html_block") and token.map and "@" in token.content:
            first, end = token.map
            prose = _CODE_SPAN_OR_COMMENT.sub(_blanked, "\n".join(lines[first:end]))
            found += [
                Include(each[1].replace("\\ ", " "), number, *each.span())
                for number, line in enumerate(prose.split("\n"), first)
                for each in _INCLUDE.finditer(line)
            ]
    return tuple(found)


def _blanked(match: re.Match[str]) -> str:
    return re.sub(r".", " ", match[0])
