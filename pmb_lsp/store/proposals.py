"""Agents' proposals, which wait for a person. Each memory has at most one."""

from typing import NamedTuple

from pmb_lsp.store.database import Database


class Proposal(NamedTuple):
    memory_id: str
    revision: int
    text: str | None  # None proposes to forget it
    why: str
    author: str
    at: float

    @property
    def stamp(self) -> str:
        """Tells it from one that takes its place. It is text, since clients round long numbers."""
        return repr(self.at)


class ProposalTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, proposal: Proposal) -> None:
        self._database.execute("INSERT OR REPLACE INTO proposals VALUES (?, ?, ?, ?, ?, ?)", *proposal)

    def all(self) -> dict[str, Proposal]:
        return {row[0]: Proposal(*row) for row in self._database.execute("SELECT * FROM proposals")}
