"""Tells a random string from one made of words, by which of the two would encode it in fewer bits."""

import math
import re
from itertools import pairwise

# The bits that a letter costs after another, in words of code and English. Rows and columns are a word's
# edge, then a to z. `python -m bench.letter_pairs` prints it.
_PAIR_BITS = """
    f45444455487545548434565688 5954497595a6343c5a34366776a 33656378845937746a4473a9a58
    4396738935c4478289563589b7c 24775278a39a58748a65658a97c 2584465798b955386733496757a
    34876448a2cc58737a4554a8a6d 1587829654cc56558d446589d98 3398728a93d867738d5756abb79
    65645555c9b844245a543a5c7e6 24a6828a849679936a6583a9a7a 2576727684a9585669647685c7a
    3377526993b948737c855589b4b 3358629aa4c865843e8575a9d7d 3494436395a678647a843669b8b
    47544866a6b644254d3544657a9 3397737964e839834a354588c5d 27867888889a6867766581889aa
    3386627694c765547c544678a6c 2695838854b7678558843598a6c 2486737a43b967846b445597959
    55456456a5ca34364d3439bb9ca 4287a18893ca87758b778978999 3387537a43a96844794479978ba
    2564645a74ca67873b762888668 1876757895ca65563b644876998 3487716973aa67747a7778a8a77
""".split()  # noqa: SIM905
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|.", re.ASCII | re.DOTALL)
_SEPARATORS = "-_./: "
_ALPHABETS = [
    (re.compile(pattern, re.ASCII), size)
    for pattern, size in (
        (r"[\da-f-]+|[\dA-F-]+", 16),
        (r"[a-z]+|[A-Z]+", 26),
        (r"[\da-z]+|[\dA-Z]+", 36),
        (r"[\w+/=-]+", 64),
    )
]
_PRINTABLE = 94


def randomness(text: str) -> float:
    """How many bits likelier it is that the text was drawn by chance than written. Words are below zero."""
    size = next((size for alphabet, size in _ALPHABETS if alphabet.fullmatch(text)), _PRINTABLE)
    return sum(map(_bits_as_written, _PIECE.findall(text))) - len(text) * math.log2(size)


def _bits_as_written(piece: str) -> float:
    if not piece.isascii() or piece in _SEPARATORS:
        return 2
    if piece.isdigit():
        return 4 + len(piece) * math.log2(10)
    if not piece.isalpha():
        return 7
    letters = [0, *(ord(letter) - ord("a") + 1 for letter in piece.lower()), 0]
    return 1 + sum(int(_PAIR_BITS[first][second], 16) for first, second in pairwise(letters))
