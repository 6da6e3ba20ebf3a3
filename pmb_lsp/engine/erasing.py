"""Taking a memory out of its file: into the other scope, or out of existence."""

import time
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import get_args

from pmb_lsp.domain.author import is_agent
from pmb_lsp.domain.errors import InvalidInputError, RefusedError, UnavailableError
from pmb_lsp.domain.items import require_choice, require_portable
from pmb_lsp.domain.memory import Memory, Scope
from pmb_lsp.engine.last_word import require_may_change
from pmb_lsp.engine.pairs.twins import MERGED_INTO, twins_of
from pmb_lsp.engine.presenting import memory_view
from pmb_lsp.engine.service import Service
from pmb_lsp.recall.words import terms
from pmb_lsp.rpc.views import Deleted, MemoryView
from pmb_lsp.store.backups import erase_from_backups
from pmb_lsp.store.database import Database
from pmb_lsp.store.erasure import erase_traces
from pmb_lsp.workspace.registry import StoreFolder

_OUT_OF_REACH = [
    "the transcripts and contexts of agents that were told it",
    "exports, and backups that you keep outside the home",
    "git's history, if it was shared or came from a rules file",
]


class Erasing(Service):
    def move(self, *, memory_id: str, scope: str) -> MemoryView:
        """It is copied before it is removed, so a crash between the two loses nothing."""
        engine, author = self.engine, self.caller.author
        target: Scope = require_choice(scope, "scope", get_args(Scope))
        with engine.locked():
            memory = engine.catalog.get(memory_id)
            if memory.scope == target:
                return memory_view(memory)
            source, destination = engine.tables[memory.scope], engine.tables[target]
            require_may_change(source, memory, author, "change its scope")
            if memory.state == "merged":
                raise InvalidInputError(f"{memory.id} was merged into another memory; move that one")
            anchor = memory.chosen_anchor
            require_portable(target, anchor)
            if memory.parent_id or self._subfacts(memory):
                raise InvalidInputError(f"{memory.id} is part of a tree of facts, which stays in one scope")
            if twin := next(
                (m for m in destination.ever_identical(memory.identity) if m.state == "live"), None
            ):
                raise InvalidInputError(f"the {target} scope already has this, as {twin.id}")
            # Its number is above that of the empty memory that it leaves, so every engine prefers it.
            moved = replace(memory, scope=target, anchor=anchor, revision=memory.revision + 2, action="move")
            moved = replace(moved, reason=None, revised_by=author, revised_at=time.time())
            engine.commit(None, lambda: destination.adopt([*source.history(memory.id), moved]), target)
            engine.commit(None, lambda: source.erase(memory, "moved", author), memory.scope)
            return memory_view(moved)

    def delete(self, *, memory_id: str) -> Deleted:
        if is_agent(self.caller.author):
            raise RefusedError("only a person can delete a memory; an agent can forget one")
        engine = self.engine
        with engine.locked():
            memory = engine.catalog.get(memory_id)
            tree = [memory, *self._subfacts(memory)]
            doomed = [*tree, *(twin for each in tree for twin in twins_of(engine, each))]
            texts = {m.id: {each.content for each in engine.tables[m.scope].history(m.id)} for m in doomed}
            own = [each.database for each in engine.tables.values()]
            # Copies go first: once the memory itself is gone, nothing says what to look for.
            missed = [fault for store in self._stores_that_knew(memory) for fault in _erase_in(store, texts)]
            missed += [fault for database in own for fault in _erase_copies(database, texts)]

            def write(scope: Scope) -> None:
                for each in (each for each in doomed if each.scope == scope):
                    engine.tables[scope].erase(each, "deleted", self.caller.author)

            # Its own file goes last, for the same reason.
            for scope in sorted({each.scope for each in doomed}, key=lambda scope: scope == memory.scope):
                engine.commit(None, partial(write, scope), scope)
            if survivor := engine.catalog.find(memory.details.get(MERGED_INTO, "")):
                missed.append(f"the memory {survivor.id}, which it was merged into")
            missed += [
                f"{each.path}-wal, while another process reads it" for each in own if not each.empty_log()
            ]
        return {"ids": list(texts), "unreachable": [*missed, *_OUT_OF_REACH]}

    def _subfacts(self, memory: Memory) -> list[Memory]:
        under = self.engine.tables[memory.scope].under(memory.id)
        return [each for each in under if each.state in ("live", "forgotten")]

    def _stores_that_knew(self, memory: Memory) -> list[StoreFolder]:
        """Other repositories' agents may have been told a memory that is, or was, user-wide."""
        own = self.engine.store
        if all(each.scope == "project" for each in self.engine.tables[memory.scope].history(memory.id)):
            return []
        return [
            store
            for path in own.path.parent.iterdir()
            if (store := StoreFolder(path)) != own and store.database.exists()
        ]


def _erase_in(store: StoreFolder, texts: dict[str, set[str]]) -> list[str]:
    """Returns what could not be reached."""
    try:
        with closing(Database(store.database, may_migrate=False)) as database:
            missed = _erase_copies(database, texts)
            if not database.empty_log():
                missed.append(f"{store.database}-wal, while another process reads it")
            return missed
    except UnavailableError as error:
        return [f"another repository's store ({error})"]


def _erase_copies(database: Database, texts: dict[str, set[str]]) -> list[str]:
    with database.transaction():
        for memory_id, wordings in texts.items():
            erase_traces(database, memory_id, wordings, terms)
    return erase_from_backups(database.path, texts, terms)
