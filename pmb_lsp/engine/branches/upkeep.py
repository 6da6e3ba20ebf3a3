"""Keeps the stored branches, and the work on them, in step with git. Call these without the lock."""

import logging
import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ulid import ULID

from pmb_lsp.domain.author import ENGINE
from pmb_lsp.domain.errors import UnavailableError
from pmb_lsp.domain.memory import FOLLOW_BRANCH, OPEN_STATUSES, BranchPlace, Details, Memory, without_branch
from pmb_lsp.engine.branches.history import bookmark_of, followed, with_merges
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.store.branches import Branch
from pmb_lsp.workspace.checkout import head_commit
from pmb_lsp.workspace.merges import is_ancestor
from pmb_lsp.workspace.refs import DETACHED, Refs, checkout_name, current_branch, refs_stamp

log = logging.getLogger(__name__)

_MAX_COMPARISONS = 10_000


def watch_branches(request: Request) -> None:
    """For the background watcher. It skips its turn if a request is following the branches already."""
    watch = request.engine.workbench.branches
    if watch.lock.acquire(blocking=False):
        try:
            _catch_up(request, math.inf)
        finally:
            watch.lock.release()


def follow_branches(request: Request, patience: float) -> None:
    """Runs git only if a ref has changed since the last look. What takes too long is left to the watcher."""
    watch, deadline = request.engine.workbench.branches, time.monotonic() + patience
    if watch.lock.acquire(timeout=patience):
        try:
            _catch_up(request, deadline)
        finally:
            watch.lock.release()


def place_here(request: Request, edited: tuple[str, float] | None = None) -> BranchPlace | None:
    """Where work that is recorded now belongs. None on the default branch, and where there is none.

    `edited` is the branch that the work's last edit was made on, and when the work began.
    """
    engine, checkout, watch = request.engine, request.checkout, request.engine.workbench.branches
    if (name := current_branch(checkout)) is None:
        return None
    with watch.lock:
        _, refs = _refs(request)
        if edited and edited[0] != name and _was_left_with_the_work(refs, *edited):
            name = edited[0]
        tip = head_commit(checkout) if name == DETACHED else refs.local.get(name)
        if not tip or refs.default in (None, name):
            return None
        here = checkout_name(checkout)
        with engine.locked():
            known = engine.records.branches.named(name)
        # A name may have been deleted and used again since the last look.
        current = [_save(engine, each, _followed(engine, each, refs)) for each in known]
        branch = next((each for each in current if is_checked_out(each, name, here)), None)
        if branch is None or branch.checkout != here:
            entered = replace(
                branch or Branch(id=str(ULID()), name=name, tip=tip),
                checkout=here,
                head_bookmark=bookmark_of(refs.head_log(here) or []),
            )
            branch = _save(engine, branch, _followed(engine, entered, refs))
    # Before its first commit, and after a merge, the work waits for the next commit.
    is_unmerged = branch.tip in branch.commits[branch.merged :]
    return BranchPlace(id=branch.id, name=name, commit=len(branch.commits) - is_unmerged)


def is_checked_out(branch: Branch, name: str | None, checkout: str) -> bool:
    return not branch.is_gone and branch.name == name and (name != DETACHED or branch.checkout == checkout)


def branches_of(engine: Engine, memories: Iterable[Memory]) -> dict[str, Branch]:
    """By id. Call it in the lock."""
    ids = {place["id"] for memory in memories for place in memory.branch_places}
    return {each.id: each for each in map(engine.records.branches.get, ids) if each}


def _was_left_with_the_work(refs: Refs, name: str, since: float) -> bool:
    """As when an agent commits on a branch and then checks out main, all in one turn."""
    has_new_commit = any(each.at >= int(since) and not each.is_creation for each in refs.log_of(name))
    return has_new_commit and not is_ancestor(refs.checkout, refs.local[name], "HEAD")


def _catch_up(request: Request, deadline: float) -> None:
    engine, watch = request.engine, request.engine.workbench.branches
    with engine.locked():
        revision = engine.catalog.branch_changes
        if not engine.catalog.has_work_on_branches():
            return
    if not request.checkout.root.is_dir() or (seen := (refs_stamp(request.checkout), revision)) == watch.seen:
        return
    try:
        if _follow_all(request, deadline):
            watch.seen = seen
    except UnavailableError as error:  # a full disk must not cost an answer
        log.warning("branches are followed again when one changes: %s", error)
        watch.seen = seen
    engine.changes.announce()  # a checkout may be on another branch


def _follow_all(request: Request, deadline: float) -> bool:
    """False if some are left for the next look."""
    engine = request.engine
    with engine.locked():
        branches = [*branches_of(engine, engine.catalog.on_branches()).values()]
    stamp, refs = _refs(request)
    if not refs.is_readable:  # which is not to say that every branch has gone
        return True
    vanished = [each for each in branches if not each.is_gone and each.name not in refs.local]
    waiting = sorted(branches, key=lambda each: not each.is_gone)
    while waiting and time.monotonic() < deadline:
        branch = waiting.pop()
        now = _followed(engine, branch, refs, vanished)
        if refs_stamp(request.checkout) != stamp:  # git was at work, so what was read may not fit together
            return False
        _save(engine, branch, now)
    _revise_work(engine, refs.default)
    return not waiting


def _refs(request: Request) -> tuple[int, Refs]:
    watch, stamp = request.engine.workbench.branches, refs_stamp(request.checkout)
    if watch.refs is None or watch.refs[0] != stamp:
        watch.refs, watch.followed = (stamp, Refs(request.checkout)), set()
    return watch.refs


def _followed(engine: Engine, branch: Branch, refs: Refs, vanished: Sequence[Branch] = ()) -> Branch:
    watch = engine.workbench.branches
    if branch in watch.followed:
        return branch
    if len(watch.unmerged) > _MAX_COMPARISONS:
        watch.unmerged.clear()
    now = with_merges(followed(branch, refs, vanished), refs, watch.unmerged)
    watch.followed.add(now)
    return now


def _save(engine: Engine, before: Branch | None, now: Branch) -> Branch:
    if now != before:
        engine.commit(None, lambda: engine.records.branches.save(now), durable=False)
    return now


def _revise_work(engine: Engine, default: str | None) -> None:
    """A merge is written into each memory, so that it holds whatever git forgets, and in an export."""
    table = engine.tables["project"]

    def write() -> None:
        for memory, (why, details) in due:
            table.revise(table.get(memory.id), FOLLOW_BRANCH, ENGINE, why, details=details)

    with engine.locked():
        work = engine.catalog.on_branches()
        branches = branches_of(engine, work)
        due = [(memory, news) for memory in work if (news := _news_of(memory, branches, default))]
        if due:
            engine.commit(None, write)


def _news_of(memory: Memory, branches: dict[str, Branch], default: str | None) -> tuple[str, Details] | None:
    """The reason for a revision and the new details, if its branch has merged or has another name."""
    known = [(place, branches[place["id"]]) for place in memory.branch_places if place["id"] in branches]
    if merged := {p["id"]: p["name"] for p, branch in known if _has_landed(p, branch, default)}:
        details = without_branch(memory.as_on(merged).details)
        waiting = [each for each in details.pop("branch_statuses", []) if each["id"] not in merged]
        if waiting and details["status"] in OPEN_STATUSES:
            details["branch_statuses"] = waiting
        return f"{' and '.join(merged.values())} was merged into {default}", details
    if (place := memory.branch) and known and (name := known[0][1].name) != place["name"]:
        return f"{place['name']} is now {name}", memory.details | {"on_branch": {**place, "name": name}}
    return None


def _has_landed(place: BranchPlace, branch: Branch, default: str | None) -> bool:
    """Work from after a merge waits for the next commit, unless the branch is deleted without one."""
    was_deleted_merged = branch.is_gone and 0 < branch.merged == len(branch.commits)
    return branch.name == default or place["commit"] < branch.merged or was_deleted_merged
