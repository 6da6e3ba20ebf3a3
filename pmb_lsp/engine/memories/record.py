"""Records new memories, unless they repeat a stored one."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, TypedDict

from pmb_lsp.contract.views import BatchResult, Changed, ItemError, KeyedFactResult
from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.author import ENGINE, is_person
from pmb_lsp.domain.errors import InvalidInputError, PmbError, RefusedError, UnavailableError
from pmb_lsp.domain.items import MAX_BATCH_ITEMS, Item, read_item
from pmb_lsp.domain.memory import (
    ANNOTATE,
    EVENT_KINDS,
    GOAL_KINDS,
    Draft,
    Memory,
    Scope,
    fact_key,
    plain,
    text_identity,
    with_status,
)
from pmb_lsp.domain.text import require_text
from pmb_lsp.domain.times import DAY
from pmb_lsp.domain.triggers import read_triggers, require_room, triggers_of, with_added
from pmb_lsp.engine.branches.work import is_work, origin_of_work, with_origin
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.memories.annotate import annotated, with_annotations
from pmb_lsp.engine.memories.changes import make_change
from pmb_lsp.engine.memories.enforcement import NO_RULE_TO_ENFORCE, enforce_new, require_person_to_enforce
from pmb_lsp.engine.memories.permissions import may_only_annotate, require_may_change, require_not_rejected
from pmb_lsp.engine.memories.relatives import survivor_of
from pmb_lsp.engine.memories.rule_examples import RuleExamples
from pmb_lsp.engine.memories.steps import Step
from pmb_lsp.engine.memories.summaries import new_lesson_view, with_example
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.rules.validation import with_rule
from pmb_lsp.store.memories import MemoryTable

_ROWS_PER_COMMIT = 250  # few enough that a hook never waits long for the lock
_ROW_LENGTH = 1_000  # a longer text counts as several rows
_RULES_WITH_EXAMPLES = 20  # of one batch
_ON_A_LINE = re.compile(r".+:\d+")


class _Stored(TypedDict, total=False):
    id: str
    superseded: list[str]
    error: str


def read_batch(request: Request, items: list[Any]) -> list[Item | PmbError]:
    """An item that cannot be read does not spoil the others."""
    if len(items) > MAX_BATCH_ITEMS:
        raise InvalidInputError(f"the batch has {len(items):,} items, and the limit is {MAX_BATCH_ITEMS:,}")
    batch: list[Item | PmbError] = []
    for raw in items:
        request.engine.priority.give_way()
        try:
            batch.append(_read(request, raw))
        except PmbError as error:
            batch.append(error)
    work = {n: item for n, item in enumerate(batch) if isinstance(item, Item) and is_work(item.draft)}
    origin = origin_of_work(request) if work else {}
    for n, item in work.items():
        batch[n] = replace(item, draft=with_origin(item.draft, origin))
    return batch


def store_batch(request: Request, items: list[Item | PmbError]) -> BatchResult:
    valid = {index: item for index, item in enumerate(items) if isinstance(item, Item)}
    results = {index: _Stored(error=str(item)) for index, item in enumerate(items) if index not in valid}
    for number, (scope, part) in enumerate(_parts(valid)):
        request.engine.priority.give_way()
        key = request.key and f"{request.key}/{min(part)}-{max(part)}"
        try:
            results.update(request.engine.commit(key, partial(_store_all, request, part), scope))
        except UnavailableError as error:
            if number == 0:
                raise
            # The disk has filled, say. The answer must tell which items were stored before that.
            results |= {index: _Stored(error=str(error)) for index in valid if index not in results}
            break
    ordered = [results[index] for index in range(len(items))]
    errors = [ItemError(index=i, error=each["error"]) for i, each in enumerate(ordered) if "error" in each]
    ids = [each.get("id") for each in ordered]
    result = BatchResult(ok=not errors, n=len(items) - len(errors), ids=ids, errors=errors)
    ruled = [name for index, item in valid.items() if "rule" in item.draft.details and (name := ids[index])]
    return result | {"rules": _examples(request, ruled[:_RULES_WITH_EXAMPLES])} if ruled else result


def _examples(request: Request, ids: list[str]) -> dict[str, str]:
    with request.engine.locked():
        lessons = [each for each in map(request.catalog.find, ids) if each and "rule" in each.details]
    examples = RuleExamples(request)
    return {each.id: examples.describe(each, each.details["rule"]) for each in lessons}


def remember(
    request: Request,
    text: str,
    anchor: str | None,
    scope: str,
    rule: Any,
    source: str | None = None,
    triggers: dict[str, Any] | None = None,
    enforce: bool | None = None,
) -> Changed:
    """`source` is the text of the file that the anchor's line was counted in."""
    require_person_to_enforce(request, enforce)
    if enforce and not rule:
        raise InvalidInputError(NO_RULE_TO_ENFORCE)
    if source is not None and not _ON_A_LINE.fullmatch(anchor or ""):
        raise InvalidInputError("source is only for an anchor on a line")
    content = require_text(text, "the text")
    lesson = {"type": "lesson", "content": content, "anchor": anchor, "scope": scope, "rule": rule}
    engine, item = request.engine, _read(request, {**read_triggers(triggers or {}), **lesson}, source)
    draft = item.draft

    def store() -> _Stored:
        stored = _store(request, item)
        if enforce:
            enforce_new(request, engine.tables[draft.scope].get(stored["id"]))
        return stored

    with engine.locked():
        if (twin := find_duplicate(request, draft, request.author)) is None:
            new = request.catalog.get(engine.commit(request.key, store, draft.scope)["id"])
    if twin is None:
        view = new_lesson_view(new, content, is_enforced=bool(enforce))
        return with_example(request, view, new, new.details.get("rule"))

    def plan() -> list[Step]:
        return [_repeat(request, request.catalog.get(twin.id), draft)._replace(enforce=enforce)]

    return make_change(request, plan, given=content)


def record_keyed_fact(
    request: Request, subject: str, attribute: str, value: str | float, importance: float | None
) -> KeyedFactResult:
    key = {"subject": subject, "attribute": attribute}
    item = _read(request, {"type": "keyed_fact", **key, "value": value, "importance": importance})
    stored = request.engine.commit(request.key, partial(_store, request, item), item.draft.scope)
    return {"new_ulid": stored["id"], "superseded_ulids": stored["superseded"], "key": fact_key(**key)}


def find_duplicate(request: Request, draft: Draft, author: str = ENGINE) -> Memory | None:
    """The live memory that has this text, or that a memory with this text was merged into."""
    engine = request.engine
    newest = engine.tables[draft.scope].ever_identical(draft.identity)
    known = (engine.checkouts.as_in(request.checkout.root, each) for each in newest)
    same = [
        memory
        for memory in known
        if memory.state in ("live", "merged")
        and _traits(memory) == _traits(draft)
        and memory.branch_id in (None, draft.branch_id)
        and _is_on(engine, memory, draft.anchor)
        and not _is_reopened(memory.as_on([draft.branch_id]), draft)
    ]
    for memory in sorted(same, key=lambda each: each.state != "live"):
        if memory.state == "live":
            return memory
        survivor = survivor_of(engine, memory)
        if not survivor or survivor.scope != draft.scope:
            continue
        # A person's words are not exchanged for others, unless a person chose that.
        if not is_person(author) or is_person(engine.last_in_effect(memory).revised_by):
            return engine.tables[survivor.scope].get(survivor.id)  # this batch may have revised it
    return None


def _read(request: Request, raw: object, source: str | None = None) -> Item:
    engine = request.engine
    there = request.at_anchor(raw.get("anchor") if isinstance(raw, dict) else None)
    item = read_item(raw, partial(there.resolve_anchor, seen=source), request.conversation)
    rule = item.draft.details.get("rule")
    details = with_rule(item.draft, rule) if rule else item.draft.details
    if conversation := request.conversation:
        records = engine.records
        with engine.locked():
            if records.conversations.has(conversation, "read_web"):
                details = details | {"after_web": True}
            turn = records.turns.open_in(conversation)
            if turn and (work := engine.workbench.turns.get((turn.id, request.checkout.root))):
                work.recorded = True
    return replace(item, draft=replace(item.draft, details=details))


def _parts(items: dict[int, Item]) -> Iterator[tuple[Scope, dict[int, Item]]]:
    """One for each commit. A request that is sent again is divided in the same way."""
    for scope in sorted({item.draft.scope for item in items.values()}):
        part: dict[int, Item] = {}
        rows = 0
        for index, item in (each for each in items.items() if each[1].draft.scope == scope):
            weight = sum(1 + len(text) // _ROW_LENGTH for text in (item.draft.content, *item.subfacts))
            if part and rows + weight > _ROWS_PER_COMMIT:
                yield scope, part
                part, rows = {}, 0
            part[index], rows = item, rows + weight
        yield scope, part


def _store_all(request: Request, batch: dict[int, Item]) -> list[tuple[int, _Stored]]:
    results: list[tuple[int, _Stored]] = []
    for index, item in batch.items():
        try:
            results.append((index, _store(request, item)))
        except (RefusedError, InvalidInputError) as error:
            results.append((index, {"error": str(error)}))
    return results


def _store(request: Request, item: Item) -> _Stored:
    engine = request.engine
    draft, table = item.draft, engine.tables[item.draft.scope]
    if item.twin_id:
        return _store_as_annotation(request, item.twin_id, draft)
    if draft.kind == "keyed_fact":
        return _store_value(table, draft, request.author, item.is_dated)
    author, memory = request.author, find_duplicate(request, draft, request.author)
    parent_id = memory.id if memory else None
    subfacts = [replace(draft, content=text, parent_id=parent_id) for text in dict.fromkeys(item.subfacts)]
    subfacts = [each for each in subfacts if not (memory and find_duplicate(request, each, author))]
    # Any refusal comes before the first write, so that an item is stored whole or not at all.
    for each in subfacts if memory else [draft, *subfacts]:
        require_not_rejected(engine, each, author)
    if memory and (step := _repeat(request, memory, draft)).is_news:
        table.revise(engine.checkouts.made_newest(memory), step.action, author, step.reason, **step.fields)
    memory = memory or table.add(draft, author)
    for each in subfacts:
        table.add(replace(each, parent_id=memory.id), author)
    return {"id": memory.id}


def _store_as_annotation(request: Request, lesson_id: str, draft: Draft) -> _Stored:
    """The lesson keeps its words, and gets the triggers. A rule becomes a proposal."""
    lesson = request.catalog.get(lesson_id)
    table, rule = request.engine.tables[lesson.scope], draft.details.get("rule")
    after, _ = annotated(request, lesson, triggers_of(draft), draft.anchor, rule)
    if after != lesson:
        newest = request.engine.checkouts.made_newest(lesson)
        table.revise(newest, ANNOTATE, request.author, details=after.details, anchor=after.anchor)
    return {"id": lesson.id}


def _repeat(request: Request, memory: Memory, repeat: Draft) -> Step:
    """A duplicate may still bring news: a pin, a rule, triggers, a goal's status, or a person's backing."""
    author, details, table = request.author, memory.details, request.engine.tables[memory.scope]
    if "rule" in repeat.details:
        details = with_rule(memory, repeat.details["rule"])
    if details != memory.details:
        require_may_change(table, memory, author, "change its rule")
    triggers = triggers_of(repeat)
    if may_only_annotate(request.engine, memory, author):
        if (after := with_annotations(request, memory, triggers)) != memory and details == memory.details:
            return Step(memory, ANNOTATE, {"details": after.details})
    else:
        require_room(memory, triggers)
        details = with_added(details, triggers)
    here = memory.as_on([repeat.branch_id]).details
    if repeat.details.get("status") not in (None, "pending", here.get("status")):
        status, progress = repeat.details["status"], max(here["progress"], repeat.details["progress"])
        details = with_status(replace(memory, details=details), status, progress, repeat.branch)
    is_backed = is_person(table.last_in_effect(memory).revised_by)
    pinned = memory.pinned or (repeat.pinned and (is_person(author) or not is_backed))
    reason = "said again" if is_person(author) and not is_backed else None
    return Step(memory, "repeat", {"details": details, "pinned": pinned}, reason)


def _store_value(table: MemoryTable, draft: Draft, author: str, is_dated: bool) -> _Stored:
    """One value is live. One dated before it goes into the key's past; a clock set back dates none."""
    known = [each for each in table.ever_identical(draft.identity) if each.project == draft.project]
    value = draft.details["value"]
    for erased in table.ever_identical(text_identity(draft.content)):
        if erased.state == "deleted":
            require_may_change(table, erased, author, "bring back the value that it had")
    live = next((memory for memory in known if memory.state == "live"), None)
    for memory in known:
        if memory.details["value"] == value and (memory is live or memory.occurred_at == draft.occurred_at):
            return {"id": memory.id, "superseded": []}
        if memory.details["value"] == value and memory.state == "forgotten":
            require_may_change(table, memory, author, "bring back the value that it had")
    if live and is_dated and draft.occurred_at < live.occurred_at:
        past = table.add(draft, author)
        table.revise(past, "supersede", author, state="superseded")
        return {"id": past.id, "superseded": []}
    if live:
        require_may_change(table, live, author, "replace its value")
        table.revise(live, "supersede", author, state="superseded")
    return {"id": table.add(draft, author).id, "superseded": [live.id] if live else []}


def _traits(draft: Draft) -> tuple[object, ...]:
    # The same event on another day happened again.
    day = draft.occurred_at // DAY if draft.kind in EVENT_KINDS else None
    chain, checkout = draft.details.get("chain_name"), draft.details.get("checkout")
    return draft.kind, plain(draft.content), draft.parent_id, draft.project, chain, day, checkout


def _is_on(engine: Engine, memory: Memory, anchor: Anchor | None) -> bool:
    if anchor is None or memory.anchor is None:
        return anchor is None and (memory.anchor is None or memory.anchor.inferred)
    if memory.is_placed and anchor.kind == memory.anchor.kind != "line":
        last = engine.trails.of(memory)[-1]
        if last.path == anchor.path and anchor.symbol in (None, last.name):
            return True
    return str(anchor) == str(memory.anchor)


def _is_reopened(memory: Memory, draft: Draft) -> bool:
    is_closed = draft.kind in GOAL_KINDS and not memory.is_open_goal
    return is_closed and draft.details["status"] != memory.details["status"]
