"""Follows the repository's shared files as they are added, edited and removed."""

import logging
import time
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from pmb_lsp.code.rules import with_rule
from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.author import ENGINE, PERSON, is_teammate, teammate
from pmb_lsp.domain.errors import InvalidInputError, NotFoundError
from pmb_lsp.domain.memory import Details, Draft, Memory
from pmb_lsp.domain.rule import read_rule
from pmb_lsp.domain.triggers import own_triggers, triggers_of, with_added, with_own_triggers
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.exchange import shared_files
from pmb_lsp.exchange.shared_files import FOLDER, MAX_FILES, SharedLesson
from pmb_lsp.store.memories import in_effect
from pmb_lsp.store.shares import Share
from pmb_lsp.workspace.checkout import worktrees

log = logging.getLogger(__name__)


def follow_shared_files(request: Request) -> None:
    """Cheap while this checkout's files are as they were."""
    bench, root = request.engine.workbench, request.checkout.root
    with bench.sharing:
        if bench.shared_stamps.get(root) != (stamps := _stamps(root)):
            read_shared_files(request)
            bench.shared_stamps[root] = stamps


def has_unread_files(request: Request) -> bool:
    """It waits for no lock, and is true until they have all been read."""
    root = request.checkout.root
    try:
        return request.engine.workbench.shared_stamps.get(root) != _stamps(root)
    except OSError:  # git is replacing them, say. Reading them reports a fault that lasts
        return True


def _stamps(root: Path) -> list[tuple[str, int, int]]:
    statuses = ((name, file.stat()) for name, file in shared_files.files_in(root).items())
    return [(name, status.st_mtime_ns, status.st_ctime_ns) for name, status in statuses]


def read_shared_files(request: Request) -> list[str]:
    """All worktrees count, so that one on an older branch retires nothing. Returns what was skipped."""
    with request.engine.locked():
        shares = request.engine.records.shares.all()
    if not (shares or shared_files.files_in(request.checkout.root)):
        return []
    versions, problems = _read_all(request)
    for name in shares.keys() - versions.keys():
        request.engine.priority.give_way()
        _retire(request.engine, shares[name])
    for name, lessons in versions.items():
        share, digests = shares.get(name), sorted({each.digest for each in lessons})
        if lessons and (share is None or share.digests != digests):
            request.engine.priority.give_way()
            try:
                _take(request, name, share, lessons, digests)
            except InvalidInputError as error:
                problems.append(f"{FOLDER}/{name} was skipped: {error}")
    for problem in problems:
        log.warning("%s", problem)
    return problems


def _read_all(request: Request) -> tuple[dict[str, list[SharedLesson]], list[str]]:
    """A file that cannot be read is still there, so its lesson stays as it was."""
    versions: defaultdict[str, list[SharedLesson]] = defaultdict(list)
    problems = []
    for root in worktrees(request.checkout):
        files = shared_files.files_in(root)
        if len(files) > MAX_FILES:
            limit = f"only the first {MAX_FILES:,} are read"
            problems.append(f"{root / FOLDER} has {len(files):,} files, and {limit}")
        for number, (name, file) in enumerate(files.items()):
            lessons = versions[name]
            try:
                lessons += [shared_files.read(file)] if number < MAX_FILES else []
            except (InvalidInputError, OSError) as error:
                problems.append(f"{file} was skipped: {error}")
    return versions, problems


def _take(
    request: Request, name: str, share: Share | None, lessons: list[SharedLesson], digests: list[str]
) -> None:
    engine, table = request.engine, request.engine.tables["project"]
    with engine.locked():
        memory = engine.catalog.find(share.memory_id) if share else None
        earlier = {each.content for each in table.history(memory.id)} - {memory.content} if memory else set()
    known = share.digests if share else []
    # An older text that turns up beside the present one is a worktree that lags behind.
    lagging = earlier if set(known) & set(digests) else set()
    news = next((each for each in lessons if each.digest not in known and each.text not in lagging), None)
    draft = _draft(request, news) if news else None

    def write() -> None:
        memory_id = share.memory_id if share else None
        if news and draft and memory and memory.scope == "project":
            _update(engine, memory, draft, teammate(news.corrected_by or news.author))
        elif news and draft and share is None:
            memory_id = _add(engine, draft, news)
        if memory_id:
            engine.records.shares.save(Share(name, memory_id, digests))

    engine.commit(None, write)


def _add(engine: Engine, draft: Draft, lesson: SharedLesson) -> str | None:
    """None for a text that is here already, or that was forgotten, corrected or deleted here."""
    table, twins = engine.tables["project"], engine.ever_identical(draft.identity)
    writer = teammate(lesson.corrected_by or lesson.author)
    if renamed := next((each for each in twins if _is_retired(engine, each)), None):
        _update(engine, renamed, draft, writer)
        return renamed.id
    if twins:
        return None
    added = table.add(draft, teammate(lesson.author))
    if writer != added.author:
        table.revise(added, "pull", writer, "its file says who corrected it", wording=2)
    return added.id


def _update(engine: Engine, memory: Memory, draft: Draft, author: str) -> None:
    changes: dict[str, Any] = {"state": "live"} if _is_retired(engine, memory) else {}
    history = engine.tables["project"].history(memory.id)
    kept = in_effect(history)
    corrected = {
        old.content
        for old, new in pairwise(history)
        if (new.revised_by == PERSON or new.action == "mend") and new.content != old.content and new in kept
    }
    if draft.content != memory.content and draft.content not in corrected:
        changes["content"] = draft.content
    if str(memory.chosen_anchor) != str(draft.chosen_anchor):
        changes["anchor"] = draft.anchor
    if memory.details.get("rule") != draft.details.get("rule"):
        changes["details"] = with_rule(memory, draft.details.get("rule"))
    if own_triggers(memory) != triggers_of(draft):
        changes["details"] = with_own_triggers(replace(memory, **changes), triggers_of(draft))
    if "content" in changes:
        changes["details"] = changes.get("details", memory.details) | {"from_shared_file": True}
    if changes and changes.get("state", memory.state) == "live":  # what was forgotten here stays so
        engine.tables["project"].revise(memory, "pull", author, **changes)


def _retire(engine: Engine, share: Share) -> None:

    def write() -> None:
        memory = engine.catalog.find(share.memory_id)
        if memory and (memory.state, memory.scope) == ("live", "project") and is_teammate(memory.author):
            engine.tables["project"].revise(memory, "unshare", ENGINE, "its file is gone", state="archived")
        engine.records.shares.save(share._replace(digests=[]))

    if share.digests:
        engine.commit(None, write)


def _draft(request: Request, lesson: SharedLesson) -> Draft:
    anchor = _anchor(request, lesson.anchor) if lesson.anchor else None
    details: Details = {"from_shared_file": True}
    draft = Draft(kind="lesson", content=lesson.text, occurred_at=time.time(), anchor=anchor, details=details)
    rule = read_rule({"pattern": lesson.rule, "language": lesson.language or None}) if lesson.rule else None
    return replace(draft, details=with_added(with_rule(draft, rule), lesson.triggers))


def _anchor(request: Request, written: str) -> Anchor | None:
    """Its code may have moved since it was shared. Then it goes on the file, or on nothing."""
    for each in (written, written.partition("::")[0], written.rpartition(":")[0]):
        try:
            return request.resolve_anchor(each) if each and not Path(each).is_absolute() else None
        except NotFoundError as error:
            log.info("a shared lesson's anchor was not found: %s", error)
    return None


def _is_retired(engine: Engine, memory: Memory) -> bool:
    return (memory.state, engine.last_in_effect(memory).action) == ("archived", "unshare")
