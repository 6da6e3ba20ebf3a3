"""The frame around text that is put into an agent's context, and how to know that text again."""

import re

_TAG = "pmb-memory"
# Some agents hand the text back with its angle brackets turned into entities, or cut short.
_FRAMED = re.compile(rf"(?:<|&lt;){_TAG}\b.*?(?:(?:<|&lt;)/{_TAG}(?:>|&gt;)|\Z)", re.DOTALL)


def framed(lines: list[str]) -> str:
    return "\n".join([f"<{_TAG}>", *lines, f"</{_TAG}>"])


def without_injections(text: str) -> str:
    return _FRAMED.sub("", text)
