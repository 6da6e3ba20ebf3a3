"""The record of what each change did, from which it is described and undone."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from pmb_lsp.domain.evidence import Follow
from pmb_lsp.store.database import Table
from pmb_lsp.store.enforcements import EnforcedVersion


class SharedFileEdit(NamedTuple):
    memory_id: str
    root: str  # of the checkout
    name: str
    before: str | None  # None if there was no file
    after: str | None


class EnforcementEdit(NamedTuple):
    memory_id: str
    before: EnforcedVersion | None
    after: EnforcedVersion | None


@dataclass(frozen=True, slots=True, kw_only=True)
class ChangeRecord:
    id: str
    memory_id: str
    action: str  # an undo has that of the change that it takes back
    author: str
    at: float
    revision: int = 0  # the memory's, afterwards
    undoes: str | None = None  # another change's id
    is_reversal: bool = False  # it is an undo, and not a redo
    revisions: Sequence[tuple[str, int, float]] = ()  # the id, number and time of each that it added
    files: Sequence[SharedFileEdit] = ()
    enforcements: Sequence[EnforcementEdit] = ()
    trail: Sequence[dict[str, Any]] = ()  # where the code of the anchor that it replaced had been seen
    partners: Sequence[str] = ()  # the memories whose waiting pairs its revisions ended
    mark: tuple[Follow, int | None] | None = None  # with the id of the mark, or None if it removed it
    trial: tuple[bool | None, bool | None] | None = None  # whether it ran before and after; None for no trial
    parts: Sequence[str] = ()  # of a selection, its changes' ids. Naming a memory, it would be erased with it


class ChangeTable(Table):
    def add(self, change: ChangeRecord) -> None:
        self._execute("INSERT INTO changes VALUES (?, ?, ?)", change.id, change.memory_id, asdict(change))

    def to(self, memory_id: str) -> list[ChangeRecord]:
        return self._select("SELECT record FROM changes WHERE memory_id = ? ORDER BY rowid", memory_id)

    def with_id(self, change_id: str) -> list[ChangeRecord]:
        return self._select("SELECT record FROM changes WHERE id = ?", change_id)

    def made_by(self, request_key: str) -> list[ChangeRecord]:
        """The change of a request that is being sent again, if it was committed."""
        sql = "SELECT record FROM receipts JOIN changes ON id = json_extract(answer, '$[0]') WHERE key = ?"
        return self._select(sql, request_key)

    def _select(self, sql: str, value: str) -> list[ChangeRecord]:
        return [_change(json.loads(row[0])) for row in self._execute(sql, value)]


def _change(fields: dict[str, Any]) -> ChangeRecord:
    fields["files"] = [SharedFileEdit(*each) for each in fields["files"]]
    fields["enforcements"] = [EnforcementEdit(*each) for each in fields.get("enforcements", ())]
    return ChangeRecord(**fields)
