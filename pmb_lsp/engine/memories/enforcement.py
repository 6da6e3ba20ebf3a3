"""What a change does to a lesson's enforcement. Only the person at this machine can alter that."""

from pmb_lsp.domain.author import is_me
from pmb_lsp.domain.errors import InvalidInputError, MissingPackageError, RefusedError
from pmb_lsp.domain.features import why_unchecked
from pmb_lsp.domain.memory import Memory
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.memories.steps import Step
from pmb_lsp.engine.state.enforcements import binding_of
from pmb_lsp.store.changes import ChangeRecord, EnforcementEdit
from pmb_lsp.store.enforcements import EnforcementTable, version_to_enforce

NO_RULE_TO_ENFORCE = "only a lesson with a rule can be enforced; give it one first"


def require_person_to_enforce(request: Request, enforce: bool | None) -> None:
    if enforce is not None and not is_me(request.author):
        raise RefusedError("only a person can turn enforcement on or off; ask the user to")


def require_enforceable(lesson: Memory) -> None:
    if lesson.state != "live":
        raise InvalidInputError(f"{lesson.id} is {lesson.state}, so it cannot be enforced")
    if "rule" not in lesson.details:
        raise InvalidInputError(NO_RULE_TO_ENFORCE)
    if reason := why_unchecked(lesson.details["rule"]):
        raise MissingPackageError(reason)


def enforcement_edit(request: Request, step: Step, undoes: ChangeRecord | None) -> EnforcementEdit | None:
    """None if it stays as it is. Hold the lock."""
    lesson, enforcements = step.memory, request.engine.enforcements
    if not is_me(request.author):
        return None
    old = new = enforcements.versions.get(lesson.id)
    undone = [
        each
        for each in (undoes.enforcements if undoes else ())
        if (each.memory_id, each.after) == (lesson.id, old)
    ]
    # A pin or a rewording does not show that the person has looked at somebody else's rule.
    is_reviewed = step.action == "confirm" or (not undoes and binding_of(lesson) != binding_of(step.after))
    if undone:
        new = undone[0].before
    elif step.enforce is not None:
        new = version_to_enforce(step.after) if step.enforce else None
    elif old and (is_reviewed or not enforcements.outdated(lesson)):
        new = version_to_enforce(step.after)
    is_moved = old is not None and lesson.scope != step.after.scope
    return EnforcementEdit(lesson.id, old, new) if new != old or is_moved else None


def enforce_new(request: Request, lesson: Memory) -> None:
    """In a transaction of the lesson's store."""
    save_enforcement(request, lesson, EnforcementEdit(lesson.id, None, version_to_enforce(lesson)))


def save_enforcement(request: Request, lesson: Memory, edit: EnforcementEdit) -> EnforcementEdit:
    """In a transaction of the lesson's store, once its new revision is there and has a wording."""
    if edit.after and edit.after["content"] == lesson.content:
        edit = edit._replace(after={**edit.after, "wording": lesson.wording})
    EnforcementTable(request.engine.tables[lesson.scope].database).put(lesson.id, edit.after)
    return edit
