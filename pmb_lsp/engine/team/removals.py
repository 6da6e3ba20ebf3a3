"""Tells the removal of a shared file from a change to a branch that never had it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from pmb_lsp.domain.author import PERSON, is_me
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.state.shared_folder import SharedFolder
from pmb_lsp.engine.state.versions import is_taken_back, joined, own_copy, version_of
from pmb_lsp.engine.team.commits import changes_by_name, committed, left_out_of_a_sparse_checkout
from pmb_lsp.store.shares import REMOVED, Holding
from pmb_lsp.workspace.checkout import git_name


def note_removals(request: Request, folder: SharedFolder, gone: Sequence[str], since: str | None) -> None:
    """`gone` have just lost their files. `since` is the commit that was checked out at the last look.

    A file was removed if this checkout's commits had it. Otherwise it is only on some other branch.
    """
    engine, checkout, root = request.engine, request.checkout, request.checkout.root
    has_moved = folder.head != since
    with engine.locked():
        holdings = dict(engine.checkouts.holdings(root))
        others = _without_files(request, folder, holdings) if has_moved else []
        names = {each: engine.records.shares.names_of(each) for each in (*gone, *others)}
        history = engine.tables["project"].history
        own = {each for each in gone if own_copy(history(each), is_removed=False)}
    if not names:
        return
    # A file may have been back for a while after a removal, as during a merge that was given up.
    commits = changes_by_name(checkout, folder.head or "", None if own else since) if has_moved or own else {}
    at_head = {*committed(checkout, (name for each in names.values() for name in each))}
    left_out = left_out_of_a_sparse_checkout(checkout) if at_head else set()
    own_name = git_name(checkout) if commits else None

    def write() -> None:
        for memory_id, its_names in names.items():
            if not left_out.isdisjoint(its_names):
                engine.checkouts.hold(root, memory_id, None)
                continue
            is_uncommitted = not at_head.isdisjoint(its_names)
            is_removed = is_uncommitted or any(name in commits for name in its_names)
            if not is_removed and memory_id in gone and not (has_moved and checkout.is_git):
                is_removed = memory_id not in own
            folder.uncommitted_removals.discard(memory_id)
            folder.uncommitted_removals.update([memory_id] * is_uncommitted)
            removers = {commits[name][0].author for name in its_names if name in commits}
            may_be_mine = (
                is_removed and memory_id not in holdings and (is_uncommitted or own_name in removers)
            )
            if may_be_mine and _record_old_unshare(request, memory_id):
                continue
            if is_removed:
                name = holdings[memory_id].name if memory_id in holdings else its_names[-1]
                engine.checkouts.hold(root, memory_id, Holding(name, REMOVED))
            elif memory_id in holdings:
                engine.checkouts.hold(root, memory_id, None)

    engine.commit(None, write)


def _record_old_unshare(request: Request, memory_id: str) -> bool:
    """In format 7, `share --off` removed the file and left no revision. Returns whether this was one."""
    table = request.engine.tables["project"]
    history = table.history(memory_id)
    shares = [each for each in history if each.action == "share" and is_me(each.revised_by)]
    is_noticed = REMOVED in request.engine.checkouts.versions_held(memory_id)
    if not shares or version_of(shares[-1]) or is_noticed or history[-1].state != "live":
        return False
    own = next(each for each in reversed(history) if version_of(each) is None)
    table.revise(replace(joined(history[-1], own), revision=history[-1].revision), "unshare", PERSON)
    return True


def _without_files(request: Request, folder: SharedFolder, holdings: Mapping[str, Holding]) -> list[str]:
    """The lessons that new commits may show to be removed, or not to be."""
    engine = request.engine
    unheld = [each for each in engine.records.shares.memory_ids() if each not in holdings]
    # The person's own copy can be live here after another checkout has seen its file go.
    found = (catalog.find(each) for catalog in (engine.catalog, request.catalog) for each in unheld)
    live = {
        each.id: each for each in found if each and (each.state, each.scope) == ("live", "project")
    }.values()
    unsure = (each for each in folder.uncommitted_removals if each in holdings and not holdings[each].version)
    return [*unsure, *(each.id for each in live if not is_taken_back(engine.history(each)))]
