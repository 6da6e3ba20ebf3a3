"""Corrections, with a shared lesson's file kept in step."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pmb_lsp.domain.memory import Memory
from pmb_lsp.engine.proposing import Proposing
from pmb_lsp.engine.team.service import Team
from pmb_lsp.rpc.views import Deleted, MemoryView


class SharedCorrecting(Proposing, Team):
    def delete(self, *, memory_id: str) -> Deleted:
        with self._passed_on(memory_id):
            return super().delete(memory_id=memory_id)

    def undo(self, *, memory_id: str) -> MemoryView:
        with self.engine.locked():
            was_shared = self.engine.catalog.get(memory_id).action == "share"
        if was_shared:
            self.share(memory_id=memory_id, shared=False)
        return super().undo(memory_id=memory_id)

    def _revise(self, memory_id: str, *arguments: Any, **options: Any) -> Memory:
        with self._passed_on(memory_id):
            return super()._revise(memory_id, *arguments, **options)

    @contextmanager
    def _passed_on(self, memory_id: str) -> Iterator[None]:
        with self.engine.locked():
            before = self.engine.catalog.get(memory_id)
        yield
        self.pass_on(before)
