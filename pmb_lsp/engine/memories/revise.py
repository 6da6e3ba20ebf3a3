"""Changes a stored memory, and its shared file with it. Each change is a new revision, so nothing is lost."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, get_args

from pmb_lsp.code.rules import allowance_key, with_rule, with_rule_moved
from pmb_lsp.contract.naming import named
from pmb_lsp.contract.views import Changed, GoalView, MemoryView
from pmb_lsp.domain.author import is_person
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.items import MAX_NAME_LENGTH, require_choice, require_number, require_portable
from pmb_lsp.domain.memory import AUTOWRITE, GOAL_KINDS, GOAL_STATUSES, Memory, Scope, keyed_body
from pmb_lsp.domain.rule import read_rule
from pmb_lsp.domain.text import require_text
from pmb_lsp.engine.checkout.request import PATIENTLY, Request
from pmb_lsp.engine.memories.conflicts import require_as_seen, require_newest
from pmb_lsp.engine.memories.merges import carried_over, survivor_of, unmerged
from pmb_lsp.engine.memories.permissions import require_may_change
from pmb_lsp.engine.memories.relatives import active_subfacts
from pmb_lsp.engine.shapes import goal_view, memory_view
from pmb_lsp.engine.team.files import file_of, keeping_file_in_step
from pmb_lsp.engine.team.sharing import set_shared
from pmb_lsp.exchange.shared_files import FOLDER

_Changes = dict[str, Any]


def edit(
    request: Request,
    memory_id: str,
    text: str | None,
    anchor: str | None,
    rule: Any,
    why: str | None,
    revision: int | None = None,
) -> MemoryView:
    """An empty anchor detaches the memory from its code, and an empty rule removes its rule."""
    if text is None and anchor is None and rule is None:
        raise InvalidInputError("nothing to change: give a new text, anchor or rule")
    place = request.resolve_anchor(require_text(anchor, "the anchor", MAX_NAME_LENGTH)) if anchor else None

    def changes(memory: Memory) -> _Changes:
        require_portable(memory.scope, place)
        changed = {} if text is None else _reworded(memory, require_text(text, "the text"))
        if anchor is not None:
            changed["anchor"] = place
        if rule is not None:
            changed["details"] = with_rule(replace(memory, **changed), read_rule(rule) if rule else None)
        elif place:
            changed["details"] = with_rule_moved(replace(memory, **changed))
        return changed

    return memory_view(add_revision(request, memory_id, "edit", changes, why, revision=revision))


def require_unchanged(request: Request, memory_id: str, revision: int) -> None:
    with request.engine.locked():
        memory = request.engine.catalog.get(memory_id)
        require_as_seen(request.engine.tables[memory.scope], memory, revision)


def confirm(request: Request, memory_id: str, revision: int | None = None) -> MemoryView:
    """It is still true: of its code as that is now, or of the project if its code is gone."""
    with request.engine.locked():
        memory = request.engine.catalog.get(memory_id)
    [located] = request.locate([memory], patience=PATIENTLY)
    if located.state in ("ambiguous", "elsewhere"):
        raise InvalidInputError(f"{located.stale}. Give it a new anchor instead")
    changes: _Changes = {}
    if memory.is_placed and located.state == "gone":
        changes["anchor"] = None
    elif memory.is_placed and memory.state == "live" and (here := located.memory.anchor):
        # An inferred anchor stays one, or it would begin to narrow the lesson's rule.
        changes["anchor"] = replace(request.resolve_anchor(str(here)), inferred=here.inferred)
    return memory_view(
        add_revision(request, memory_id, "confirm", lambda _: changes, "still true", revision=revision)
    )


def allow(request: Request, memory_id: str, path: str, line: int) -> MemoryView:
    """Let one line break the lesson's rule."""
    source = request.text_at(path)
    if source is None or not 0 <= line < len(source.lines):
        raise InvalidInputError(f"{path} has no line {line + 1}")
    key = allowance_key(source, line)

    def changes(memory: Memory) -> _Changes:
        if "rule" not in memory.details:
            raise InvalidInputError(f"the memory {memory.id} has no rule")
        return {"details": memory.details | {"allowed": sorted({*memory.details.get("allowed", []), key})}}

    return memory_view(add_revision(request, memory_id, "allow", changes))


def forget(request: Request, memory_id: str, revision: int | None = None) -> Changed:
    return _with_subfacts(
        request, add_revision(request, memory_id, "forget", _forgotten, whole_tree=True, revision=revision)
    )


def forget_auto(request: Request) -> list[MemoryView]:
    """Take back the journal's own entries, but for those that a person has since pinned or changed."""
    table = request.engine.tables["project"]

    def write() -> list[str]:
        written = (
            m for m in request.engine.catalog.select(["activity"]) if m.details.get("source") == AUTOWRITE
        )
        untouched = [memory for memory in written if not (memory.pinned or is_person(memory.revised_by))]
        for memory in untouched:
            table.revise(memory, "forget", request.caller.author, "forget-auto", state="forgotten")
        return [memory.id for memory in untouched]

    with request.engine.locked():
        return [
            memory_view(request.engine.catalog.get(each))
            for each in request.engine.commit(request.caller.key, write)
        ]


def restore(request: Request, memory_id: str) -> Changed:
    return _bring_back(request, memory_id, "restore")


def pin(request: Request, memory_id: str, pinned: bool) -> MemoryView:
    return memory_view(
        add_revision(request, memory_id, "pin" if pinned else "unpin", lambda _: {"pinned": pinned})
    )


def undo(request: Request, memory_id: str, revision: int | None = None) -> Changed:
    """Go back one revision. A text that returns gets its evidence back."""
    with request.engine.locked():
        memory = request.engine.catalog.get(memory_id)
        revisions = request.engine.tables[memory.scope].history(memory.id)
    require_newest(memory, revision)
    if memory.action == "share":
        set_shared(request, memory_id, shared=False)
    if len(revisions) < 2:
        raise InvalidInputError(f"{memory.id} has not been changed; to take it back, forget it")
    before, why = revisions[-2], f"of the {memory.action}"
    if before.scope != memory.scope:
        return {**move(request, memory_id=memory.id, scope=before.scope), "also": None}
    if before.state == "live" != memory.state:
        return _bring_back(request, memory.id, "undo", why)
    if before.state not in (memory.state, "merged"):
        return _with_subfacts(
            request, add_revision(request, memory.id, "undo", _forgotten, why, whole_tree=True)
        )
    with request.engine.locked():
        survivor = survivor_of(request.engine, before) if before.state == "merged" != memory.state else None
    also = carry_over(request, before, survivor) if survivor else None

    def changes(_: Memory) -> _Changes:
        if before.state == "merged" and survivor_of(request.engine, before) is None:
            raise InvalidInputError(f"{memory.id} cannot be merged again: the other memory has changed")
        names = ("content", "wording", "details", "anchor", "pinned", "state")
        return {name: getattr(before, name) for name in names}

    return {**memory_view(add_revision(request, memory.id, "undo", changes, why)), "also": also}


def update_goal(
    request: Request, memory_id: str, status: str | None, progress: int | None, note: str | None
) -> GoalView:
    def changes(goal: Memory) -> _Changes:
        if goal.kind not in GOAL_KINDS or goal.state != "live":
            raise InvalidInputError(f"{goal.id} is a {goal.state} {goal.kind}, not a live goal")
        details = dict(goal.details)
        if status is not None:
            details["status"] = require_choice(status, "status", GOAL_STATUSES)
        if progress is not None or status == "done":
            details["progress"] = require_number(100 if progress is None else progress, "progress", 0, 100)
        return {"details": details}

    # Reporting progress overrides nobody's words.
    return goal_view(add_revision(request, memory_id, "update", changes, note, guarded=False))


def carry_over(request: Request, memory: Memory, survivor: Memory) -> str | None:
    """Ahead of a merge, give the survivor the other's pin and rule. Returns a sentence on that."""
    changes = carried_over(memory, survivor)
    if not changes:
        return None
    add_revision(
        request.unkeyed,
        survivor.id,
        "carry over",
        lambda _: changes,
        f"from {memory.id}",
        revision=survivor.revision,
    )
    news = ["is pinned"] if "pinned" in changes else []
    if "details" in changes:
        place = survivor.chosen_anchor or "the whole project"
        news.append(f"has the rule {memory.details['rule']['pattern']}, on {place}")
    return f"The one that stays now {' and '.join(news)}."


def add_revision(
    request: Request,
    memory_id: str,
    action: str,
    changes_to: Callable[[Memory], _Changes],
    reason: str | None = None,
    *,
    guarded: bool = True,
    whole_tree: bool = False,
    revision: int | None = None,
) -> Memory:
    reason = require_text(reason, "the reason") if reason and reason.strip() else None
    with keeping_file_in_step(request, memory_id, changes_to), request.engine.locked():
        known = request.engine.catalog.get(memory_id)
        table = request.engine.tables[known.scope]
        parts = (
            (fact for fact in active_subfacts(request, known) if _went_with(fact, known))
            if whole_tree
            else ()
        )

        def write() -> None:
            require_as_seen(table, table.get(known.id), revision)
            for each in [known, *parts]:
                memory = table.get(each.id)  # another engine may just have revised a user-wide one
                changes = changes_to(memory)
                if reason or any(getattr(memory, name) != value for name, value in changes.items()):
                    if guarded:
                        require_may_change(table, memory, request.caller.author, f"{action} it")
                    table.revise(memory, action, request.caller.author, reason, **changes)

        request.engine.commit(request.caller.key, write, known.scope)
        return request.engine.catalog.get(known.id)


def move(request: Request, memory_id: str, scope: str) -> MemoryView:
    """It is copied before it is removed, so a crash between the two loses nothing."""
    engine, author = request.engine, request.caller.author
    target: Scope = require_choice(scope, "scope", get_args(Scope))
    with engine.locked():
        memory = engine.catalog.get(memory_id)
        if memory.scope == target:
            return memory_view(memory)
        if target == "user" and (name := file_of(request, memory)):
            raise InvalidInputError(
                f"{memory.id} is shared with the team in {FOLDER}/{name}, so it stays in this project. "
                "Stop sharing it first, or add a lesson of your own for all your projects"
            )
        source, destination = engine.tables[memory.scope], engine.tables[target]
        require_may_change(source, memory, author, "change its scope")
        if memory.state == "merged":
            raise InvalidInputError(f"{memory.id} was merged into another memory; move that one")
        anchor = memory.chosen_anchor
        require_portable(target, anchor)
        if memory.parent_id or active_subfacts(request, memory):
            raise InvalidInputError(f"{memory.id} is part of a tree of facts, which stays in one scope")
        if twin := next((m for m in destination.ever_identical(memory.identity) if m.state == "live"), None):
            raise InvalidInputError(f"the {target} scope already has this, as {twin.id}")
        # Its number is above that of the empty memory that it leaves, so every engine prefers it.
        moved = replace(memory, scope=target, anchor=anchor, revision=memory.revision + 2, action="move")
        moved = replace(moved, reason=None, revised_by=author, revised_at=time.time())
        engine.commit(None, lambda: destination.adopt([*source.history(memory.id), moved]), target)
        engine.commit(None, lambda: source.erase(memory, "moved", author), memory.scope)
        return memory_view(moved)


def _bring_back(request: Request, memory_id: str, action: str, why: str | None = None) -> Changed:
    with request.engine.locked():
        survivor = request.engine.catalog.find(
            request.engine.catalog.get(memory_id).details.get("merged_into", "")
        )
        past = request.engine.tables[survivor.scope].history(survivor.id) if survivor else []
    restored = add_revision(request, memory_id, action, partial(_restored, request), why, whole_tree=True)
    # A survivor that has been changed since keeps what it was given.
    if survivor and (survivor.action, survivor.reason) == ("carry over", f"from {restored.id}"):
        as_before = {"pinned": past[-2].pinned, "details": past[-2].details}
        add_revision(
            request.unkeyed,
            survivor.id,
            "undo",
            lambda _: as_before,
            "of the merge",
            revision=survivor.revision,
        )
    return _with_subfacts(request, restored)


def _with_subfacts(request: Request, memory: Memory) -> Changed:
    """Names those that its newest revision took along."""
    with request.engine.locked():
        along = [
            memory_view(each)
            for each in active_subfacts(request, memory)
            if (each.state, each.action) == (memory.state, memory.action)
            and each.revised_at >= memory.revised_at
        ]
    verb = "came back" if memory.state == "live" else "went"
    return {**memory_view(memory), "also": f"With it {verb} {named(along)}." if along else None}


def _restored(request: Request, memory: Memory) -> _Changes:
    if memory.state == "superseded":
        raise InvalidInputError(f"{memory.id} was replaced by a newer value; edit the live one instead")
    values = request.engine.tables[memory.scope].ever_identical(memory.identity)
    rivals = [each for each in values if each.id != memory.id and each.project == memory.project]
    replaced = memory.kind == "keyed_fact" and any(each.state == "live" for each in rivals)
    return {"state": "superseded" if replaced else "live", "details": unmerged(memory)}


def _went_with(subfact: Memory, main: Memory) -> bool:
    """One that was forgotten before its tree was judged on its own, and does not come back with it."""
    return subfact.state == main.state and (main.state == "live" or subfact.revised_at >= main.revised_at)


def _forgotten(_: Memory) -> _Changes:
    return {"state": "forgotten"}


def _reworded(memory: Memory, text: str) -> _Changes:
    if memory.kind != "keyed_fact":
        return {"content": text}
    # The key stays. The new text may be the value alone, or the whole line as it was shown.
    subject, attribute, old = (memory.details[name] for name in ("subject", "attribute", "value"))
    value = require_text(text.removeprefix(memory.content.removesuffix(old)), "the value")
    content, details = keyed_body(subject, attribute, value)
    return {"content": content, "details": memory.details | details}
