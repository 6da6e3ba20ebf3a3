"""Corrections, with a shared lesson's file kept in step."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from pmb_lsp.contract.views import Changed, Deleted, MemoryView
from pmb_lsp.domain.author import is_agent, is_teammate
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.memory import Memory
from pmb_lsp.engine.conflicts import require_newest
from pmb_lsp.engine.proposing import Proposing
from pmb_lsp.engine.team.service import Team
from pmb_lsp.exchange.shared_files import FOLDER


class SharedCorrecting(Proposing, Team):
    def delete(
        self, *, memory_id: str, revision: int | None = None, along: list[str] | None = None
    ) -> Deleted:
        """The file goes first: an erasure that is finished after a crash knows no checkout."""
        with self.engine.locked():
            memory, *_ = self._to_erase(memory_id, revision, along)
        if memory.state != "deleted" and not is_teammate(memory.author) and (name := self._file_of(memory)):
            self._remove(name)
        return super().delete(memory_id=memory_id, revision=revision, along=along)

    def undo(self, *, memory_id: str, revision: int | None = None) -> Changed:
        with self.engine.locked():
            memory = self.engine.catalog.get(memory_id)
        require_newest(memory, revision)
        if memory.action == "share":
            self.share(memory_id=memory_id, shared=False)
        return super().undo(memory_id=memory_id)

    def move(self, *, memory_id: str, scope: str) -> MemoryView:
        with self.engine.locked():
            memory = self.engine.catalog.get(memory_id)
        if (memory.scope, scope) == ("project", "user") and (name := self._file_of(memory)):
            raise InvalidInputError(
                f"{memory.id} is shared with the team in {FOLDER}/{name}, so it stays in this project. "
                "Stop sharing it first, or add a lesson of your own for all your projects"
            )
        return super().move(memory_id=memory_id, scope=scope)

    def _revise(
        self,
        memory_id: str,
        action: str,
        changes_to: Callable[[Memory], dict[str, Any]],
        *arguments: Any,
        **options: Any,
    ) -> Memory:
        with self._passed_on(memory_id, changes_to):
            return super()._revise(memory_id, action, changes_to, *arguments, **options)

    @contextmanager
    def _passed_on(self, memory_id: str, changes_to: Callable[[Memory], dict[str, Any]]) -> Iterator[None]:
        """A person's change reaches both store and file, or neither. Forgetting a teammate's is private."""
        engine = self.engine
        with engine.locked():
            before = engine.catalog.get(memory_id)
        if is_agent(self.caller.author) or not (name := self._file_of(before)):
            yield
            return
        with engine.workbench.sharing, ExitStack() as staged:
            self.follow_shared_files()
            with engine.locked():
                before = engine.catalog.get(memory_id)
                after = self._foreseen(before, changes_to(before))
            if after.state != "live":
                if not is_teammate(before.author):
                    staged.enter_context(self._removing(name))
            elif after.scope == "project" and (fields := _differing(before, after)):
                staged.enter_context(self._writing(name, after, fields))
            yield

    def _foreseen(self, memory: Memory, changes: dict[str, Any]) -> Memory:
        """As the store will give it after these changes."""
        after, writer = replace(memory, **changes), self.caller.author
        if after.content == memory.content:
            return after
        if "wording" in changes:  # an earlier text returns
            history = self.engine.tables[memory.scope].history(memory.id)
            writer = next(
                each.corrected_by or each.author for each in history if each.wording == after.wording
            )
        return replace(after, corrected_by=None if writer == memory.author else writer)


def _differing(before: Memory, after: Memory) -> list[str]:
    """The fields of a shared file that a change concerns."""
    changed = {
        ("text", "corrected_by"): before.content != after.content,
        ("anchor",): before.chosen_anchor != after.chosen_anchor,
        ("rule", "language"): before.details.get("rule") != after.details.get("rule"),
    }
    return [field for fields, differs in changed.items() if differs for field in fields]
