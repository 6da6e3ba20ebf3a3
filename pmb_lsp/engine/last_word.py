"""The person has the last word: an agent cannot undo what a person wrote or corrected."""

from pmb_lsp.domain.author import is_agent
from pmb_lsp.domain.errors import RefusedError
from pmb_lsp.domain.memory import Memory
from pmb_lsp.store.memories import MemoryTable


def require_may_change(table: MemoryTable, memory: Memory, author: str, attempt: str) -> None:
    if is_agent(author) and not all(is_agent(each.revised_by) for each in table.history(memory.id)):
        raise RefusedError(
            f"a person wrote or corrected the memory {memory.id}, so an agent cannot {attempt}; "
            "tell the user if it looks wrong"
        )
