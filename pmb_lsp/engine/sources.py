"""The text of files: what editors hold unsaved, else what is on disk."""

from functools import lru_cache
from pathlib import Path

from pmb_lsp.code.source import Source
from pmb_lsp.workspace.checkout import Checkout
from pmb_lsp.workspace.files import read_source


class Sources:
    def __init__(self) -> None:
        # Two editors can hold different text for one file, so each connection has its own.
        self._buffers: dict[tuple[Path, str], dict[int, Source]] = {}

    def set_buffer(self, connection: int, checkout: Checkout, path: str, text: str | None) -> None:
        holders = self._buffers.setdefault((checkout.root, path), {})
        holders.pop(connection, None)  # so that the last to type comes last
        if text is not None:
            holders[connection] = Source(path, text)
        elif not holders:
            del self._buffers[checkout.root, path]

    def disconnect(self, connection: int) -> None:
        for key, holders in list(self._buffers.items()):
            if holders.pop(connection, None) and not holders:
                del self._buffers[key]

    def buffer(self, connection: int, checkout: Checkout, path: str) -> Source | None:
        holders = self._buffers.get((checkout.root, path), {})
        return holders.get(connection) or next(reversed(holders.values()), None)

    def is_open_in(self, connection: int, checkout: Checkout, path: str) -> bool:
        return connection in self._buffers.get((checkout.root, path), ())


def saved_source(checkout: Checkout, path: str) -> Source | None:
    text = read_source(checkout.root / path) if checkout.relative(Path(path)) else None
    return None if text is None else _parsed(path, text)


@lru_cache(maxsize=32)
def _parsed(path: str, text: str) -> Source:
    return Source(path, text)
