"""Cuts a long text into passages, since the model reads little and a mean of many subjects matches none."""

import re
import textwrap

from pmb_lsp.domain.memory import Memory

_LENGTH = 360
_SHORT = 80

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])")


def passages(text: str) -> list[str]:
    """At least one. A line break ends a passage that is not too short to stand alone."""
    if len(text) <= _LENGTH:
        return [text]
    found = [""]
    for line in text.splitlines():
        if len(found[-1]) > _SHORT:
            found.append("")
        for sentence in _SENTENCE_END.split(line):
            for piece in [sentence] if len(sentence) <= _LENGTH else textwrap.wrap(sentence, _LENGTH):
                if len(found[-1]) + len(piece) > _LENGTH:
                    found.append("")
                found[-1] = f"{found[-1]} {piece}".strip()
    return [passage for passage in found if passage] or [""]


def phrases_of(memory: Memory) -> list[str]:
    """A lesson's `when`. An import of another tool's memory may have left anything under that key."""
    when = memory.details.get("when")
    return (
        [each for each in when if isinstance(each, str)]
        if memory.is_lesson and isinstance(when, list)
        else []
    )
