"""Refuses a change that would override a revision that the person has not seen, or break a rule of scope."""

from pmb_lsp.domain.errors import ChangedMeanwhileError, InvalidInputError
from pmb_lsp.domain.items import require_portable
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.text import printable
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.memories.relatives import active_subfacts
from pmb_lsp.engine.team.files import file_of
from pmb_lsp.exchange.shared_files import FOLDER
from pmb_lsp.store.memories import MemoryTable


def require_as_seen(table: MemoryTable, memory: Memory, revision: int | None) -> None:
    """Call with the lock. A revision such as a pin, which nothing overrides, passes."""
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


def require_movable(request: Request, memory: Memory, moved: Memory) -> None:
    """Call with the lock."""
    require_portable(moved.scope, moved.anchor)
    if memory.scope == moved.scope:
        return
    if moved.scope == "user" and (name := file_of(request, memory)):
        raise InvalidInputError(
            f"{memory.id} is shared with the team in {FOLDER}/{name}, so it stays in this project. "
            "Stop sharing it first, or add a lesson of your own for all your projects"
        )
    if memory.state == "merged":
        raise InvalidInputError(f"{memory.id} was merged into another memory; move that one")
    if memory.parent_id or active_subfacts(request, memory):
        raise InvalidInputError(f"{memory.id} is part of a tree of facts, which stays in one scope")
    known = request.engine.tables[moved.scope].ever_identical(memory.identity)
    if twin := next((m for m in known if m.state == "live" and m.identity == memory.identity), None):
        raise InvalidInputError(f"the {moved.scope} scope already has this, as {twin.id}")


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
