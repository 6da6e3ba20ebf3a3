"""Changes a stored memory, and its shared file with it. Each change is a new revision, so nothing is lost."""

from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from typing import Any, get_args

from pmb_lsp.code.syntax.languages import language_of
from pmb_lsp.contract.views import Changed, GoalView, MemoryView, SharingChanged
from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.author import is_agent, is_person, is_teammate
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.items import MAX_NAME_LENGTH, require_choice, require_number, require_portable
from pmb_lsp.domain.memory import (
    AUTOWRITE,
    GOAL_KINDS,
    GOAL_STATUSES,
    Details,
    Memory,
    Scope,
    keyed_body,
    with_status,
    without_branch,
)
from pmb_lsp.domain.rule import ABOUT_LINES, form_of, read_rule
from pmb_lsp.domain.text import require_text
from pmb_lsp.domain.triggers import read_triggers, triggers_of, with_triggers
from pmb_lsp.engine.branches.work import is_abandoned, origin_of_work
from pmb_lsp.engine.checkout.request import PATIENTLY, Request
from pmb_lsp.engine.memories.changes import make_change
from pmb_lsp.engine.memories.enforcement import require_enforceable, require_person_to_enforce
from pmb_lsp.engine.memories.permissions import as_seen, require_movable
from pmb_lsp.engine.memories.relatives import active_subfacts, carry_over_from, revived_state, unmerged
from pmb_lsp.engine.memories.steps import Step
from pmb_lsp.engine.memories.suggested_rules import waiting_suggestion
from pmb_lsp.engine.memories.undo import reverted
from pmb_lsp.engine.shapes import goal_view, memory_view
from pmb_lsp.engine.state.counted_rules import DECLINED
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.engine.team.files import FileDraft, file_of, new_name, text_of
from pmb_lsp.engine.team.unseen import as_seen_now, unseen_changes
from pmb_lsp.exchange.shared_files import FOLDER
from pmb_lsp.rules.lines import allowance_key
from pmb_lsp.rules.validation import with_existing_rule, with_rule, with_rule_moved
from pmb_lsp.store.memories import UNDO_OF

_Fields = dict[str, Any]

_FORGOTTEN_PER_COMMIT = 250


def edit(
    request: Request,
    memory_id: str,
    text: str | None,
    anchor: str | None,
    rule: Any,
    why: str | None,
    revision: int | None = None,
    triggers: dict[str, Any] | None = None,
    enforce: bool | None = None,
) -> Changed:
    """An empty anchor detaches the memory from its code, and an empty rule or trigger is removed."""
    given = read_triggers(triggers or {})
    require_person_to_enforce(request, enforce)
    if text is None and anchor is None and rule is None and not given:
        if enforce is not None:
            return _set_enforcement(request, memory_id, enforce, revision)
        raise InvalidInputError("nothing to change: give a new text, anchor, rule or trigger")
    place = request.resolve_anchor(require_text(anchor, "the anchor", MAX_NAME_LENGTH)) if anchor else None

    def changes(memory: Memory) -> _Fields:
        require_portable(memory.scope, place)
        changed = {} if text is None else reworded(memory, require_text(text, "the text"))
        if anchor is not None:
            changed["anchor"] = place
        if rule is not None:
            changed["details"] = _with_written_rule(replace(memory, **changed), rule, place)
        elif place:
            changed["details"] = with_rule_moved(replace(memory, **changed))
        if given:
            changed["details"] = with_triggers(replace(memory, **changed), given)
        return changed

    def plan() -> list[Step]:
        memory = as_seen(request, memory_id, revision, replacing=given)
        step = Step(memory, "edit", changes(memory), reason_from(why), enforce=enforce)
        if enforce:
            require_enforceable(step.after)
        return [step]

    return make_change(request, plan, given=text)


def _set_enforcement(request: Request, memory_id: str, on: bool, revision: int | None = None) -> Changed:
    """It is a revision, so the lesson's history shows it, and from then on no agent can change the lesson."""

    def plan() -> list[Step]:
        lesson = as_seen(request, memory_id, revision)
        if on:
            require_enforceable(lesson)
        return [Step(lesson, "enforce" if on else "stop enforcing", {}, enforce=on)]

    return make_change(request, plan)


def confirm(request: Request, memory_id: str, revision: int | None = None) -> Changed:
    """It is still true: of its code as that is now, or of the project if its code or its branch is gone."""
    memory = request.memory(memory_id)
    if not is_agent(request.author) and unseen_changes(request, [memory.id]):
        return _confirm_file(request, memory_id, revision)
    has_lost_its_branch = is_abandoned(request, memory)
    [located] = request.locate([memory], patience=PATIENTLY)
    is_lost = located.state in ("ambiguous", "elsewhere", "waiting")
    if is_lost and not has_lost_its_branch:
        raise InvalidInputError(f"{located.stale}. Give it a new anchor instead")
    changes: _Fields = {}
    if memory.is_placed and (is_lost or located.state == "gone"):
        changes["anchor"] = None
    elif memory.is_placed and memory.state == "live" and (here := located.memory.anchor):
        # An inferred anchor stays one, or it would begin to narrow the lesson's rule.
        changes["anchor"] = replace(request.resolve_anchor(str(here)), inferred=here.inferred)

    def confirmed(now: Memory) -> _Fields:
        details = without_branch(now.details) if has_lost_its_branch else now.details
        return changes | {"details": without_proposed_rule(details)}

    answers_another_question = located.stale or has_lost_its_branch
    is_declined = not answers_another_question and waiting_suggestion(request.engine, memory)
    reason = DECLINED if is_declined else "still true"
    return _revise(request, memory_id, "confirm", confirmed, reason, revision)


def allow(request: Request, memory_id: str, path: str, line: int) -> Changed:
    """Let one line break the lesson's rule."""
    source = request.text_at(path)
    if source is None or not 0 <= line < len(source.lines):
        raise InvalidInputError(f"{path} has no line {line + 1}")
    key = allowance_key(source, line)

    def changes(memory: Memory) -> _Fields:
        if "rule" not in memory.details or form_of(memory.details["rule"]) not in ABOUT_LINES:
            raise InvalidInputError(f"the memory {memory.id} has no rule about lines")
        return {"details": memory.details | {"allowed": sorted({*memory.details.get("allowed", []), key})}}

    return _revise(request, memory_id, "allow", changes)


def forget(request: Request, memory_id: str, revision: int | None = None) -> Changed:
    engine = request.engine
    return make_change(request, lambda: steps_to_forget(engine, as_seen(request, memory_id, revision)))


def forget_auto(request: Request) -> list[MemoryView]:
    """Take back the journal's own entries, but for those that a person has since pinned or changed."""
    engine = request.engine
    table = engine.tables["project"]

    written = (m for m in request.memories(["activity"]) if m.details.get("source") == AUTOWRITE)

    def write() -> list[str]:
        current = (m for m in written if request.catalog.find(m.id) is m)
        untouched = (m for m in current if not (m.pinned or is_person(table.last_in_effect(m).revised_by)))
        some = [*islice(untouched, _FORGOTTEN_PER_COMMIT)]
        for memory in some:
            table.revise(memory, "forget", request.author, "forget-auto", state="forgotten")
        return [memory.id for memory in some]

    forgotten: list[MemoryView] = []
    while True:
        with engine.locked():
            ids = engine.commit(request.key and f"{request.key}/{len(forgotten)}", write)
            forgotten += [memory_view(request.catalog.get(each)) for each in ids]
        if len(ids) < _FORGOTTEN_PER_COMMIT:
            return forgotten
        engine.priority.give_way()


def restore(request: Request, memory_id: str) -> Changed:
    return make_change(request, lambda: steps_to_restore(request, request.catalog.get(memory_id)))


def pin(request: Request, memory_id: str, pinned: bool, revision: int | None = None) -> Changed:
    action = "pin" if pinned else "unpin"
    return _revise(request, memory_id, action, lambda _: {"pinned": pinned}, revision=revision)


def move(request: Request, memory_id: str, scope: str, revision: int | None = None) -> Changed:
    target: Scope = require_choice(scope, "scope", get_args(Scope))

    def changes(memory: Memory) -> _Fields:
        # An inferred anchor names code of this repository only.
        fields: _Fields = {} if memory.scope == target else {"scope": target, "anchor": memory.chosen_anchor}
        if "on_branch" in memory.details:
            fields["details"] = without_branch(memory.details)
        require_movable(request, memory, replace(memory, **fields))
        return fields

    return _revise(request, memory_id, "move", changes, revision=revision)


def share(request: Request, memory_id: str, shared: bool, revision: int | None = None) -> SharingChanged:
    """It is a revision, since it gives the lesson a person's backing, which no agent can override."""
    request.require_person("share a lesson, or stop sharing it")
    name = ""

    def plan() -> list[Step]:
        nonlocal name
        memory = as_seen(request, memory_id, revision)
        name = file_of(request, memory) or new_name(request, memory)
        if not shared:
            text, is_theirs = text_of(request, name), is_teammate(memory.author)
            fields = {"state": "archived"} if is_theirs and text and memory.state == "live" else {}
            return [Step(memory, "unshare", fields, file=FileDraft(name, None))]
        return [step_to_share(request, memory)]

    return {**make_change(request, plan), "file": f"{FOLDER}/{name}", "shared": shared}


def step_to_share(request: Request, memory: Memory) -> Step:
    if not memory.is_lesson or (memory.state, memory.scope) != ("live", "project"):
        raise InvalidInputError(f"{memory.id} cannot be shared: only a live lesson of this project can")
    name = file_of(request, memory) or new_name(request, memory)
    text = text_of(request, name)
    file = FileDraft(name, text or "", memory if text else None, gives_an_id=True)
    # A new file has every trigger that the person sees, so an agent's become the lesson's own.
    adopted = {} if text else {"details": with_triggers(memory, triggers_of(memory))}
    return Step(memory, "share", adopted, file=file)


def update_goal(
    request: Request, memory_id: str, status: str | None, progress: int | None, note: str | None
) -> GoalView:
    place = origin_of_work(request).get("on_branch")
    here = [place["id"]] if place else []

    def changes(goal: Memory) -> _Fields:
        if goal.kind not in GOAL_KINDS or goal.state != "live":
            raise InvalidInputError(f"{goal.id} is a {goal.state} {goal.kind}, not a live goal")
        details = goal.as_on(here).details.copy()
        if status is not None:
            details["status"] = require_choice(status, "status", GOAL_STATUSES)
        if progress is not None or status == "done":
            details["progress"] = require_number(100 if progress is None else progress, "progress", 0, 100)
        return {"details": with_status(goal, details["status"], details["progress"], place)}

    _revise(request, memory_id, "update", changes, reason_from(note))
    return goal_view(request.memory(memory_id).as_on(here))


def steps_to_forget(engine: Engine, memory: Memory) -> list[Step]:
    return [Step(each, "forget", {"state": "forgotten"}) for each in _with_subfacts(engine, memory)]


def steps_to_restore(request: Request, memory: Memory) -> list[Step]:
    engine = request.engine
    steps = [
        Step(each, "restore", {"state": revived_state(engine, each), "details": unmerged(engine, each)})
        for each in _with_subfacts(engine, memory)
    ]
    if carried := carry_over_from(engine, memory):
        survivor = request.catalog.get(carried[0].id)
        fields, _ = reverted(*carried, survivor)  # what has been changed again since stays
        steps.append(Step(survivor, "undo", fields, f"{UNDO_OF}carry over"))
    return steps


def without_proposed_rule(details: Details) -> Details:
    answered = details.copy()
    answered.pop("proposed_rule", None)
    return answered


def reason_from(given: str | None) -> str | None:
    return require_text(given, "the reason") if given and given.strip() else None


def reworded(memory: Memory, text: str) -> _Fields:
    if memory.kind != "keyed_fact":
        return {"content": text}
    # The key stays. The new text may be the value alone, or the whole line as it was shown.
    subject, attribute, old = (memory.details[name] for name in ("subject", "attribute", "value"))
    value = require_text(text.removeprefix(memory.content.removesuffix(old)), "the value")
    content, details = keyed_body(subject, attribute, value)
    return {"content": content, "details": memory.details | details}


def _revise(
    request: Request,
    memory_id: str,
    action: str,
    fields_of: Callable[[Memory], _Fields],
    reason: str | None = None,
    revision: int | None = None,
) -> Changed:
    def plan() -> list[Step]:
        memory = as_seen(request, memory_id, revision)
        return [Step(memory, action, fields_of(memory), reason)]

    return make_change(request, plan)


def _with_written_rule(lesson: Memory, written: Any, new_anchor: Anchor | None) -> Details:
    new, old = read_rule(written) if written else None, lesson.details.get("rule", {})
    keeps_language = isinstance(written, str) and not (new_anchor and language_of(new_anchor.path))
    if new and "pattern" in old and keeps_language:
        new["language"] = old["language"]  # only the pattern was given
    return without_proposed_rule((with_existing_rule if new == old else with_rule)(lesson, new))


def _confirm_file(request: Request, memory_id: str, revision: int | None) -> Changed:
    """The person was shown a change to its file, so its anchor stays as that has it."""

    def seen(lesson: Memory) -> _Fields:
        return {"details": as_seen_now(request, lesson, is_removed=lesson.state != "live")}

    return _revise(request, memory_id, "confirm", seen, "its file's change was seen", revision)


def _with_subfacts(engine: Engine, main: Memory) -> list[Memory]:
    """A subfact that was forgotten before its tree was judged on its own, and does not come back with it."""
    along = (each for each in active_subfacts(engine, main) if each.state == main.state)
    return [main, *(each for each in along if main.state == "live" or each.revised_at >= main.revised_at)]
