"""Corrections, with a shared lesson's file kept in step."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pmb_lsp.domain.author import is_teammate
from pmb_lsp.domain.memory import Memory
from pmb_lsp.engine.conflicts import require_newest
from pmb_lsp.engine.proposing import Proposing
from pmb_lsp.engine.team.service import Team
from pmb_lsp.rpc.views import Changed, Deleted


class SharedCorrecting(Proposing, Team):
    def delete(
        self, *, memory_id: str, revision: int | None = None, along: list[str] | None = None
    ) -> Deleted:
        """The file goes first: an erasure that is finished after a crash knows no checkout."""
        with self.engine.locked():
            memory, *_ = self._to_erase(memory_id, revision, along)
            name = self.engine.records.shares.name_of(memory.id)
        if name and memory.state != "deleted" and not is_teammate(memory.author):
            self._remove(name)
        return super().delete(memory_id=memory_id, revision=revision, along=along)

    def undo(self, *, memory_id: str, revision: int | None = None) -> Changed:
        with self.engine.locked():
            memory = self.engine.catalog.get(memory_id)
        require_newest(memory, revision)
        if memory.action == "share":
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
