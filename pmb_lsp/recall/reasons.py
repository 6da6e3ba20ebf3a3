"""Why a memory was found, in a few plain words."""

import re
from functools import lru_cache
from typing import NamedTuple

from pmb_lsp.domain.memory import Memory
from pmb_lsp.recall.words import search_terms
from pmb_lsp.vectors.passages import phrases_of

_CLOSE, _SOMEWHAT_CLOSE = 0.45, 0.25
_NOTICEABLE_FADE = 0.1
_MAX_WORDS = 3
_SHOWN_LENGTH = 2_000
_WORD = re.compile(r"[^\s,;:()\[\]{}\"“”`，。、]+")


class Reasons(NamedTuple):
    words: list[str]  # the stems that it shares with the query
    source: str  # of those words: the query, a pasted error, or what was learned
    topics: list[str]
    cosine: float
    by_a_phrase: bool  # one of a lesson's phrases is closer than its text
    phrase_words: set[str]  # the stems that only its phrases have
    names_its_code: bool
    in_period: bool
    favoured: bool
    linked: bool
    beside_a_match: bool
    faded: float

    def in_words(self, memory: Memory) -> str:
        """It quotes the memory and never the query, so it is safe to store."""
        learned = self.source == "learned"
        words = [] if learned else self.words
        in_text = _quoted(
            [w for w in words if w not in self.phrase_words],
            f"{memory.content[:_SHOWN_LENGTH]} {memory.anchor or ''}",
        )
        in_phrases = _quoted([w for w in words if w in self.phrase_words], " ".join(phrases_of(memory)))
        spelt, to_a_phrase = in_text or in_phrases, " to one of its phrases" if self.by_a_phrase else ""
        with_error = " with the pasted error" if self.source == "error" else ""
        said = {
            "on code that was named": self.names_its_code,
            "from the time that was named": self.in_period,
            "on a file in play": self.favoured,
            f"shares {in_text}{with_error}": in_text,
            f"its phrases share {in_phrases}{with_error}": in_phrases,
            "these words led to it before": learned,
            f"close in meaning{to_a_phrase}": self.cosine >= _CLOSE,
            f"related in meaning{to_a_phrase}": _SOMEWHAT_CLOSE <= self.cosine < _CLOSE,
            f"also about {self.topics[0][1:] if self.topics else ''}": self.topics and not spelt,
            "linked by a name or a call": self.linked and not (spelt or self.names_its_code),
            "from the same conversation as a match": self.beside_a_match and not spelt,
        }
        reasons = "; ".join(reason for reason, holds in said.items() if holds) or "no clear match"
        return reasons + ("; faded with age" if self.faded > _NOTICEABLE_FADE else "")


def _quoted(stems: list[str], text: str) -> str:
    written = _words_by_stem(text) if stems else {}
    spellings = dict.fromkeys(written.get(stem, stem) for stem in stems)
    return ", ".join(f'"{word}"' for word in list(spellings)[:_MAX_WORDS])


@lru_cache(maxsize=1024)
def _words_by_stem(text: str) -> dict[str, str]:
    """Each stem as the text first writes it, where that is a short word."""
    written: dict[str, str] = {}
    for word in _WORD.findall(text):
        for stem in search_terms(word):
            written.setdefault(stem, word.strip(".!?'") if len(word) < 30 and word.isascii() else stem)
    return written
