"""Picks values out of agents' payloads, and out of the files that they point to."""

import json
import os
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_OUTPUT = 64_000  # as much as the engine reads
_PATH_KEYS = ("file_path", "filePath", "notebook_path", "path")


def as_object(value: object) -> "dict[str, Any]":
    """Some agents send an object as a string of JSON."""
    if isinstance(value, str):
        try:
            value = json.loads(value)
        except ValueError:
            return {}
    return value if isinstance(value, dict) else {}


def paths_in(value: object) -> list[str]:
    return [path for path in map(as_object(value).get, _PATH_KEYS) if path and isinstance(path, str)][:1]


def paths_in_patch(patch: str) -> list[str]:
    headers = re.findall(r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\r?$", patch)
    return list(dict.fromkeys(headers))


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
