"""An agent adds triggers, an anchor or a rule to a lesson. On a person's lesson it narrows nothing."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

from pmb_lsp.contract.views import Changed
from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.author import is_person
from pmb_lsp.domain.errors import InvalidInputError, RefusedError
from pmb_lsp.domain.items import MAX_NAME_LENGTH, require_portable
from pmb_lsp.domain.memory import ANNOTATE, Memory
from pmb_lsp.domain.rule import Rule, read_rule
from pmb_lsp.domain.text import require_text
from pmb_lsp.domain.triggers import (
    MAX_TRIGGERS,
    Triggers,
    absent_from,
    read_triggers,
    require_room,
    with_added,
)
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.memories.changes import make_change
from pmb_lsp.engine.memories.permissions import may_only_annotate
from pmb_lsp.engine.memories.steps import Step
from pmb_lsp.rules.validation import with_rule, with_rule_moved


def annotate(
    request: Request, memory_id: str, when: Any, commands: Any, anchor: str | None, rule: Any
) -> Changed:
    """The answer's `done` also says what was left out, and why."""
    engine, triggers = request.engine, read_triggers({"when": when, "commands": commands})
    if not (any(triggers.values()) or anchor or rule):
        raise InvalidInputError("nothing to add: give when, commands, anchor or rule")
    request = request.at_anchor(anchor)
    place = request.resolve_anchor(require_text(anchor, "the anchor", MAX_NAME_LENGTH)) if anchor else None
    new_rule = read_rule(rule) if rule else None
    remarks: list[str] = []

    def plan() -> list[Step]:
        lesson = request.catalog.get(memory_id)
        if not lesson.is_lesson or lesson.state != "live":
            raise InvalidInputError(f"{lesson.id} is a {lesson.state} {lesson.kind}, not a live lesson")
        if not may_only_annotate(engine, lesson, request.author):
            return [_edit(lesson, triggers, place, new_rule)]
        after, obstacle = annotated(request, lesson, triggers, place, new_rule)
        remarks[:] = [f"The anchor was not added, as {obstacle}."] if obstacle else []
        return [Step(lesson, ANNOTATE, {"details": after.details, "anchor": after.anchor})]

    changed = make_change(request, plan, action=ANNOTATE)
    return {**changed, "done": " ".join([changed["done"], *remarks])}


def annotated(
    request: Request, lesson: Memory, triggers: Triggers, place: Anchor | None, rule: Rule | None
) -> tuple[Memory, str | None]:
    """The lesson with these, and why it has not got the anchor, if so. Hold the lock."""
    after = with_annotations(request, lesson, triggers)
    obstacle = _obstacle_to_anchor(request.engine.history(lesson), place) if place else None
    if place and not obstacle and lesson.anchor is None:
        details = after.details | {"annotated": after.details.get("annotated", {}) | {"anchor": True}}
        after = replace(after, anchor=replace(place, inferred=True), details=details)
    return _with_proposed(after, rule, request.author) if rule else after, obstacle


def with_annotations(request: Request, lesson: Memory, triggers: Triggers) -> Memory:
    """It refuses to bring back a trigger that a person took away. Hold the lock."""
    for before, after in pairwise(request.engine.tables[lesson.scope].history(lesson.id)):
        for key in MAX_TRIGGERS if is_person(after.revised_by) else ():
            removed = absent_from(after.details.get(key, []), key, before.details.get(key, []))
            new = absent_from(lesson.details.get(key, []), key, triggers.get(key, []))
            if back := [each for each in new if not absent_from(removed, key, [each])]:
                name = f"{key}[{triggers[key].index(back[0])}]"
                raise RefusedError(f"{name} was refused: a person removed “{back[0]}” from {lesson.id}")
    require_room(lesson, triggers)
    return replace(lesson, details=with_added(lesson.details, triggers, as_annotation=True))


def _edit(lesson: Memory, triggers: Triggers, place: Anchor | None, rule: Rule | None) -> Step:
    require_room(lesson, triggers)
    require_portable(lesson.scope, place)
    after = replace(lesson, details=with_added(lesson.details, triggers), anchor=place or lesson.anchor)
    details = with_rule(after, rule) if rule else with_rule_moved(after) if place else after.details
    return Step(lesson, "edit", {"details": details, "anchor": after.anchor})


def _obstacle_to_anchor(history: list[Memory], place: Anchor) -> str | None:
    lesson = history[-1]
    if lesson.anchor:  # moved from there, it would no longer be given there
        return None if str(lesson.anchor) == str(place) else f"the lesson is on {lesson.anchor} already"
    if lesson.scope == "user":
        return "the lesson holds in all of the user's projects"
    was_detached = any(
        old.anchor and not new.anchor and is_person(new.revised_by) for old, new in pairwise(history)
    )
    return "a person took the lesson off its code" if was_detached else None


def _with_proposed(lesson: Memory, rule: Rule, author: str) -> Memory:
    checked = with_rule(lesson, rule)["rule"]
    if checked == lesson.details.get("rule"):
        return lesson
    return replace(lesson, details=lesson.details | {"proposed_rule": {"rule": checked, "author": author}})
