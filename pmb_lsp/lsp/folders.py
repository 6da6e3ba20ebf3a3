"""Which engine serves which file."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from pmb_lsp.lsp.documents import Document
from pmb_lsp.lsp.last_reading import LastReading
from pmb_lsp.lsp.link import EngineLink
from pmb_lsp.rpc.connector import Connector
from pmb_lsp.workspace.checkout import Checkout, find_checkout, find_git_project
from pmb_lsp.workspace.home import home_folder
from pmb_lsp.workspace.registry import find_store


@dataclass(frozen=True, slots=True)
class OpenFile:
    document: Document
    link: EngineLink
    path: str  # from the checkout's root
    last_reading: LastReading = field(default_factory=LastReading)  # of a rules file


class Folders:
    def __init__(
        self, connector_for: Callable[[Checkout], Connector], on_change: Callable[[EngineLink], None]
    ) -> None:
        self._connector_for = connector_for
        self._on_change = on_change
        self._folders: dict[Path, Checkout] = {}
        self._links: dict[Checkout, EngineLink] = {}

    @property
    def links(self) -> list[EngineLink]:
        return list(self._links.values())

    def add(self, folder: Path | None) -> None:
        if folder and folder.is_dir():
            self._folders[folder] = find_checkout(folder)
            self._link(self._folders[folder])

    def remove(self, folder: Path | None) -> None:
        if folder:
            self._folders.pop(folder, None)
        self.close_unused()

    def close_unused(self) -> None:
        for checkout, link in list(self._links.items()):
            if checkout not in self._folders.values() and not link.has_buffers:
                self._links.pop(checkout).close()

    def link_for(self, path: Path) -> EngineLink | None:
        """A file outside the workspace is served only if its repository already has a memory."""
        around = [checkout for checkout in self._folders.values() if path.is_relative_to(checkout.root)]
        checkout = find_git_project(path) or max(around, key=lambda each: len(each.root.parts), default=None)
        return self._link(checkout) if checkout and (around or find_store(home_folder(), checkout)) else None

    def _link(self, checkout: Checkout) -> EngineLink:
        if checkout not in self._links:
            self._links[checkout] = EngineLink(self._connector_for(checkout), self._on_change)
        return self._links[checkout]
