"""Changes to several files, which are shown as a diff or made all together.

Taking our entries out cannot restore an empty file, folder or `{}` that was there before, so a patch is kept
for that. Agents' files hold keys, so a patch is never a copy of one. It holds only the missing scraps.
"""

import difflib
import hashlib
import json
import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pmb_lsp.agents.wiring.parts import SHARED, Invocation, Part
from pmb_lsp.agents.wiring.sites import naming
from pmb_lsp.agents.wiring.text_file import TextFile
from pmb_lsp.domain.errors import RefusedError
from pmb_lsp.domain.redaction import redact
from pmb_lsp.domain.text import well_formed
from pmb_lsp.workspace.files import write_atomically
from pmb_lsp.workspace.home import home_folder

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Edit:
    path: Path  # as the agent knows it
    file: TextFile
    text: str | None
    added: list[Part] = field(default_factory=list)
    stripped: str | None = None  # the text without our entries, before a patch mended it
    private: bool = False
    in_git: str | None = None  # a tracked file is never removed: this takes the place of nothing

    @property
    def action(self) -> Literal["create", "change", "remove"]:
        return "create" if self.file.text is None else "remove" if self.text is None else "change"

    @property
    def diff(self) -> str:
        # No lines of context: those around ours may hold another server's key.
        old, new = ((text or "").splitlines() for text in (self.file.text, self.text))
        lines = difflib.unified_diff(old, new, str(self.path), str(self.path), n=0, lineterm="")
        return redact(well_formed("\n".join(lines)))

    def without_ours(self, text: str) -> str:
        for part in self.added:
            text = part.remove(text)
        return text


class Edits:
    def __init__(self) -> None:
        self._edits: dict[str, Edit] = {}

    def __iter__(self) -> Iterator[Edit]:
        return (edit for edit in self._edits.values() if edit.text != edit.file.text)

    def text_of(self, path: Path) -> str:
        with naming(path):
            return self._edit(path).text or ""

    def add(self, path: Path, part: Part, how: Invocation) -> None:
        edit = self.change(path, lambda text: part.add(text, how))
        edit.added.append(part)
        edit.private = how != SHARED

    def remove(self, path: Path, part: Part, in_git: str | None = None) -> None:
        self.change(path, part.remove).in_git = in_git

    def restore_originals(self) -> None:
        """After the last removal."""
        for edit in self:
            if not edit.added:
                edit.stripped = edit.text or ""
                restored = _restored(edit.file.path, edit.stripped)
                edit.text = edit.in_git if restored is None else restored

    def apply(self, keep_folders: set[Path]) -> None:
        for edit in self:
            _require_writable(edit)
        try:
            with ExitStack() as undo:
                for edit in self:
                    _note_original(edit)
                    with naming(edit.path):
                        edit.file.replace_with(edit.file.encode(edit.text), private=edit.private)
                    undo.callback(edit.file.replace_with, edit.file.data)
                undo.pop_all()
        finally:
            gone = [edit.file.path for edit in self if not edit.file.path.exists()]
            _remove_emptied_folders(gone, keep_folders)
        for edit in self:
            if edit.stripped is not None:
                _patch_file(edit.file.path, edit.stripped).unlink(missing_ok=True)

    def change(self, path: Path, change: Callable[[str], str]) -> Edit:
        with naming(path):
            edit = self._edit(path)
            if (changed := change(edit.text or "")) != (edit.text or ""):
                edit.text = changed
        return edit

    def _edit(self, path: Path) -> Edit:
        if (real := os.path.realpath(path)) not in self._edits:
            file = TextFile.read(path)
            self._edits[real] = Edit(path, file, file.text)
        return self._edits[real]


def _require_writable(edit: Edit) -> None:
    with naming(edit.path):
        if TextFile.read(edit.path).data != edit.file.data:
            raise RefusedError("another program has just changed it; try again")
        if edit.file.mode is not None and not edit.file.mode & 0o222:
            raise RefusedError("it is read-only")


def _note_original(edit: Edit) -> None:
    """Saves a patch, if removing our entries will not give the original back."""
    path, original = edit.file.path, edit.file.text
    if original is None and _is_empty(folder := next(each for each in path.parents if each.exists())):
        write_atomically(_patch_file(folder), "[]")
    # Where ours were there already, the first connection's patch holds.
    if edit.added and edit.without_ours(original or "") == (original or ""):
        stripped = edit.without_ours(edit.text or "")
        if original == (stripped or None):
            _patch_file(path, stripped).unlink(missing_ok=True)
        elif original is not None:
            write_atomically(_patch_file(path, stripped), json.dumps(_patch(stripped, original)))


def _restored(path: Path, stripped: str) -> str | None:
    """The file as it was if nothing else has changed, or None if there was no file and need be none."""
    try:
        text = stripped
        for start, end, scrap in reversed(json.loads(_patch_file(path, stripped).read_bytes())):
            text = text[:start] + scrap + text[end:]
    except FileNotFoundError:
        return stripped or None
    except (ValueError, TypeError) as error:
        log.warning("the patch for %s is damaged, so its spacing may differ: %s", path, error)
        return stripped or None
    return text


def _remove_emptied_folders(gone_files: Iterable[Path], keep: set[Path]) -> None:
    for folder in sorted({folder for file in gone_files for folder in file.parents} - keep, reverse=True):
        if folder.is_dir() and _is_empty(folder):
            if _patch_file(folder).exists():
                _patch_file(folder).unlink()
            else:
                folder.rmdir()


def _is_empty(folder: Path) -> bool:
    return os.access(folder, os.R_OK) and not any(folder.iterdir())


def _patch_file(path: Path, stripped: str = "") -> Path:
    """Named by the text that it mends, so it is never applied to a file that has changed since."""
    name = hashlib.sha256(f"{path}\0{stripped}".encode(errors="surrogatepass")).hexdigest()[:32]
    return home_folder() / "wiring" / f"{name}.json"


def _patch(source: str, target: str) -> list[tuple[int, int, str]]:
    head = len(os.path.commonprefix([source, target]))  # noqa: RUF071 - texts
    tail = len(os.path.commonprefix([source[head:][::-1], target[head:][::-1]]))  # noqa: RUF071 - texts
    old, new = (re.findall(r"\w+|\W", text[head : len(text) - tail]) for text in (source, target))
    return [
        (head + len("".join(old[:start])), head + len("".join(old[:end])), "".join(new[first:last]))
        for kind, start, end, first, last in difflib.SequenceMatcher(None, old, new, False).get_opcodes()
        if kind != "equal"
    ]
