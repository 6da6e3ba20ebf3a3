"""Changing a stored memory. Each change is a new revision, so nothing is lost."""

from collections.abc import Callable
from typing import Any

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.items import MAX_NAME_LENGTH, require_choice, require_number, require_portable
from pmb_lsp.domain.memory import GOAL_KINDS, GOAL_STATUSES, Memory, keyed_body
from pmb_lsp.domain.text import require_text
from pmb_lsp.engine.last_word import require_may_change
from pmb_lsp.engine.presenting import goal_view, memory_view
from pmb_lsp.engine.service import Service
from pmb_lsp.rpc.views import GoalView, MemoryView

_Changes = dict[str, Any]


class Correcting(Service):
    def edit(self, *, memory_id: str, text: str | None, anchor: str | None, why: str | None) -> MemoryView:
        """An empty anchor detaches the memory from its code."""
        if text is None and anchor is None:
            raise InvalidInputError("nothing to change: give a new text or a new anchor")
        place = self._resolve_anchor(require_text(anchor, "the anchor", MAX_NAME_LENGTH)) if anchor else None

        def changes(memory: Memory) -> _Changes:
            require_portable(memory.scope, place)
            reworded = {} if text is None else _reworded(memory, require_text(text, "the text"))
            return reworded if anchor is None else {**reworded, "anchor": place}

        return memory_view(self._revise(memory_id, "edit", changes, why))

    def forget(self, *, memory_id: str) -> MemoryView:
        return memory_view(self._revise(memory_id, "forget", lambda _: {"state": "forgotten"}))

    def restore(self, *, memory_id: str) -> MemoryView:
        def changes(memory: Memory) -> _Changes:
            if memory.state != "forgotten":
                return {}
            values = self.engine.tables[memory.scope].ever_identical(memory.identity)
            replaced = memory.kind == "keyed_fact" and any(value.state == "live" for value in values)
            return {"state": "superseded" if replaced else "live"}

        return memory_view(self._revise(memory_id, "restore", changes))

    def pin(self, *, memory_id: str, pinned: bool) -> MemoryView:
        return memory_view(
            self._revise(memory_id, "pin" if pinned else "unpin", lambda _: {"pinned": pinned})
        )

    def update_goal(
        self, *, memory_id: str, status: str | None, progress: int | None, note: str | None
    ) -> GoalView:
        def changes(goal: Memory) -> _Changes:
            if goal.kind not in GOAL_KINDS or goal.state != "live":
                raise InvalidInputError(f"{goal.id} is a {goal.state} {goal.kind}, not a live goal")
            details = dict(goal.details)
            if status is not None:
                details["status"] = require_choice(status, "status", GOAL_STATUSES)
            if progress is not None or status == "done":
                details["progress"] = require_number(
                    100 if progress is None else progress, "progress", 0, 100
                )
            return {"details": details}

        # Reporting progress undoes nobody's correction.
        return goal_view(self._revise(memory_id, "update", changes, note, guarded=False))

    def _revise(
        self,
        memory_id: str,
        action: str,
        changes_to: Callable[[Memory], _Changes],
        reason: str | None = None,
        *,
        guarded: bool = True,
    ) -> Memory:
        reason = require_text(reason, "the reason") if reason and reason.strip() else None
        with self.engine.locked():
            known = self.engine.catalog.get(memory_id)
            table = self.engine.tables[known.scope]

            def write() -> None:
                memory = table.get(known.id)  # another engine may just have revised a user-wide one
                changes = changes_to(memory)
                if reason or any(getattr(memory, name) != value for name, value in changes.items()):
                    if guarded:
                        require_may_change(table, memory, self.caller.author, f"{action} it")
                    table.revise(memory, action, self.caller.author, reason, **changes)

            self.engine.commit(self.caller.key, write, known.scope)
            return self.engine.catalog.get(known.id)


def _reworded(memory: Memory, text: str) -> _Changes:
    if memory.kind != "keyed_fact":
        return {"content": text}
    # The key stays. The new text may be the value alone, or the whole line as it was shown.
    subject, attribute, old = (memory.details[name] for name in ("subject", "attribute", "value"))
    value = require_text(text.removeprefix(memory.content.removesuffix(old)), "the value")
    content, details = keyed_body(subject, attribute, value)
    return {"content": content, "details": memory.details | details}
