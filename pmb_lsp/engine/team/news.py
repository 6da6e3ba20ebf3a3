"""Tells a removal or a revert of a shared file, which is news, from a mere change of branch."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from pmb_lsp.domain.author import PERSON, is_me
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.state.shared_folder import SharedFolder
from pmb_lsp.engine.state.versions import is_taken_back, joined, own_copy, version_of
from pmb_lsp.engine.team.commits import commits_by_name, committed_versions
from pmb_lsp.store.shares import REMOVED, Holding, News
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
    commits = commits_by_name(checkout, None if own else since) if has_moved or own else {}
    at_head = committed_versions(checkout, [name for each in names.values() for name in each])
    own_name = git_name(checkout) if commits else None

    def write() -> None:
        for memory_id, its_names in names.items():
            is_uncommitted = any(at_head[name] != REMOVED for name in its_names)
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
                engine.records.shared_news.add(News(memory_id, REMOVED, REMOVED, time.time()))
            elif memory_id in holdings:
                engine.checkouts.hold(root, memory_id, None)

    engine.commit(None, write)


def _record_old_unshare(request: Request, memory_id: str) -> bool:
    """In format 7, `share --off` removed the file and left no revision. Returns whether this was one."""
    table = request.engine.tables["project"]
    history = table.history(memory_id)
    shares = [each for each in history if each.action == "share" and is_me(each.revised_by)]
    news = request.engine.records.shared_news.of(memory_id)
    is_noticed = any(each.version == REMOVED for each in news)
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


def note_returns(request: Request, earlier: Mapping[str, str]) -> None:
    """`earlier` has the versions that some lessons had until now. A revert is news, and a checkout is not."""
    engine, checkout, returned = request.engine, request.checkout, {}
    with engine.locked():
        holdings = engine.checkouts.holdings(checkout.root)
        for memory_id, was in earlier.items():
            (name, now), seen = (
                holdings[memory_id],
                [*map(version_of, engine.tables["project"].history(memory_id))],
            )
            if now in seen and (was == REMOVED or (was in seen and seen.index(now) < seen.index(was))):
                returned[name] = News(memory_id, now, was, time.time())
    at_head = committed_versions(checkout, [*returned])
    commits = commits_by_name(checkout) if returned else {}

    def is_news(name: str, news: News) -> bool:
        if at_head[name] != news.version:
            return at_head[name] == news.earlier
        if len(its := commits.get(name, [])) < 2:
            return False
        return committed_versions(checkout, [name], f"{its[0].id}^")[name] == news.earlier

    for news in [news for name, news in returned.items() if is_news(name, news)]:
        # Coming back is another change than the file's first addition.
        noted = news._replace(earlier=news.earlier or news.version)
        engine.commit(None, partial(engine.records.shared_news.add, noted))
