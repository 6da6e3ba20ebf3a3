"""Changes to several files, which are shown as a diff or made all together."""

import difflib
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pmb_lsp.agents.wiring import originals
from pmb_lsp.agents.wiring.invocation import SHARED, Invocation
from pmb_lsp.agents.wiring.parts import Part
from pmb_lsp.agents.wiring.sites import naming
from pmb_lsp.agents.wiring.text_file import TextFile
from pmb_lsp.domain.errors import RefusedError
from pmb_lsp.domain.redaction import redact
from pmb_lsp.domain.text import well_formed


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
        edit = self._change(path, lambda text: part.add(text, how))
        edit.added.append(part)
        edit.private = how != SHARED

    def remove(self, path: Path, part: Part, in_git: str | None = None) -> None:
        self._change(path, part.remove).in_git = in_git

    def restore_originals(self) -> None:
        """After the last removal."""
        for edit in self:
            if not edit.added:
                edit.stripped = edit.text or ""
                restored = originals.restored(edit.file.path, edit.stripped)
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
            originals.remove_emptied_folders(gone, keep_folders)
        for edit in self:
            if edit.stripped is not None:
                originals.discard(edit.file.path, edit.stripped)

    def _change(self, path: Path, change: Callable[[str], str]) -> Edit:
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
    path, original = edit.file.path, edit.file.text
    if original is None:
        originals.note_empty_folder(path)
    # Where ours were there already, the first connection's patch holds.
    if edit.added and edit.without_ours(original or "") == (original or ""):
        originals.note_original(path, original, edit.without_ours(edit.text or ""))
