"""Taking a memory out of its file: into the other scope, or out of existence."""

import time
from dataclasses import replace
from functools import partial
from typing import get_args

from pmb_lsp.contract.naming import named
from pmb_lsp.contract.views import Deleted, MemoryView
from pmb_lsp.domain.author import is_agent
from pmb_lsp.domain.errors import ChangedMeanwhileError, InvalidInputError, RefusedError
from pmb_lsp.domain.items import require_choice, require_portable
from pmb_lsp.domain.memory import Memory, Scope
from pmb_lsp.engine.conflicts import require_as_seen
from pmb_lsp.engine.erasure import erase_texts
from pmb_lsp.engine.last_word import require_may_change
from pmb_lsp.engine.pairs.twins import MERGED_INTO
from pmb_lsp.engine.presenting import memory_view
from pmb_lsp.engine.relatives import erased_with, subfacts_of
from pmb_lsp.engine.service import Service
from pmb_lsp.store.erasure import ErasureTable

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

    def delete(
        self, *, memory_id: str, revision: int | None = None, along: list[str] | None = None
    ) -> Deleted:
        """`along` has the ids that the person was shown as going with it. Asking again does no harm."""
        engine = self.engine
        with engine.locked():
            to_erase = self._to_erase(memory_id, revision, along)

            def note(scope: Scope) -> list[str]:
                ids = [each.id for each in to_erase if scope in ("project", each.scope)]
                ErasureTable(engine.tables[scope].database).add(ids, self.caller.author)
                return ids

            # This repository notes them all, at once. Any engine can finish those that are user-wide.
            ids = engine.commit(self.caller.key, partial(note, "project"))
            engine.commit(None, partial(note, "user"), "user")
            missed = erase_texts(engine)
            memory, *others = to_erase
            if survivor := engine.catalog.find(memory.details.get(MERGED_INTO, "")):
                missed.append(f"the memory {survivor.id}, which it was merged into")
        also = f"With it went {named([*map(memory_view, others)])}." if others else None
        return {"ids": ids, "also": also, "unreachable": [*missed, *_OUT_OF_REACH]}

    def _to_erase(self, memory_id: str, revision: int | None, along: list[str] | None) -> list[Memory]:
        """The memory first. Call with the lock."""
        if is_agent(self.caller.author):
            raise RefusedError("only a person can delete a memory; an agent can forget one")
        if blank := self.engine.catalog.deleted(memory_id):
            return [blank]
        memory = self.engine.catalog.get(memory_id)
        require_as_seen(self.engine.tables[memory.scope], memory, revision)
        others = erased_with(self.engine, memory)
        if along is not None and (unseen := [memory_view(each) for each in others if each.id not in along]):
            message = f"It has changed meanwhile, and would also take {named(unseen)}."
            raise ChangedMeanwhileError(message, memory.revision)
        return [memory, *others]

    def _subfacts(self, memory: Memory) -> list[Memory]:
        return [each for each in subfacts_of(self.engine, memory) if each.state in ("live", "forgotten")]
