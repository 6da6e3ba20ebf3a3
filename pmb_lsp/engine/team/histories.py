"""Shared lessons with their revisions, for changes that start in the store and must reach the files."""

from collections.abc import Collection

from pmb_lsp.domain.memory import Memory
from pmb_lsp.engine.core import Engine
from pmb_lsp.store.shares import Share


def shared_histories(engine: Engine, memory_ids: Collection[str]) -> list[tuple[Share, list[Memory]]]:
    with engine.locked():
        shares = (each for each in engine.records.shares.all().values() if each.memory_id in memory_ids)
        return [(each, engine.tables["project"].history(each.memory_id)) for each in shares]
