"""Finds random values that stand near a word for a secret, in syntax that nothing else here knows."""

import re
from collections.abc import Iterator
from itertools import pairwise

from pmb_lsp.domain.secrets.names import Meaning, describes, meaning_of
from pmb_lsp.domain.secrets.randomness import randomness

# Not part of a path or a dotted name. With a prefix such as `req_`, the prefix decides.
_VALUE = re.compile(
    r"(?<![\w/.+#-])(?![a-z]{2,12}[_-])[A-Za-z\d][\w+-]{15,255}+={0,2}(?![\w/]|\.\w)", re.ASCII
)
_NAME = re.compile(r"[A-Za-z][\w-]*")
_SIGNS_IN = re.compile(r"(?i:log ?in|jwt|secure_?string)")
_REACH = 60
_SURELY_RANDOM_BITS = 8


def nearby_secrets(text: str) -> Iterator[tuple[int, int]]:
    """Where each one starts and ends. Digests and ids are mostly in one case, so a value must have both."""
    for value in _VALUE.finditer(text):
        if value[0].islower() or value[0].isupper() or randomness(value[0]) < _SURELY_RANDOM_BITS:
            continue
        before = "\n".join(text[max(0, value.start() - _REACH) : value.start()].split("\n")[-2:])
        after = text[value.end() : value.end() + _REACH].partition("\n")[0]
        own_name = " ".join(_NAME.findall(before)[-2:])
        if not describes(own_name) and (_speaks_of_a_secret(before) or _speaks_of_a_secret(after)):
            yield value.span()


def _speaks_of_a_secret(text: str) -> bool:
    words = ["", *_NAME.findall(text)]
    return bool(_SIGNS_IN.search(text)) or any(
        meaning_of(f"{qualifier} {word}".strip() if word.lower() in ("key", "token") else word)
        in (Meaning.PASSWORD, Meaning.CREDENTIAL)
        for qualifier, word in pairwise(words)
    )
