"""Text files that people save, edit and merge."""

import re
from pathlib import Path

from pmb_lsp.workspace.files import decode

FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_CONFLICT = re.compile(r"^<{7}(?: |\r?$)", re.MULTILINE)
_CONFLICT_END = re.compile(r"^>{7}(?: |\r?$)", re.MULTILINE)


def read_text(path: Path) -> str:
    return decode(path.read_bytes()).replace("\r\n", "\n").replace("\r", "\n")


def conflict_in(text: str, path: Path) -> str | None:
    """What to tell the user, if git has left both sides of a merge in it."""
    start = _CONFLICT.search(text) if "<<<<<<<" in text else None
    if not (start and _CONFLICT_END.search(text, start.end())):
        return None
    line = text.count("\n", 0, start.start()) + 1
    return f"skipped {path}: it has git's conflict markers at line {line}"
