"""The branches that work was recorded on, as they were last seen."""

import json
from dataclasses import asdict, dataclass

from pmb_lsp.store.database import Table


@dataclass(frozen=True, slots=True, kw_only=True)
class Branch:
    """One line of work. It keeps its id through a rename, and a name that is used again gets another."""

    id: str
    name: str
    tip: str
    commits: tuple[str, ...] = ()  # the tips of its own that it has had, oldest first
    merged: int = 0  # how many of those have reached the default branch
    is_gone: bool = False
    # Of this clone only, and empty after an import:
    checkout: str = ""  # where work was last recorded on it
    bookmark: str = ""  # how far its reflog has been read
    head_bookmark: str = ""  # and that checkout's, which outlives the branch
    seen_at: float = 0


class BranchTable(Table):
    def save(self, branch: Branch) -> None:
        record = asdict(branch) | {"commits": [*branch.commits]}
        self._execute("REPLACE INTO branches VALUES (?, ?, ?)", branch.id, branch.name, record)

    def get(self, branch_id: str) -> Branch | None:
        return next(iter(self._select("id = ?", branch_id)), None)

    def named(self, name: str) -> list[Branch]:
        """Those that were not gone."""
        return [each for each in self._select("name = ?", name) if not each.is_gone]

    def _select(self, condition: str, value: str) -> list[Branch]:
        records = map(json.loads, self._column(f"SELECT record FROM branches WHERE {condition}", value))
        return [Branch(**each | {"commits": tuple(each["commits"])}) for each in records]
