"""A lesson that has left its rules file for a shared one is not retired when its sharing is undone."""

from itertools import pairwise
from typing import cast

from pmb_lsp.domain.author import ENGINE, is_me
from pmb_lsp.domain.memory import CHECKOUT, FOLLOW_LINE, Details, Memory, text_identity
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.memories.revisions import next_revision
from pmb_lsp.engine.state.versions import version_of
from pmb_lsp.exchange.records import MarkdownItem


def untied(lesson: Memory) -> Memory:
    """Its next revision."""
    reason = f"moved out of {lesson.details['rules_file']}"
    return next_revision(lesson, CHECKOUT, ENGINE, reason, details=without_rules_file(lesson.details))


def without_rules_file(details: Details) -> Details:
    return cast(Details, {key: value for key, value in details.items() if key != "rules_file"})


def was_shared_here(request: Request, lesson: Memory) -> bool:
    """By this person. A teammate's copy stays tied, so that it ends if the team removes its file too."""
    if lesson.state != "live" or not request.is_shared(lesson.id):
        return False
    with request.engine.locked():
        return any(
            each.action == "share" and is_me(each.revised_by) for each in request.engine.history(lesson)
        )


def lesson_with_words(request: Request, rule: MarkdownItem) -> Memory | None:
    """One that the person or the team already had, so that the line was given none of its own."""
    with request.engine.locked():
        twins = request.engine.ever_identical(identity := text_identity(rule.text))
        here = (request.catalog.find(each.id) for each in twins)
        live = [each for each in here if each and (each.state, each.scope) == ("live", "project")]
    same = (each for each in live if each.is_lesson and each.identity == identity)
    return next((each for each in same if str(each.chosen_anchor or "") in ("", rule.glob)), None)


def tied_again(request: Request, rule: MarkdownItem) -> Memory | None:
    """The next revision of a lesson whose line was saved again after its sharing was undone."""
    with request.engine.locked():
        twins = request.engine.tables["project"].ever_identical(text_identity(rule.text))
    for twin in twins:
        details = twin.details
        is_untied = details.get("source") == "rules" and "rules_file" not in details and not version_of(twin)
        is_same = (twin.state, twin.content, details.get("glob", "")) == ("live", rule.text, rule.glob)
        if is_untied and is_same and _saved_at(request, rule) > _untied_at(request, twin):
            tied = details | {"rules_file": rule.path}
            return next_revision(twin, FOLLOW_LINE, ENGINE, f"as in {rule.path}", details=tied)
    return None


def _saved_at(request: Request, rule: MarkdownItem) -> float:
    return (request.checkout.root / rule.path).stat().st_mtime


def _untied_at(request: Request, lesson: Memory) -> float:
    """Not its last change: git puts the line back before the shared file is seen to be gone."""
    with request.engine.locked():
        history = request.engine.history(lesson)
    times = [new.revised_at for old, new in pairwise(history) if "rules_file" in old.details]
    return max(times, default=lesson.revised_at)
