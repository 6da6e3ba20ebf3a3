"""Takes what one shared file says into the store, as a version of its lesson."""

import logging
import re
import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, takewhile
from typing import Any, NamedTuple

from pmb_lsp.code.anchors.written import path_in, require_inside
from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.author import ENGINE, PERSON, is_agent, is_me, teammate
from pmb_lsp.domain.errors import InvalidInputError, NotFoundError
from pmb_lsp.domain.memory import CHECKOUT, Details, Draft, Memory
from pmb_lsp.domain.redaction import redact
from pmb_lsp.domain.triggers import own_triggers, with_added, with_own_triggers
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.state.versions import revision_of, version_of, while_shared
from pmb_lsp.engine.team.identity import describes, has_anchor, with_given
from pmb_lsp.exchange.shared_files import SharedLesson
from pmb_lsp.rules.validation import with_existing_rule
from pmb_lsp.store.memories import meaning_of

log = logging.getLogger(__name__)

FILE_ACTIONS = _PULL, _FILE_EDIT = ("pull", "file edit")  # of a committed change, and of any other


class Arrival(NamedTuple):
    """A version of a file, made ready outside the lock."""

    lesson: SharedLesson
    draft: Draft
    writer: str  # an agent that wrote the file here, or else the teammate who is said to have
    is_committed: bool
    seen: str | None  # the commit of the clone, if it came with that


def draft_of(request: Request, lesson: SharedLesson, before: Memory | None) -> Draft:
    """An anchor that `before` has too is kept, since its code may have moved and been followed."""
    anchor = before.chosen_anchor if before and lesson.anchor else None
    if lesson.anchor and not (before and has_anchor(before, lesson.anchor) and not before.is_waiting):
        found = _anchor(request, lesson.anchor)
        anchor = anchor if anchor and (anchor.kind, str(anchor)) == (found.kind, str(found)) else found
    details = with_given(Details(from_shared_file=True, file_version=lesson.version), lesson.given)
    draft = Draft(kind="lesson", content=lesson.text, occurred_at=time.time(), anchor=anchor, details=details)
    details = with_existing_rule(draft, lesson.whole_rule)
    return replace(draft, details=with_added(details, lesson.triggers))


def add(request: Request, arrival: Arrival, memory_id: str | None) -> str:
    """In a transaction."""
    table, lesson, draft = request.engine.tables["project"], arrival.lesson, arrival.draft
    if arrival.seen is not None:
        draft = replace(draft, details=draft.details | {"file_seen": arrival.seen})
    author = arrival.writer if is_agent(arrival.writer) else teammate(lesson.author)
    added = table.add(draft, author, memory_id=memory_id)
    if lesson.corrected_by and arrival.writer != author:
        table.revise(added, _PULL, arrival.writer, "its file says who corrected it", wording=2)
    return added.id


def take_over(request: Request, arrival: Arrival, imported: Memory, head: str) -> None:
    """In a transaction. The file now decides the lesson, so what only the person had is kept beside it."""
    table, lesson = request.engine.tables["project"], arrival.lesson
    own_rule, rule = imported.details.get("rule"), arrival.draft.details.get("rule")
    is_news = not describes(imported, lesson)
    fields = _fields(arrival, imported, table.history(imported.id), arrival.seen if is_news else head)
    details = with_added(fields["details"], own_triggers(imported), as_annotation=True)
    if own_rule and own_rule != rule:
        details["proposed_rule"] = {"rule": own_rule, "author": PERSON}
    fields |= {"details": details, "wording": imported.wording}
    action, by = (_PULL, arrival.writer) if is_news else (CHECKOUT, ENGINE)
    table.revise(imported, action, by, "it has been shared", **fields)


def update(request: Request, arrival: Arrival, here: Memory, head: str) -> None:
    """In a transaction. `here` is the lesson as this checkout has had it, and `head` is the commit."""
    engine, lesson, table = request.engine, arrival.lesson, request.engine.tables["project"]
    history = table.history(here.id)
    known = revision_of(lesson.version, history)

    def follow(seen: str | None, reason: str = "as its file has it") -> None:
        table.revise(history[-1], CHECKOUT, ENGINE, reason, **_fields(arrival, history[-1], history, seen))

    is_an_agents_return = is_agent(arrival.writer) and version_of(here) != lesson.version
    if known is None and (same := _said_already(arrival, here, history)):
        follow(same.details.get("file_seen") if version_of(same) else head)
    elif known is None or is_an_agents_return:
        newest = engine.checkouts.made_newest(here) if here.state == "live" else history[-1]
        action = _PULL if arrival.is_committed else _FILE_EDIT
        table.revise(newest, action, arrival.writer, **_fields(arrival, newest, history, arrival.seen))
    elif displaces_own_words(known, here, history):
        follow(None)
    elif known.is_waiting and not arrival.draft.is_waiting:
        follow(known.details.get("file_seen"), "its code has arrived")
    elif not describes(known, lesson):
        follow(known.details.get("file_seen"))


def displaces_own_words(known: Memory, here: Memory, history: Sequence[Memory]) -> bool:
    """The person reworded their own copy after they had seen this version, so its return is news."""
    if version_of(here) is not None or here.content == known.content or "file_seen" not in known.details:
        return False
    theirs = (each for each in history if version_of(each) == version_of(known) and is_me(each.revised_by))
    return all(each.revision < here.wording for each in theirs) and is_me(here.corrected_by or here.author)


def _said_already(arrival: Arrival, here: Memory, history: Sequence[Memory]) -> Memory | None:
    """The store had it first: from before versions were kept, by a mended heading, or with a secret in it."""
    lesson = arrival.lesson

    def has_it(revision: Memory) -> bool:
        return describes(replace(revision, content=redact(revision.content)), lesson)

    # Format 7 had one history for all checkouts, and widened an anchor that it could not find.
    is_first_look = here.state != "live" or version_of(here) is None
    unversioned = takewhile(lambda each: not version_of(each), while_shared(history) if is_first_look else ())
    widened = (each for each in unversioned if has_it(each) and (lesson.anchor or not each.chosen_anchor))
    latest = (here, history[-1], *(each for each in history if each.action == "mend"))
    rule = arrival.draft.details.get("rule")
    exact = (each for each in latest if has_anchor(each, lesson.anchor) and each.details.get("rule") == rule)
    return next(chain(widened, filter(has_it, exact)), None)


def _fields(arrival: Arrival, newest: Memory, history: Sequence[Memory], seen: str | None) -> dict[str, Any]:
    """A text that the lesson has had keeps its evidence, and its credit."""
    draft = arrival.draft
    same = [each for each in history if meaning_of(redact(each.content)) == meaning_of(draft.content)]
    anchor = draft.anchor or (None if newest.chosen_anchor else newest.anchor)
    lesson = replace(newest, anchor=anchor)
    details = with_existing_rule(lesson, draft.details.get("rule"))
    details = with_given(details | {"file_version": arrival.lesson.version}, arrival.lesson.given)
    details.pop("from_shared_file", None)
    details.pop("removal_seen", None)
    details.pop("file_seen", None)
    if seen is not None:
        details["file_seen"] = seen
    if not same or "from_shared_file" in same[-1].details:
        details["from_shared_file"] = True
    return {
        "state": "live",
        "content": draft.content,
        "wording": same[-1].wording if same else newest.revision + 1,
        "anchor": anchor,
        "details": with_own_triggers(replace(lesson, details=details), arrival.lesson.triggers),
    }


def _anchor(request: Request, written: str) -> Anchor:
    require_inside(written)
    path = path_in(written)
    try:
        return request.resolve_anchor(written)
    except (NotFoundError, InvalidInputError) as error:
        log.info("a shared lesson's anchor waits: %s", error)
    # A path such as app/[id]/page.tsx is no pattern, if it ever comes.
    return (
        Anchor("glob", path) if re.search(r"[*?{]", path) and path == written else Anchor("waiting", written)
    )
