"""A shared lesson as one checkout has it.

Each version of its file is a revision, which names it in `file_version`. The file decides the text, anchor,
rule and triggers. What is the person's own, such as a pin or a forgetting, is in the newest revision.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import cast

from pmb_lsp.domain.author import is_me, is_teammate
from pmb_lsp.domain.memory import Details, Memory
from pmb_lsp.domain.triggers import own_triggers, with_own_triggers
from pmb_lsp.exchange.shared_files import GIVEN
from pmb_lsp.store.memories import not_undone
from pmb_lsp.store.shares import REMOVED, Holding

_OF_A_VERSION = ("file_version", "file_seen", "from_shared_file", "heading", *GIVEN.values())
_OF_A_RULE = ("rule", "allowed")


def version_of(lesson: Memory) -> str | None:
    return lesson.details.get("file_version")


def needs_a_file(lesson: Memory) -> bool:
    """It holds only in a checkout that has its file. Revisions of store formats up to 10 name no version."""
    is_a_teammates = "from_shared_file" in lesson.details and is_teammate(lesson.author)
    return lesson.scope == "project" and ("file_version" in lesson.details or is_a_teammates)


def follows_its_file(lesson: Memory) -> bool:
    """Nobody has forgotten it or taken it out of the project, so its file decides whether it is live."""
    is_in_play = lesson.state == "live" or (lesson.state == "archived" and needs_a_file(lesson))
    return is_in_play and lesson.scope == "project"


def revision_of(version: str, history: Sequence[Memory]) -> Memory | None:
    return next((each for each in reversed(history) if version_of(each) == version), None)


def while_shared(history: Sequence[Memory]) -> Sequence[Memory]:
    """The revisions since it first had a file."""
    starts = (
        n for n, each in enumerate(history) if each.action == "share" or "from_shared_file" in each.details
    )
    return history[next(starts, len(history)) :]


def as_held(newest: Memory, holding: Holding | None, history: Callable[[str], Sequence[Memory]]) -> Memory:
    """It is `newest` itself where the checkout agrees with that."""
    if not (holding or needs_a_file(newest)) or not follows_its_file(newest):
        return newest
    if holding and holding.version != REMOVED:
        is_newest = version_of(newest) == holding.version
        if held := newest if is_newest else revision_of(holding.version, history(newest.id)):
            return joined(newest, held)
        holding = None  # the version has yet to be stored
    if own := own_copy(history(newest.id), is_removed=holding is not None):
        return joined(newest, newest if own.revision == newest.revision else own)
    if newest.state == "archived":
        return newest
    return replace(newest, state="archived", details=Details(file_version=REMOVED) | newest.details)


def own_copy(history: Sequence[Memory], *, is_removed: bool) -> Memory | None:
    """What the person has of a lesson without its file. If they shared it, the file's removal ends it."""
    fileless = [each for each in history if version_of(each) is None]
    if fileless and is_taken_back(history):
        return fileless[-1]
    if is_removed and any(each.action == "share" for each in not_undone(history)):
        return None
    # Before versions were kept, a revision could have the text of any branch's file.
    own = [each for each in fileless if "from_shared_file" not in each.details]
    return own[-1] if own else None


def is_taken_back(history: Sequence[Memory]) -> bool:
    """The person has chosen to keep it without a file."""
    return _last_decision(history) in ("unshare", "restore")


def _last_decision(history: Sequence[Memory]) -> str | None:
    for each in reversed(not_undone(history)):
        is_kept = each.action in ("unshare", "restore") and each.state == "live" and not version_of(each)
        if is_me(each.revised_by) and (each.action == "share" or is_kept):
            return each.action
    return None


def joined(newest: Memory, source: Memory) -> Memory:
    if source is newest:
        return newest if newest.state == "live" else replace(newest, state="live")
    is_same_rule = newest.details.get("rule") == source.details.get("rule")
    theirs = _OF_A_VERSION if is_same_rule else (*_OF_A_VERSION, *_OF_A_RULE)
    details = {key: value for key, value in newest.details.items() if key not in theirs}
    details |= {key: value for key, value in source.details.items() if key in theirs}
    lesson = replace(source, details=cast(Details, details))
    return replace(
        lesson,
        state="live",
        pinned=newest.pinned,
        importance=newest.importance,
        anchor=newest.anchor if newest.has_annotated_anchor and not source.chosen_anchor else source.anchor,
        details=with_own_triggers(lesson, own_triggers(source)),
    )
