"""The engine's own health."""

import os

from pmb_lsp import __version__
from pmb_lsp.contract.views import Status
from pmb_lsp.engine.core import Engine
from pmb_lsp.engine.pairs.checker import checker_of
from pmb_lsp.engine.presenting import words_only_notice
from pmb_lsp.engine.service import Service


class Maintaining(Service):
    def status(self) -> Status:
        engine = self.engine
        engine.reload_settings()
        with engine.locked():
            search_notice = words_only_notice(engine) or _trouble(engine)
            return {
                "pid": os.getpid(),
                "version": __version__,
                "memories": engine.catalog.count(),
                "semantic": engine.vectors.state == "ready",
                "model": engine.vectors.state,
                "notice": "\n".join(engine.settings.problems) or search_notice,
                "search_notice": search_notice,
                "unindexed": max(
                    engine.vectors.backlog, int(engine.reranker.loading), checker_of(engine).hurry()
                ),
                "workspace": str(self.caller.checkout.root),
                "store": str(engine.store.path),
                "in_process": not engine.elected,
            }

    def warm(self) -> None:
        self.engine.reload_settings()
        self.engine.vectors.start(retry=True)
        if self.engine.reranks:
            self.engine.reranker.start(retry=True)

    def reindex(self) -> None:
        """Only the vectors outlive the engine; the other indexes are rebuilt at each start."""
        self.engine.reload_settings()
        self.engine.vectors.rebuild()

    def check_stores(self) -> None:
        with self.engine.locked():
            for table in self.engine.tables.values():
                table.database.require_intact()


def _trouble(engine: Engine) -> str | None:
    return engine.vectors.trouble or (engine.reranks and engine.reranker.failure) or None
