"""The vault on disk. It replaces or removes only what it wrote, and follows no link out of its folder."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from pmb_lsp.domain.errors import RefusedError
from pmb_lsp.exchange.texts import read_text
from pmb_lsp.exchange.vault.layout import INDEX
from pmb_lsp.exchange.vault.markup import digest, name_for
from pmb_lsp.exchange.vault.page import Page
from pmb_lsp.workspace.checkout import Checkout, root_commits

_IGNORED = "# The vault holds your user-wide memories too. Delete this file to commit it.\n*\n"

_Stamp = tuple[int, int]


class PageState(NamedTuple):
    stamp: _Stamp
    digest: str
    is_ours: bool
    is_intact: bool
    memory_id: str | None
    is_renamed: bool  # its name is not that of its text


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.pages: dict[str, PageState] = {}

    def claim(self, checkout: Checkout) -> str:
        """Make the folder, unless it is another repository's. Returns the name that this one goes by."""
        names = [*(commit[:12] for commit in root_commits(checkout)), checkout.root.name]
        if (index := self.root / INDEX).is_file() and (page := Page.read(index)).is_ours:
            if (owner := page.fields.get("repository")) not in names:
                raise RefusedError(
                    f"{self.root} is the vault of another repository ({owner}). "
                    f"Choose another folder, or delete its {INDEX} to take it over"
                )
        elif not self.root.exists():
            self.root.mkdir(parents=True)
            if checkout.is_git and self.root.is_relative_to(checkout.root):
                (self.root / ".gitignore").write_text(_IGNORED, encoding="utf-8")
        return names[0]

    def under(self, *names: str) -> list[str]:
        folders = tuple(f"{name}/" for name in names)
        return [path for path in self.pages if path in names or path.startswith(folders)]

    def release(self, path: str) -> None:
        """Its edits are safe in the store, so it may be replaced."""
        self.pages[path] = self.pages[path]._replace(is_intact=True)

    def scan(self, names: Iterable[str]) -> Iterator[None]:
        """Look at these pages and folders again, reading only what has changed. It pauses at each page."""
        for name in names:
            gone = set(self.under(name))
            for path in pages_in(self.root, name):
                with suppress(FileNotFoundError):  # removed just now
                    self._note_state(path)
                    gone.discard(path)
                yield
            for path in gone:
                self.pages.pop(path, None)

    def write(self, path: str, text: str) -> bool:
        """False if a person's page is in the way."""
        file, seen = self.root / path, self.pages.get(path)
        if seen and seen.digest == digest(text):
            return True
        if seen and not seen.is_intact:
            return False
        if not seen:
            self._make_folder(PurePosixPath(path).parent)
        draft = file.with_name(".pmb-lsp.draft")
        draft.unlink(missing_ok=True)
        with draft.open("xb") as opened:
            opened.write(text.encode())
        if _stamp(file) != (seen and seen.stamp):  # saved since it was looked at
            draft.unlink()
            return False
        draft.replace(file)
        self._note_state(path, text)
        return True

    def remove(self, path: str) -> bool:
        file = self.root / path
        if _stamp(file) != self.pages[path].stamp:
            return False
        file.unlink()
        del self.pages[path]
        for parent in PurePosixPath(path).parents[:-2]:
            if not any((self.root / parent).iterdir()):
                (self.root / parent).rmdir()
        return True

    def _make_folder(self, folder: PurePosixPath) -> None:
        path = self.root
        for name in folder.parts:
            if (path := path / name).is_symlink():
                raise RefusedError(f"{path} is a link, so no page is written into it")
            path.mkdir(exist_ok=True)

    def _note_state(self, path: str, text: str | None = None) -> None:
        file = self.root / path
        if (stamp := _stamp(file)) is None:
            raise FileNotFoundError(file)
        if path not in self.pages or self.pages[path].stamp != stamp or text:
            text = text or read_text(file)
            page = Page.parse(file, text)
            memory_id = page.memory_id
            is_renamed = memory_id is not None and file.stem != name_for(page.text, memory_id)
            state = PageState(stamp, digest(text), page.is_ours, page.is_intact, memory_id, is_renamed)
            self.pages[path] = state


def pages_in(root: Path, name: str) -> Iterator[str]:
    """A page, or those in a folder, from the root."""
    start = root / name
    if start.is_symlink():
        return
    if start.is_file():
        yield name
    for parent, folders, names in os.walk(start):
        folders[:] = sorted(each for each in folders if not each.startswith("."))
        prefix = Path(parent).relative_to(root).as_posix()
        pages = (Path(parent, each) for each in sorted(names) if each.endswith(".md"))
        yield from (f"{prefix}/{page.name}" for page in pages if page.is_file() and not page.is_symlink())


def _stamp(file: Path) -> _Stamp | None:
    try:
        status = file.lstat()
    except FileNotFoundError:
        return None
    return status.st_mtime_ns, status.st_size
