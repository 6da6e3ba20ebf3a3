"""The points that a comment's writer makes, without its markup and without what they only quote."""

import re
from html.parser import HTMLParser

from markdown_it import MarkdownIt

# Emphasis and links stay as they were typed: `__init__` is a name, and an address is part of the point.
_MARKDOWN = MarkdownIt().enable("strikethrough").disable(["emphasis", "link", "autolink", "reference"])
_BOLD = re.compile(r"(?<!\S)\*\*(?=[A-Z])|(?<=[\w.:!])\*\*(?!\S)")
_NOT_OWN = ("blockquote", "q", "pre", "details", "table", "s", "del", "strike")
_BLOCKS = ("p", "div", "ul", "ol", "li", "hr", "h1", "h2", "h3", "h4", "h5", "h6")
_INLINE = {"code": "`", "tt": "`", "kbd": "`", "br": "\n"} | dict.fromkeys(
    ("a", "b", "strong", "i", "em", "u", "ins", "mark", "span", "sub", "sup", "img"), ""
)


def points_in(body: str) -> list[str]:
    """Each paragraph and list item."""
    prose = _Prose()
    prose.feed(_MARKDOWN.render(body))
    prose.close()
    return [_BOLD.sub("", point).strip() for point in prose.points if point.strip()]


class _Prose(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.points = [""]
        self._quoted = 0

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._quoted += tag in _NOT_OWN
        # Any other tag is a type or a placeholder, as in List<String>.
        self._pass(tag, self.get_starttag_text() or "")

    def handle_startendtag(self, tag: str, attrs: object) -> None:
        self._pass(tag, self.get_starttag_text() or "")

    def handle_endtag(self, tag: str) -> None:
        self._quoted = max(0, self._quoted - (tag in _NOT_OWN))
        self._pass(tag, f"</{tag}>")

    def handle_data(self, data: str) -> None:
        if not self._quoted:
            self.points[-1] += data

    def _pass(self, tag: str, written: str) -> None:
        if tag in _BLOCKS:
            self.points.append("")
        elif tag not in _NOT_OWN:
            self.handle_data(_INLINE.get(tag, written))
