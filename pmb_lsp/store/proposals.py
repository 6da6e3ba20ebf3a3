"""Agents' proposals, which wait for a person. Each memory has at most one."""

from collections.abc import Sequence
from typing import NamedTuple

from pmb_lsp.domain.memory import Memory
from pmb_lsp.store.database import Table
from pmb_lsp.store.memories import in_effect

# These revisions say nothing about the text, so they do not answer a proposal.
_NEUTRAL = (
    "pin",
    "unpin",
    "share",
    "unshare",
    "move",
    "infer",
    "allow",
    "keep apart",
    "carry over",
    "follow branch",
)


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

    def is_waiting(self, memory: Memory, history: Sequence[Memory]) -> bool:
        """It lapses once the memory is confirmed or changed, and is back if that is undone.

        Checkouts can have different words for a shared lesson, and it is about one of them.
        """
        seen = [each for each in history if each.revision <= self.revision]
        if not seen or seen[-1].wording != memory.wording:
            return False
        then, now = (
            [
                each.revision
                for each in in_effect(revisions)
                if each.action not in _NEUTRAL and each.wording == memory.wording
            ]
            for revisions in (seen, history)
        )
        return then == now and history[-1].revision >= self.revision


class ProposalTable(Table):
    def save(self, proposal: Proposal) -> None:
        self._execute("INSERT OR REPLACE INTO proposals VALUES (?, ?, ?, ?, ?, ?)", *proposal)

    def of(self, memory_id: str) -> Proposal | None:
        rows = self._execute("SELECT * FROM proposals WHERE memory_id = ?", memory_id)
        return Proposal(*rows[0]) if rows else None

    def all(self) -> dict[str, Proposal]:
        return {row[0]: Proposal(*row) for row in self._execute("SELECT * FROM proposals")}
