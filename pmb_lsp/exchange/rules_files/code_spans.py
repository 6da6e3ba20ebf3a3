"""Cuts and splits a text only outside its code spans, where stars and full stops are no markup."""

import re
from collections.abc import Callable

_SPAN = re.compile(r"(?<!`)(`++)((?:[^`]++|(?!\1(?!`))`++){1,20}+)\1(?!`)")


def masked(text: str) -> str:
    """Of the same length, with only letters between the backticks."""
    return _SPAN.sub(lambda span: f"{span[1]}{'x' * len(span[2])}{span[1]}", text) if "`" in text else text


def unwrapped(markup: re.Pattern[str], text: str) -> str:
    """Each match gives way to its group `kept`, or to nothing."""

    def kept(match: re.Match[str]) -> str:
        return text[slice(*match.span("kept"))] if match.groupdict().get("kept") else ""

    return "".join(_pieces(markup, text, kept))


def split(separator: re.Pattern[str], text: str) -> list[str]:
    return [piece for piece in _pieces(separator, text, lambda _: "") if piece]


def _pieces(pattern: re.Pattern[str], text: str, replacement: Callable[[re.Match[str]], str]) -> list[str]:
    pieces, start = [], 0
    for match in pattern.finditer(masked(text)):
        pieces += [text[start : match.start()], replacement(match)]
        start = match.end()
    return [*pieces, text[start:]]
