"""The text that editors hold, saved or not."""

from pathlib import Path
from weakref import WeakKeyDictionary

from pmb_lsp.code.anchors.location import Location
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.workspace.checkout import Checkout

# By memory: what its location was worked out from, and that location.
Placements = dict[str, tuple[object, Location]]


class Sources:
    def __init__(self) -> None:
        # Two editors can hold different text for one file, so each connection has its own.
        self._buffers: dict[tuple[Path, str], dict[int, Source]] = {}
        # Where each memory falls in a text: an editor asks for its lenses, hovers and diagnostics in turn.
        self.placed: WeakKeyDictionary[Source, Placements] = WeakKeyDictionary()

    def set_buffer(self, connection: int, checkout: Checkout, path: str, text: str | None) -> None:
        holders = self._buffers.setdefault((checkout.root, path), {})
        before = holders.pop(connection, None)  # so that the last to type comes last
        if text is not None:
            holders[connection] = Source(path, text, before)
        elif not holders:
            del self._buffers[checkout.root, path]

    def disconnect(self, connection: int) -> bool:
        """Whether it held any text."""
        held = [key for key, holders in self._buffers.items() if connection in holders]
        for key in held:
            del self._buffers[key][connection]
            if not self._buffers[key]:
                del self._buffers[key]
        return bool(held)

    def buffer(self, connection: int, checkout: Checkout, path: str) -> Source | None:
        holders = self._buffers.get((checkout.root, path), {})
        return holders.get(connection) or next(reversed(holders.values()), None)

    def is_open_in(self, connection: int, checkout: Checkout, path: str) -> bool:
        return connection in self._buffers.get((checkout.root, path), ())

    def unsaved(self, checkout: Checkout) -> dict[str, Source]:
        """The text of whichever editor typed last in each open file."""
        held = {path: holders for (root, path), holders in self._buffers.items() if root == checkout.root}
        return {path: next(reversed(holders.values())) for path, holders in held.items()}
