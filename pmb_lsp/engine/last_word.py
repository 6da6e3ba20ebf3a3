"""The person has the last word: an agent cannot undo what a person wrote or corrected."""

from collections.abc import Iterable

from pmb_lsp.domain.author import is_agent, is_person
from pmb_lsp.domain.errors import RefusedError
from pmb_lsp.domain.memory import Draft, Memory
from pmb_lsp.store.memories import MemoryTable


def require_may_change(table: MemoryTable, memory: Memory, author: str, attempt: str) -> None:
    if is_agent(author) and any(is_person(each.revised_by) for each in table.history(memory.id)):
        raise RefusedError(
            f"a person wrote or corrected the memory {memory.id}, so an agent cannot {attempt}; "
            "if it looks wrong, tell the user or use the tool `propose`"
        )


def require_not_rejected(tables: Iterable[MemoryTable], draft: Draft, author: str) -> None:
    """A text stays rejected under any type, anchor or scope."""
    identity = draft.identity
    for table in tables:
        for memory in table.ever_identical(identity):
            if memory.state != "live" or memory.identity != identity:
                require_may_change(table, memory, author, "bring back the text that it had")
