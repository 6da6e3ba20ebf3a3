"""A change names the revision that a person saw, and is refused if it would override a newer one."""

from pmb_lsp.domain.errors import ChangedMeanwhileError
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.text import printable
from pmb_lsp.store.memories import MemoryTable


def require_as_seen(table: MemoryTable, memory: Memory, revision: int | None) -> None:
    """Call it in the change's transaction. A revision such as a pin, which nothing overrides, passes."""
    if revision in (None, memory.revision):
        return
    seen = next((each for each in table.history(memory.id) if each.revision == revision), None)
    if seen is None or seen.content != memory.content or _traits(seen) != _traits(memory):
        news = [each for each in _traits(memory) if seen is None or each not in _traits(seen)]
        raise _changed(memory, news)


def require_newest(memory: Memory, revision: int | None) -> None:
    """For an undo, which would take back any newer revision in place of the one that was meant."""
    if revision not in (None, memory.revision):
        raise _changed(memory, [])


def _traits(memory: Memory) -> list[str]:
    rule = memory.details.get("rule")
    return [
        f"is {memory.state}",
        "is user-wide" if memory.scope == "user" else "belongs to this project",
        f"is on {memory.chosen_anchor}" if memory.chosen_anchor else "has no anchor",
        f"has the rule {rule['pattern']}" if rule else "has no rule",
    ]


def _changed(memory: Memory, news: list[str]) -> ChangedMeanwhileError:
    now = ", ".join([*news, f"reads “{memory.content}”"])
    message = f"It has changed meanwhile ({memory.action} by {memory.revised_by}), and now {now}."
    return ChangedMeanwhileError(printable(message), memory.revision)
