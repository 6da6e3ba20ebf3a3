"""Whether a change may be made. No agent overrides a person, and nobody overrides an unseen revision."""

from collections.abc import Collection, Iterator
from itertools import chain

from pmb_lsp.contract.sentences import listed
from pmb_lsp.domain.author import is_agent, is_person
from pmb_lsp.domain.errors import ChangedMeanwhileError, InvalidInputError, RefusedError
from pmb_lsp.domain.items import require_portable
from pmb_lsp.domain.memory import Draft, Memory, text_identity
from pmb_lsp.domain.rule import named_rule
from pmb_lsp.domain.text import printable
from pmb_lsp.domain.triggers import MAX_TRIGGERS
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.memories.relatives import active_subfacts, merged_through, survivor_of
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.engine.state.versions import needs_a_file
from pmb_lsp.engine.team.files import file_of
from pmb_lsp.exchange.shared_files import FOLDER
from pmb_lsp.recall.differences.comparer import difference
from pmb_lsp.store.duplicates import PairTable
from pmb_lsp.store.memories import MemoryTable
from pmb_lsp.store.shares import REMOVED


def is_a_persons(table: MemoryTable, memory: Memory) -> bool:
    """A person wrote it, changed it, or chose it to stand for another. Only a person changes a shared one."""
    if needs_a_file(memory):
        return True
    twins = map(table.get, PairTable(table.database).ever_merged_into(memory.id))
    merged = (table.last_in_effect(twin) for twin in twins if twin.details.get("merged_into") == memory.id)
    return any(is_person(each.revised_by) for each in chain(table.in_effect(memory), merged))


def may_only_annotate(engine: Engine, lesson: Memory, author: str) -> bool:
    """An agent's edit would override a person, or part a lesson from the rules file that it follows."""
    return is_agent(author) and (
        "rules_file" in lesson.details or is_a_persons(engine.tables[lesson.scope], lesson)
    )


def require_may_change(table: MemoryTable, memory: Memory, author: str, attempt: str) -> None:
    if is_agent(author) and is_a_persons(table, memory):
        raise RefusedError(
            f"a person wrote or corrected the memory {memory.id}, so an agent cannot {attempt}; "
            "if it looks wrong, tell the user or use the tool `propose`"
        )


def require_not_rejected(engine: Engine, draft: Draft, author: str) -> None:
    """A text stays rejected under any type, anchor or scope, and when it is plainly restated."""
    for memory in _rejecting(engine, draft.content) if is_agent(author) else ():
        require_may_change(engine.tables[memory.scope], memory, author, "bring back the text that it had")


def has_lost(memory: Memory, text: str) -> bool:
    """Whether a memory that once said this no longer does."""
    differs = (difference(each, text) is not None for each in {memory.content, memory.words})
    return memory.state == "forgotten" or all(differs)


def as_seen(
    request: Request, memory_id: str, revision: int | None, replacing: Collection[str] = ()
) -> Memory:
    """Refuses one that has changed since `revision`, unless only by something like a pin. Hold the lock.

    Its triggers count only if they are among those that the change is `replacing`.
    """
    memory = request.catalog.get(memory_id)
    if revision in (None, memory.revision):
        return memory
    seen = next((each for each in request.engine.history(memory) if each.revision == revision), None)
    then = _traits(seen, replacing) if seen else []
    news = [each for each in _traits(memory, replacing) if each not in then]
    if seen is None or seen.content != memory.content or news:
        raise _changed(memory, news)
    return memory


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
    if memory.parent_id or active_subfacts(request.engine, memory):
        raise InvalidInputError(f"{memory.id} is part of a tree of facts, which stays in one scope")
    known = request.engine.tables[moved.scope].ever_identical(memory.identity)
    if twin := next((m for m in known if m.state == "live" and m.identity == memory.identity), None):
        raise InvalidInputError(f"the {moved.scope} scope already has this, as {twin.id}")


def _rejecting(engine: Engine, text: str) -> Iterator[Memory]:
    # Of a deleted text there is only a digest, so its closing full stop is tried both ways.
    identities = {text_identity(each) for each in (text, text.rstrip(".!"), f"{text.rstrip('.!')}.")}
    known = [memory for each in identities for memory in engine.ever_identical(each)]
    for memory in known:
        is_on_a_branch = needs_a_file(memory) and REMOVED not in engine.checkouts.versions_held(memory.id)
        if memory.state == "archived" and is_on_a_branch:  # nobody has removed it
            continue
        if memory.state == "merged" and memory.identity in identities:
            yield from () if survivor_of(engine, memory) else merged_through(engine, memory)
        elif memory.state != "live" or memory.identity not in identities:
            yield memory
    for rejection in engine.rejections.sharing_words(text):
        now = engine.catalog.find(rejection.memory_id)
        if now and difference(text, rejection.text) is None and has_lost(now, rejection.text):
            yield now


def _traits(memory: Memory, triggers: Collection[str]) -> list[str]:
    rule = memory.details.get("rule")
    return [
        f"is {memory.state}",
        "is user-wide" if memory.scope == "user" else "belongs to this project",
        f"is on {memory.chosen_anchor}" if memory.chosen_anchor else "has no anchor",
        f"has {named_rule(rule)}" if rule else "has no rule",
        *(f"has {listed(key, memory.details.get(key, []))}" for key in MAX_TRIGGERS if key in triggers),
    ]


def _changed(memory: Memory, news: list[str]) -> ChangedMeanwhileError:
    now = ", ".join([*news, f"reads “{memory.content}”"])
    message = f"It has changed meanwhile ({memory.action} by {memory.revised_by}), and now {now}."
    return ChangedMeanwhileError(printable(message), memory.revision)
