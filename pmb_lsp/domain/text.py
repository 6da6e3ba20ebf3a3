"""Checking, splitting and shortening text."""

import re

from pmb_lsp.domain.errors import InvalidInputError

MAX_TEXT_LENGTH = 64_000

# Editors end lines only here; str.splitlines also breaks at form feed and U+2028.
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]*\Z")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_CONFLICT_MARKER = re.compile(r"^(?:<{7}|>{7})(?: |\r?$)", re.MULTILINE)
_SURROGATE = re.compile("[\ud800-\udfff]")


def split_lines(text: str) -> list[str]:
    """Lines as an editor counts them, with their ends. The last has none, and may be empty."""
    lines: list[str] = _LINE.findall(text)
    if len(lines) > 1 and not lines[-2].endswith(("\r", "\n")):
        lines.pop()
    return lines


def conflict_line(text: str) -> int | None:
    """The number of the first line that git has left from a merge, even one that is half resolved."""
    marker = _CONFLICT_MARKER.search(text) if "<<<<<<<" in text or ">>>>>>>" in text else None
    return text.count("\n", 0, marker.start()) + 1 if marker else None


def well_formed(text: str) -> str:
    """JSON and file names can carry half a surrogate pair, which no UTF-8 consumer accepts."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def printable(text: str) -> str:
    """The text without characters that would steer a terminal or reorder a line."""
    return _CONTROL.sub("\ufffd", well_formed(text).replace("\r\n", "\n"))


def clip(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1].rstrip() + "…"


def headline(text: str, width: int, heading: str | None = None) -> str:
    """The start of a text, on one line. The outer ones of its headings give way to its own words."""
    if heading and text.startswith(heading):
        *outer, _ = heading.split(": ")
        rest = text
        for each in outer:
            if len(text) > width:
                rest = rest.removeprefix(f"{each}: ")
                text = f"…{rest}"
    return printable(clip(" ".join(text.split(maxsplit=width)[:width]), width))


def is_blank(value: object) -> bool:
    """Models and forms fill in an optional field that they have no value for."""
    return isinstance(value, str) and not value.strip()


def require_text(value: object, name: str, limit: int = MAX_TEXT_LENGTH) -> str:
    if value is None:
        raise InvalidInputError(f"{name} is missing")
    if not isinstance(value, str):
        raise InvalidInputError(f"{name} must be text, not {type(value).__name__}")
    if len(value) > limit:
        raise InvalidInputError(f"{name} is too long: {len(value):,} characters, and the limit is {limit:,}")
    if not value.strip():
        raise InvalidInputError(f"{name} is empty")
    return well_formed(value.strip())


def count(number: int, singular: str, plural: str = "") -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"
