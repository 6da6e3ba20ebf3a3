"""What every service has: the engine, and who is asking."""

from dataclasses import dataclass

from pmb_lsp.code.anchors import AnchorResolver
from pmb_lsp.code.placement import place
from pmb_lsp.code.source import Source
from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.errors import NotFoundError
from pmb_lsp.domain.memory import Memory
from pmb_lsp.engine.core import Engine
from pmb_lsp.engine.sources import saved_source
from pmb_lsp.workspace.checkout import Checkout


@dataclass(frozen=True, slots=True)
class Caller:
    connection: int
    checkout: Checkout
    author: str
    conversation: str | None  # only an agent's MCP session has one
    key: str | None = None  # the request's idempotency key


@dataclass(frozen=True, slots=True)
class Service:
    engine: Engine
    caller: Caller

    def _resolve_anchor(self, written: str) -> Anchor:
        """An editor means its own unsaved text. Others mean the disk, unless only an editor has the code."""
        checkout = self.caller.checkout

        def own_text(path: str) -> Source | None:
            with self.engine.locked():
                is_open = self.engine.sources.is_open_in(self.caller.connection, checkout, path)
            return self._newest_text(path) if is_open else saved_source(checkout, path)

        try:
            return AnchorResolver(checkout, own_text).resolve(written)
        except NotFoundError:
            return AnchorResolver(checkout, self._newest_text).resolve(written)

    def _newest_text(self, path: str) -> Source | None:
        with self.engine.locked():
            buffer = self.engine.sources.buffer(self.caller.connection, self.caller.checkout, path)
        return buffer or saved_source(self.caller.checkout, path)

    def _staleness(self, memory: Memory) -> str | None:
        anchor = memory.anchor
        if anchor is None or anchor.kind == "glob" or memory.scope == "user":
            return None
        if source := self._newest_text(anchor.path):
            return place(anchor, source).stale
        return None if (self.caller.checkout.root / anchor.path).is_file() else "its file is gone"
