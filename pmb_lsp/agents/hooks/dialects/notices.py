"""Tells the prompts that an agent sends to itself from those that a person types."""

import json
import re
import zlib

# An agent may cut a long prompt short when it lists what it has scheduled.
_COMPARED_LENGTH = 500
_NOTICE = (
    # A message from a task, another agent or a channel, with or without words around it.
    r"(?m)^<(?:task-notification|(?:cross-session|agent|teammate|non-user)-message|channel source=\S+)[\s>]"
    # Or nothing but elements that are no HTML, whatever a later version calls them.
    r"|\A<([a-z]+[_-][a-z_-]+|tick|heartbeat)[\s>](?s:.*)</(?:\1|[a-z]+[_-][a-z_-]+)>\Z"
)


def is_notice(prompt: str) -> bool:
    if "<" not in prompt or not (found := re.search(_NOTICE, prompt)):
        return False
    # An editor may put elements of its own on both sides of what was typed.
    return not found[1] or not re.sub(r"(?s)<([\w-]+)[\s>].*?</\1>", "", prompt).strip()


def digest_of(prompt: str) -> str:
    return f"{zlib.crc32(prompt.strip()[:_COMPARED_LENGTH].encode(errors='replace')):08x}"


def lines_with(text: str, key: str, value: str) -> list[str]:
    """The lines of a JSON text in which the key has this very value."""
    written = json.dumps(value, ensure_ascii=False)
    pairs = (f'"{key}":{written}', f'"{key}": {written}')
    return (
        [line for line in text.split("\n") if any(pair in line for pair in pairs)] if written in text else []
    )
