"""Takes what one shared file says into the store, as a version of its lesson."""

import logging
import re
import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

from pmb_lsp.code.anchors.globs import fault_of
from pmb_lsp.code.rules import with_rule
from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.author import ENGINE, teammate
from pmb_lsp.domain.errors import InvalidInputError, NotFoundError
from pmb_lsp.domain.memory import CHECKOUT, Details, Draft, Memory
from pmb_lsp.domain.redaction import redact
from pmb_lsp.domain.rule import read_rule
from pmb_lsp.domain.triggers import with_added, with_own_triggers
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.state.versions import UNVERSIONED, revision_of, version_of, while_shared
from pmb_lsp.engine.team.identity import describes, has_anchor
from pmb_lsp.exchange.shared_files import SharedLesson
from pmb_lsp.store.memories import meaning_of
from pmb_lsp.store.shares import REMOVED, News

log = logging.getLogger(__name__)

FILE_ACTIONS = _PULL, _FILE_EDIT = ("pull", "file edit")  # of a committed change, and of any other
_PLACE_IN_A_FILE = re.compile(r"::.*|:\d+$")


class Arrival(NamedTuple):
    """A version of a file, made ready outside the lock."""

    lesson: SharedLesson
    draft: Draft
    agent: str | None = None  # that wrote the file here
    is_committed: bool = True


def path_in(anchor: str) -> str:
    return _PLACE_IN_A_FILE.sub("", anchor).replace("\\", "/")


def draft_of(request: Request, lesson: SharedLesson, before: Memory | None) -> Draft:
    """An anchor that `before` has too is kept, since its code may have moved and been followed."""
    anchor = before.chosen_anchor if before and lesson.anchor else None
    if lesson.anchor and not (before and has_anchor(before, lesson.anchor) and not before.is_waiting):
        found = _anchor(request, lesson.anchor)
        anchor = anchor if anchor and (anchor.kind, str(anchor)) == (found.kind, str(found)) else found
    details = Details(from_shared_file=True, file_version=lesson.version)
    draft = Draft(kind="lesson", content=lesson.text, occurred_at=time.time(), anchor=anchor, details=details)
    rule = read_rule({"pattern": lesson.rule, "language": lesson.language or None}) if lesson.rule else None
    return replace(draft, details=with_added(with_rule(draft, rule), lesson.triggers))


def add(request: Request, arrival: Arrival, memory_id: str | None, *, is_news: bool) -> str:
    """In a transaction."""
    table, lesson = request.engine.tables["project"], arrival.lesson
    added = table.add(arrival.draft, arrival.agent or teammate(lesson.author), memory_id=memory_id)
    if (
        lesson.corrected_by
        and not arrival.agent
        and (writer := teammate(lesson.corrected_by)) != added.author
    ):
        table.revise(added, _PULL, writer, "its file says who corrected it", wording=2)
    if is_news:
        request.engine.records.shared_news.add(News(added.id, lesson.version, REMOVED, time.time()))
    return added.id


def update(request: Request, arrival: Arrival, here: Memory) -> None:
    """In a transaction. `here` is the lesson as this checkout has had it."""
    engine, lesson, table = request.engine, arrival.lesson, request.engine.tables["project"]
    history = table.history(here.id)
    if known := revision_of(lesson.version, history):
        has_arrived = known.is_waiting and not arrival.draft.is_waiting
        if has_arrived or not describes(known, lesson):
            reason = "its code has arrived" if has_arrived else "as its file has it"
            table.revise(history[-1], CHECKOUT, ENGINE, reason, **_fields(arrival, history[-1], history))
    elif _says_nothing_new(lesson, history, is_first_look=not request.is_shared(here.id)):
        table.revise(
            history[-1], CHECKOUT, ENGINE, "as its file has it", **_fields(arrival, history[-1], history)
        )
    else:
        earlier = next(filter(None, map(version_of, [here, *reversed(history)])), UNVERSIONED)
        newest = engine.checkouts.made_newest(here) if here.state == "live" else history[-1]
        writer = arrival.agent or teammate(lesson.corrected_by or lesson.author)
        action = _PULL if arrival.is_committed else _FILE_EDIT
        table.revise(newest, action, writer, **_fields(arrival, newest, history))
        engine.records.shared_news.add(News(here.id, lesson.version, earlier, time.time()))


def _says_nothing_new(lesson: SharedLesson, history: Sequence[Memory], *, is_first_look: bool) -> bool:
    """The store had it first: from before versions were kept, by a mended heading, or with a secret in it."""

    def has_it(revision: Memory) -> bool:
        return describes(replace(revision, content=redact(revision.content)), lesson)

    # Format 7 had one history for all checkouts, and widened an anchor that it could not find.
    unversioned = takewhile(lambda each: not version_of(each), while_shared(history) if is_first_look else ())
    if any(has_it(each) and (lesson.anchor or not each.chosen_anchor) for each in unversioned):
        return True
    latest = (each for each in history if each is history[-1] or each.action == "mend")
    return any(has_it(each) and has_anchor(each, lesson.anchor) for each in latest)


def _fields(arrival: Arrival, newest: Memory, history: Sequence[Memory]) -> dict[str, Any]:
    """A text that the lesson has had keeps its evidence, and its credit."""
    draft = arrival.draft
    same = [each for each in history if meaning_of(redact(each.content)) == meaning_of(draft.content)]
    anchor = draft.anchor or (None if newest.chosen_anchor else newest.anchor)
    lesson = replace(newest, anchor=anchor)
    details = with_rule(lesson, draft.details.get("rule")) | {"file_version": arrival.lesson.version}
    details.pop("from_shared_file", None)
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
    path = path_in(written)
    if PureWindowsPath(path).anchor or ".." in re.split(r"[/\\]", written) or "\0" in written or not path:
        raise InvalidInputError(f"its anchor {written} must be a path inside the repository, from its root")
    if "*" in path and (fault := fault_of(path)):
        raise InvalidInputError(f"the glob {path} {fault}")
    try:
        return request.resolve_anchor(written)
    except (NotFoundError, InvalidInputError) as error:
        log.info("a shared lesson's anchor waits: %s", error)
    # A path such as app/[id]/page.tsx is no pattern, if it ever comes.
    return (
        Anchor("glob", path) if re.search(r"[*?{]", path) and path == written else Anchor("waiting", written)
    )
