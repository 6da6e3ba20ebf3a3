"""Picks values out of agents' payloads and transcripts."""

from __future__ import annotations

import os
import zlib

from pmb_lsp.domain.quick_imports import json, re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

MAX_OUTPUT = 64_000  # as much as the engine reads
RECENT_BYTES = 512 * 1024  # of a transcript: what even a hook on a tool call has the time to look through
_BLOCK_BYTES = 64 * 1024
_PATH_KEYS = ("file_path", "filePath", "notebook_path", "path")
_NOT_COPILOTS = ("hookEventName", "prompt_id", "tool_use_id", "tool_response")
# An agent may cut a long prompt short when it lists what it has scheduled.
_COMPARED_LENGTH = 500
_NOTICE = (
    # A message from a task, another agent or a channel, with or without words around it.
    r"(?m)^<(?:task-notification|(?:cross-session|agent|teammate|non-user)-message|channel source=\S+)[\s>]"
    # Or nothing but elements that are no HTML, whatever a later version calls them.
    r"|\A<([a-z]+[_-][a-z_-]+|tick|heartbeat)[\s>](?s:.*)</(?:\1|[a-z]+[_-][a-z_-]+)>\Z"
)


def given(**fields: object) -> dict[str, Any]:
    """Those that are not empty."""
    return {name: value for name, value in fields.items() if value}


def as_object(value: object) -> dict[str, Any]:
    """Some agents send an object as a string of JSON."""
    if isinstance(value, str) and value.lstrip().startswith("{"):
        try:
            value = json.loads(value)
        except ValueError:
            return {}
    return value if isinstance(value, dict) else {}


def is_from_vscode(payload: dict[str, Any]) -> bool:
    """From its Local agent, which keeps its transcripts in the extension's folder."""
    return "github.copilot" in str(payload.get("transcript_path")).lower()


def is_from_copilot(payload: dict[str, Any]) -> bool:
    """It dates each payload, as Claude Code does not, and names its transcript only in a few.

    Of its variables, only this one is not passed on to an agent that is started in its shell.
    """
    if "text_result_for_llm" in as_object(payload.get("tool_result")):
        return True
    if "timestamp" not in payload or is_from_vscode(payload):
        return False
    transcript = str(payload.get("transcript_path") or "events.jsonl")
    is_like_it = transcript.endswith("events.jsonl") and payload.keys().isdisjoint(_NOT_COPILOTS)
    return is_like_it or "tool_result" in payload or "COPILOT_PROJECT_DIR" in os.environ


def paths_in(value: object) -> list[str]:
    return [path for path in map(as_object(value).get, _PATH_KEYS) if path and isinstance(path, str)][:1]


def number_in(pattern: str, text: str) -> int | None:
    found = re.search(pattern, text)
    return int(found[1]) if found else None


def end_of_file(path: str, size: int = 5 * MAX_OUTPUT) -> str:
    """Empty if the file is not there to read."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return ""
    with open(path, "rb") as file:
        file.seek(max(0, os.path.getsize(path) - size))
        return file.read(size).decode(errors="replace")


def last_lines(path: str, size: int) -> Iterator[str]:
    """The whole lines among a file's last bytes, newest first. It reads no further than it is asked to."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return
    with open(path, "rb") as file:
        end, begun = file.seek(0, os.SEEK_END), b""
        limit = max(0, end - size)
        while end > limit:
            start = file.seek(max(limit, end - max(_BLOCK_BYTES, len(begun))))
            begun, *lines = (file.read(end - start) + begun).split(b"\n")
            yield from (line.decode(errors="replace") for line in reversed(lines) if line)
            end = start
        if begun and not limit:
            yield begun.decode(errors="replace")


def seconds_of(timestamp: object) -> float:
    """Of a time in ISO format, else 0."""
    from datetime import datetime  # few hooks need it

    try:
        return datetime.fromisoformat(str(timestamp)).timestamp()
    except ValueError:
        return 0


def is_notice(prompt: str) -> bool:
    """Whether the agent sent this prompt to itself."""
    if "<" not in prompt or not (found := re.search(_NOTICE, prompt)):
        return False
    # An editor may put elements of its own on both sides of what was typed.
    return not found[1] or not re.sub(r"(?s)<([\w-]+)[\s>].*?</\1>", "", prompt).strip()


def digest_of(prompt: str) -> str:
    return f"{zlib.crc32(prompt.strip()[:_COMPARED_LENGTH].encode(errors='replace')):08x}"


def digest_of_values(values: list[Any]) -> str:
    return f"{zlib.crc32(ascii(values).encode()):08x}"


def lines_with(text: str, key: str, value: str) -> list[str]:
    """The lines of a JSON text in which the key has this very value."""
    written = json.dumps(value, ensure_ascii=False)
    pairs = (f'"{key}":{written}', f'"{key}": {written}')
    lines = text.split("\n") if written in text else []
    return [line for line in lines if any(pair in line for pair in pairs)]


def text_of(content: Any) -> str:
    """Content is a text, or a list of blocks of which some have one."""
    if isinstance(content, str):
        return content
    return "\n".join(block["text"] for block in content or () if "text" in block and not block.get("thought"))
