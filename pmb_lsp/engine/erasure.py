"""Carries out erasures. Each is noted in the store before it begins, so the next start finishes it."""

import logging
import shutil
from contextlib import closing
from functools import partial

from pmb_lsp.domain.errors import UnavailableError
from pmb_lsp.domain.memory import Memory, Scope
from pmb_lsp.engine.core import Engine
from pmb_lsp.recall.words import terms
from pmb_lsp.store.backups import erase_from_backups
from pmb_lsp.store.database import Database
from pmb_lsp.store.erasure import ErasureTable, erase_traces
from pmb_lsp.workspace.registry import StoreFolder

log = logging.getLogger(__name__)

_Texts = dict[str, set[str]]  # each memory's wordings


def resume_erasures(engine: Engine) -> None:
    """At an elected engine's start, before it opens the vectors."""
    with engine.locked():
        try:
            if _table(engine, "project").count():
                _drop_vectors(engine)
            for place in erase_texts(engine):
                log.warning("an erasure was resumed, and copies may remain in %s", place)
        except (UnavailableError, OSError) as error:  # the memory is still of use on a full disk
            log.warning("an erasure is left for the next start: %s", error)


def erase_texts(engine: Engine) -> list[str]:
    """Of every noted erasure. Returns the copies that could not be reached. Call with the lock."""
    noted = {
        memory_id: by for scope in engine.tables for memory_id, by in _table(engine, scope).awaiting_texts()
    }
    if not noted:
        return []
    revisions = [each for table in engine.tables.values() for key in noted for each in table.history(key)]
    texts: _Texts = {memory_id: set() for memory_id in noted}
    for each in revisions:
        texts[each.id].add(each.content)
    own = [table.database for table in engine.tables.values()]
    # Copies go first: once the memory itself is gone, nothing says what to look for.
    others = _stores_that_knew(engine, revisions)
    missed = [fault for store in others for fault in _erase_in(store, texts, may_migrate=engine.elected)]
    missed += [fault for database in own for fault in _erase_copies(database, texts)]
    for scope in engine.tables:
        engine.commit(None, partial(_erase_memories, engine, scope, noted), scope)
    if busy := [database for database in own if not database.empty_log()]:
        return [*missed, *map(_busy_log, busy)]
    _table(engine, "project").await_vectors(noted)
    _table(engine, "user").finish(noted)  # it has no vectors on disk
    return missed


def settle_erasures(engine: Engine) -> None:
    """Strike off those whose vectors, which are erased in the background, have gone too."""
    with engine.locked():
        table = _table(engine, "project")
        if not engine.vectors.busy and (waiting := table.awaiting_vectors()):
            if engine.vectors.state != "ready":
                _drop_vectors(engine)
            table.finish(waiting)


def _table(engine: Engine, scope: Scope) -> ErasureTable:
    return ErasureTable(engine.tables[scope].database)


def _drop_vectors(engine: Engine) -> None:
    if engine.store.vectors.exists():
        shutil.rmtree(engine.store.vectors)


def _erase_memories(engine: Engine, scope: Scope, noted: dict[str, str]) -> None:
    table = engine.tables[scope]
    for memory_id, by in noted.items():
        if (history := table.history(memory_id)) and history[-1].state not in ("deleted", "moved"):
            table.erase(history[-1], "deleted", by)


def _stores_that_knew(engine: Engine, revisions: list[Memory]) -> list[StoreFolder]:
    """Other repositories' agents may have been told a memory that is, or was, user-wide."""
    if all(each.scope == "project" for each in revisions):
        return []
    stores = map(StoreFolder, engine.store.path.parent.iterdir())
    return [store for store in stores if store != engine.store and store.database.exists()]


def _erase_in(store: StoreFolder, texts: _Texts, *, may_migrate: bool) -> list[str]:
    try:
        with closing(Database(store.database, may_migrate=may_migrate)) as database:
            missed = _erase_copies(database, texts)
            return missed if database.empty_log() else [*missed, _busy_log(database)]
    except UnavailableError as error:
        return [f"another repository's store ({error})"]


def _erase_copies(database: Database, texts: _Texts) -> list[str]:
    with database.transaction():
        for memory_id, wordings in texts.items():
            erase_traces(database, memory_id, wordings, terms)
    return erase_from_backups(database.path, texts, terms)


def _busy_log(database: Database) -> str:
    return f"{database.path}-wal, while another process reads it"
