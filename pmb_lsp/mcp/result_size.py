"""Cuts a tool's result down to what clients accept. Claude Code refuses one of over 25,000 tokens."""

import json
import re
from bisect import bisect_left
from dataclasses import dataclass, field
from typing import Any

from pmb_lsp.domain.text import clip, count, well_formed

_MAX_TOKENS = 24_000
_MIN_TOKENS = 2_000
_SHORTEST_TEXT = 200  # characters
_MOST_CHARACTERS = 5 * _MAX_TOKENS  # no token below is longer than five
# A batch's ids are matched to its items by position, so they are never cut.
_IDS = "ids"
# Errs high, since no client publishes its tokenizer. Each byte of Chinese or an emoji may be a token.
_TOKEN = re.compile(rb" ?[A-Z]?[a-z]{1,3}| ?\d| ?[!-/:-@\[-`{-~]{1,3}|[\xc0-\xdf].|.", re.DOTALL)


def fitted(result: object) -> list[str]:
    """Its JSON, and then a notice if anything was cut. Texts are shortened before any entry is dropped."""
    if len((whole := _json(result)).encode()) < _MAX_TOKENS or _fits(result):
        return [whole]
    # The longest lists that fit with the shortest texts, and then the longest texts that fit with those.
    sizes = range(_MOST_CHARACTERS)
    entries = len(sizes)
    if not _fits(_Cut(_SHORTEST_TEXT, entries).of(result)):
        entries = bisect_left(sizes, True, 1, key=lambda n: not _fits(_Cut(_SHORTEST_TEXT, n).of(result))) - 1
    too_long = bisect_left(
        sizes, True, _SHORTEST_TEXT + 1, key=lambda n: not _fits(_Cut(n, entries).of(result))
    )
    cut = _Cut(too_long - 1, entries)
    return [_json(cut.of(result)), cut.notice()]


@dataclass
class _Cut:
    characters: int
    entries: int
    shortened: int = 0
    dropped: list[str] = field(default_factory=list)

    def of(self, value: Any, name: str = "results") -> Any:
        if isinstance(value, str):
            self.shortened += self._is_long(value)
            return clip(value, self.characters)
        if isinstance(value, list) and name != _IDS:
            if (extra := len(value) - self.entries) > 0:
                self.dropped.append(f"Left out the last {extra:,} of {len(value):,} {name}.")
            return [self.of(each, name) for each in value[: self.entries]]
        if isinstance(value, dict):
            mark = {"truncated": True} if any(map(self._is_long, value.values())) else {}
            return {key: self.of(inner, key) for key, inner in value.items()} | mark
        return value

    def notice(self) -> str:
        texts = f"Shortened {count(self.shortened, 'text')} to {self.characters:,} characters."
        said = [*([texts] if self.shortened else []), *self.dropped[:10]]
        return f"The whole result was too large. {' '.join(said)} Ask for less at a time to see more of each."

    def _is_long(self, value: object) -> bool:
        return isinstance(value, str) and len(value) > self.characters


def _fits(result: object) -> bool:
    room = _MAX_TOKENS
    if isinstance(result, dict) and _IDS in result:
        room, result = max(_MIN_TOKENS, room - _tokens(result[_IDS])), result | {_IDS: []}
    return _tokens(result) < room


def _tokens(value: object) -> int:
    """It stops counting beyond the limit."""
    return len(_TOKEN.findall(_json(value).encode(), 0, _MOST_CHARACTERS))


def _json(value: object) -> str:
    return well_formed(json.dumps(value, ensure_ascii=False, separators=(",", ":")))
