"""The engine's own health."""

import os

from pmb_lsp import __version__
from pmb_lsp.contract.views import Status
from pmb_lsp.domain.features import absences, why_unchecked
from pmb_lsp.domain.rule import Rule
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.duplicates import checker
from pmb_lsp.engine.shapes import words_only_notice
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.store.database import find_damage


def status(request: Request) -> Status:
    engine = request.engine
    engine.reload_settings()
    with engine.locked():
        search_notice = words_only_notice(engine) or _trouble(engine)
        return {
            "pid": os.getpid(),
            "version": __version__,
            "memories": request.catalog.count(),
            "semantic": engine.vectors.state == "ready",
            "model": engine.vectors.state,
            "notice": "\n".join(engine.settings.problems) or search_notice,
            "search_notice": search_notice,
            "missing": absences(),
            "unindexed": max(engine.vectors.backlog, int(engine.reranker.loading), checker.wake(engine)),
            "workspace": str(request.checkout.root),
            "store": str(engine.store.path),
            "in_process": not engine.elected,
        }


def warm(request: Request) -> None:
    engine = request.engine
    engine.reload_settings()
    engine.vectors.start(retry=True)
    if engine.reranks:
        engine.reranker.start(retry=True)


def reindex(request: Request) -> None:
    """Only the vectors outlive the engine; the other indexes are rebuilt at each start."""
    request.engine.reload_settings()
    request.engine.vectors.rebuild()


def check_stores(request: Request) -> None:
    for table in request.engine.tables.values():
        damage = find_damage(table.database.path)  # it reads the whole file, so not under the lock
        with request.engine.locked():
            table.database.require_intact(damage)


def enforced_rules(request: Request) -> list[Rule]:
    with request.engine.locked():
        rules = [each.details["rule"] for each in request.engine.enforcements.lessons(request.catalog)]
    return [rule for rule in rules if not why_unchecked(rule)]


def _trouble(engine: Engine) -> str | None:
    return engine.vectors.trouble or (engine.reranks and engine.reranker.failure) or None
