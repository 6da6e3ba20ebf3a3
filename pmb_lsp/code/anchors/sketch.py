"""A digest of some code that tells how alike it is to other code, but cannot reveal the code.

It is a set of hashed words and pairs of words. Spacing, brackets, commas and quotes leave no trace,
so a formatter changes nothing.
"""

import heapq
import re
import zlib
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

MAX_SKETCHED_BYTES = 20_000
_MAX_FEATURES = 256
_TOKEN = re.compile(rb"[\w\x80-\xff]+|[-+*/%<>=!&|^]")
_PARAMETER = re.compile(rb"[(,]\s*\**([a-z_]\w*)(?=\s*[,:=)])")
_NOT_WORD = bytes(
    byte if byte >= 0x80 or chr(byte).isalnum() or byte == ord("_") else 32 for byte in range(256)
)
# A feature has 24 bits. The lowest is 0 for a word, so that files can be sifted by their words.
_WORD_BITS = 0xFFFFFE


@dataclass(frozen=True, slots=True)
class Sketch:
    body: frozenset[int]
    head: frozenset[int]  # the signature and the comments: they identify code, but are not what it does

    @classmethod
    def read(cls, text: str) -> "Sketch":
        parts = (
            frozenset(int(part[at : at + 6], 16) for at in range(0, len(part), 6)) for part in text.split(":")
        )
        return cls(*parts)

    def __str__(self) -> str:
        return ":".join(
            "".join(f"{feature:06x}" for feature in sorted(part)) for part in (self.body, self.head)
        )

    @property
    def words(self) -> list[int]:
        return [feature for feature in self.body | self.head if not feature & 1]

    def likeness(self, other: "Sketch") -> float:
        """Dice's coefficient, from 0 to 1. The body weighs twice as much as the head."""
        body, head = _overlap(self.body, other.body), _overlap(self.head, other.head)
        total = 2 * (body[1] + body[2]) + head[1] + head[2]
        return (4 * body[0] + 2 * head[0]) / total if total else 1.0

    def was_rewritten_as(self, other: "Sketch") -> bool:
        """Little is shared, and not merely because code was added. Filling in a stub is no rewrite."""
        shared, before, after = _overlap(self.body, other.body)
        return before > 3 and 2 * shared < 0.3 * (before + after) and shared < 0.7 * before


@lru_cache(maxsize=4_096)
def sketch_of(head: bytes, body: bytes, own_name: bytes = b"", prose: str | None = None) -> Sketch:
    """A function's own name and its parameters' names are left out, so that renaming them changes little."""
    parameters = frozenset(_PARAMETER.findall(head)) - {b"self", b"cls"}
    if prose:
        pattern = re.compile(prose.encode(), re.MULTILINE)
        head += b" ".join(comment[0] for comment in pattern.finditer(b"\n" + body))
        body = pattern.sub(b" ", body)
    if own_name:
        # Another object's member of the same name stays: it is often all that tells two wrappers apart.
        head = head.replace(own_name, b" ", 1)
        body = re.sub(rb"(?:(?<![\w.])|(?<=self\.)|(?<=this\.))" + re.escape(own_name) + rb"\b", b" ", body)
    return Sketch(_features(body, parameters), _features(head, frozenset()))


def word_features(data: bytes) -> list[int]:
    return [zlib.crc32(word) & _WORD_BITS for word in set(data.translate(_NOT_WORD).split())]


def _features(text: bytes, parameters: frozenset[bytes]) -> frozenset[int]:
    tokens = [b"$" if token in parameters else token for token in _TOKEN.findall(text)]
    features = set(word_features(b" ".join(tokens)))
    features.update(zlib.crc32(b" ".join(pair)) & _WORD_BITS | 1 for pair in pairwise(tokens))
    return frozenset(heapq.nsmallest(_MAX_FEATURES, features))


def _overlap(first: frozenset[int], second: frozenset[int]) -> tuple[int, int, int]:
    """Sizes of the intersection and of each. A full set keeps its smallest hashes: a fair sample."""
    limits = [max(each) for each in (first, second) if len(each) == _MAX_FEATURES]
    if limits:
        limit = min(limits)
        first, second = (
            frozenset(feature for feature in each if feature <= limit) for each in (first, second)
        )
    return len(first & second), len(first), len(second)
