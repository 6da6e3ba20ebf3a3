"""Splits a text into words, breaks, and literals that must be matched to the letter."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from pmb_lsp.domain.framing import visible

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, kana and Han
_PIECE = re.compile(
    r"""(?P<quoted>`[^`\n]+`|"[^"\n]{1,200}"|(?<!\w)'[^'\n]{1,200}'(?!\w))"""
    rf"|(?P<character>[{_UNSPACED}])|(?P<pause>[。、।،「」—]|(?<!\S)[-–•](?!\S)|\n)"
    rf"|(?P<chunk>[^\s{_UNSPACED}。、।،「」—`]+)"
)
_OPENING, _CLOSING = "(¿¡«", ".,;:!?)»"
_QUOTES = str.maketrans("‘’“”", "''\"\"")
_CLITIC = re.compile(r"^(?:[cdjlmns]|qu)'(?=\w\w|$)|'?[^']+|'", re.IGNORECASE)
_MEASURE = re.compile(r"(\d+(?:[.,]\d+)*)([^\W\d_]+)")
_CAMEL_CASE = re.compile(r".[A-Z]")
_NO_VOWEL = re.compile(r"[b-df-hj-np-tv-xz]{2,}")


class Token(NamedTuple):
    text: str
    kind: Literal["word", "literal", "pause", "stop"]


def tokens(text: str) -> list[Token]:
    # Not NFKC throughout, which would make 10² into 102.
    text = re.sub("[\uff01-\uff5e]", lambda wide: chr(ord(wide[0]) - 0xFEE0), visible(text))
    text = unicodedata.normalize("NFC", text).translate(_QUOTES)
    found: list[Token] = []
    for piece in _PIECE.finditer(text):
        if piece["quoted"]:
            found += (Token(each, "literal") for each in piece[0][1:-1].split() or [piece[0]])
        elif piece["character"]:
            found.append(Token(piece[0], "word"))
        elif piece["pause"]:
            found.append(Token(piece[0], "stop" if piece[0] in "。।\n" else "pause"))
        elif set(piece[0]) == {"."} and text[piece.start() - 1].isspace():  # as in `git add .`
            found.append(Token(piece[0], "literal"))
        else:
            found += _chunk(piece[0], goes_on=text[piece.end() + 1 : piece.end() + 2].islower())
    return found


def joined(texts: Iterable[str]) -> str:
    """With spaces only where the script has them."""
    text = " ".join(texts)
    return text if text.isascii() else re.sub(f"(?<=[{_UNSPACED}]) (?=[{_UNSPACED}])", "", text)


def _chunk(chunk: str, *, goes_on: bool) -> Iterator[Token]:
    body = chunk.lstrip(_OPENING)
    core = body.rstrip(_CLOSING.replace("!", "") if goes_on else _CLOSING)  # `save!` is not `save`
    ending = body[len(core) :]
    if core != "" and body != chunk:
        yield Token("(", "pause")
    if measure := _MEASURE.fullmatch(core):
        yield from (Token(measure[1], "literal"), _word(measure[2]))
    elif _is_letters(core.replace("'", "")):
        yield from map(_word, _CLITIC.findall(core))
    elif all(map(_is_letters, core.split("-"))):
        yield from (Token(part, "literal") for part in core.split("-"))
    elif core:
        yield Token(core + ")" * ending.count(")") if "(" in core else core, "literal")
    if "?" in ending:
        yield Token("?", "word")
    if ending:
        yield Token(ending, "stop" if set(ending) & set(".!?:") else "pause")


def _word(text: str) -> Token:
    return Token(text, "literal" if _CAMEL_CASE.search(text) or _NO_VOWEL.fullmatch(text) else "word")


def _is_letters(text: str) -> bool:
    return text.isalpha() or (text != "" and all(unicodedata.category(each)[0] in "LM" for each in text))
