"""Reads what an edit tool would write: from its arguments, or from a patch in the form of `apply_patch`."""

from __future__ import annotations

import os

from pmb_lsp.agents.payloads import as_object, paths_in
from pmb_lsp.domain.quick_imports import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from pmb_lsp.agents.events import TextEdit

_OLD_KEYS = ("old_string", "oldString", "old_str", "oldStr")
_NEW_KEYS = ("new_string", "newString", "new_str", "newStr")
_EVERYWHERE_KEYS = ("replace_all", "replaceAll", "allow_multiple", "expected_replacements")
_WHOLE_KEYS = ("content", "contents", "file_text", "text")
_PATCH_KEYS = ("command", "input", "patchText", "patch")
_HEADERS = ("*** Add File", "*** Update File", "*** Delete File", "*** Move to")
# As Codex takes it. Further into a line, the same words may be part of a text that is only being written.
_SHELL_PATCH = r"""\s*(?:cd\s+(["']?)([^\n;&|]+?)\1\s*&&\s*)?apply_?patch\s[^\n*]*\s*(?=\*\*\* Begin Patch)"""


def edits_in(arguments: dict[str, Any], path: str = "") -> list[TextEdit]:
    """`path` is the file of a replacement that names none."""
    path = next(iter(paths_in(arguments)), path)
    if isinstance(several := arguments.get("edits") or arguments.get("replacements"), list):
        return [edit for each in several for edit in edits_in(as_object(each), path)]
    if not path:
        return []
    if (new := _text(arguments, _NEW_KEYS)) is not None:
        edit: TextEdit = {"path": path, "old": _text(arguments, _OLD_KEYS) or "", "new": new}
        return [{**edit, "everywhere": True} if any(map(arguments.get, _EVERYWHERE_KEYS)) else edit]
    return [] if (whole := _text(arguments, _WHOLE_KEYS)) is None else [{"path": path, "new": whole}]


class Patch:
    def __init__(self, text: str = "", folder: str = "") -> None:
        self._lines, self._folder = text.replace("\r\n", "\n").split("\n"), folder

    @classmethod
    def in_arguments(cls, arguments: dict[str, Any]) -> Patch:
        return cls(_text(arguments, _PATCH_KEYS) or "")

    @classmethod
    def in_command(cls, line: str) -> Patch:
        found = "*** Begin Patch" in line and re.match(_SHELL_PATCH, line)  # most lines need no `re`
        return cls(line[found.end() :], found[2] or "") if found else cls()

    def paths(self) -> list[str]:
        """Also of the files that it deletes, and both names of those that it renames."""
        return list(dict.fromkeys(filter(None, map(self._path_in, self._lines))))

    def edits(self) -> list[TextEdit]:
        """A file that it deletes is emptied, since its lines may only be moving to another."""
        deleted = (line for line in self._lines if line.startswith("*** Delete File"))
        edits: list[TextEdit] = [{"path": path, "new": ""} for path in map(self._path_in, deleted) if path]
        for header, below, hunk in self._hunks():
            old, new = ("".join(f"{line[1:]}\n" for line in hunk if line[:1] != sign) for sign in "+-")
            edit: TextEdit = {"path": self._path_in(header), "new": new}
            if below:
                edit["below"] = below
            edits.append(edit if header.startswith("*** Add") else {**edit, "old": old})
        return edits

    def _hunks(self) -> Iterator[tuple[str, str, list[str]]]:
        """Each with the header of its file, and the text after its `@@`."""
        header, below, hunk = "", "", list[str]()
        for line in (*self._lines, "*** End Patch"):
            if not line.startswith(("@@", "*** ")):
                hunk.append(line)
                continue
            while hunk and not hunk[-1]:  # a gap before the next header
                hunk.pop()
            if header and hunk:
                yield header, below, hunk
            below, hunk = line[2:].strip() if line.startswith("@@") else "", []
            if not line.startswith(("@@", "*** Move to", "*** End of File")):
                header = line if self._path_in(line) else ""

    def _path_in(self, line: str) -> str:
        header, _, path = line.partition(": ")
        return os.path.join(self._folder, path.strip()) if header in _HEADERS else ""


def _text(arguments: dict[str, Any], keys: tuple[str, ...]) -> str | None:
    return next((value for value in map(arguments.get, keys) if isinstance(value, str)), None)
