"""The person has the last word: an agent cannot undo what a person wrote or revised."""

from collections.abc import Iterator
from itertools import chain

from pmb_lsp.domain.author import is_agent, is_person
from pmb_lsp.domain.errors import RefusedError
from pmb_lsp.domain.memory import Draft, Memory, text_identity
from pmb_lsp.engine.memories.merges import merged_through, survivor_of
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.recall.differences.comparer import difference
from pmb_lsp.store.duplicates import PairTable
from pmb_lsp.store.memories import MemoryTable


def is_a_persons(table: MemoryTable, memory: Memory) -> bool:
    """A person wrote it, changed it, or chose it to stand for another."""
    twins = map(table.get, PairTable(table.database).ever_merged_into(memory.id))
    merged = (table.last_in_effect(twin) for twin in twins if twin.details.get("merged_into") == memory.id)
    return any(is_person(each.revised_by) for each in chain(table.in_effect(memory), merged))


def require_may_change(table: MemoryTable, memory: Memory, author: str, attempt: str) -> None:
    if is_agent(author) and is_a_persons(table, memory):
        raise RefusedError(
            f"a person wrote or corrected the memory {memory.id}, so an agent cannot {attempt}; "
            "if it looks wrong, tell the user or use the tool `propose`"
        )


def require_not_rejected(engine: Engine, draft: Draft, author: str) -> None:
    """A text stays rejected under any type, anchor or scope, and when it is plainly restated."""
    for memory in _that_rejected(engine, draft.content) if is_agent(author) else ():
        require_may_change(engine.tables[memory.scope], memory, author, "bring back the text that it had")


def has_lost(memory: Memory, text: str) -> bool:
    """Whether a memory that once said this no longer does."""
    differs = (difference(each, text) is not None for each in {memory.content, memory.words})
    return memory.state == "forgotten" or all(differs)


def _that_rejected(engine: Engine, text: str) -> Iterator[Memory]:
    # Of a deleted text there is only a digest, so its closing full stop is tried both ways.
    identities = {text_identity(each) for each in (text, text.rstrip(".!"), f"{text.rstrip('.!')}.")}
    known = [memory for each in identities for memory in engine.ever_identical(each)]
    for memory in known:
        if memory.state == "merged" and memory.identity in identities:
            yield from () if survivor_of(engine, memory) else merged_through(engine, memory)
        elif memory.state != "live" or memory.identity not in identities:
            yield memory
    for rejection in engine.rejections.sharing_words(text):
        now = engine.catalog.find(rejection.memory_id)
        if now and difference(text, rejection.text) is None and has_lost(now, rejection.text):
            yield now
