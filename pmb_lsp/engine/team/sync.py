"""Keeps each checkout's shared lessons as its files have them."""

import logging
from functools import partial
from itertools import product

from pmb_lsp.domain.author import ENGINE
from pmb_lsp.domain.errors import PmbError
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.pacing import Pace
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.engine.state.shared_folder import Look, SharedFolder
from pmb_lsp.engine.team.folder import glance_at, look_at, read_changed
from pmb_lsp.engine.team.holdings import hold_files
from pmb_lsp.engine.team.identity import identify
from pmb_lsp.engine.team.removals import note_removals
from pmb_lsp.exchange.shared_files import FOLDER
from pmb_lsp.workspace.checkout import head_commit

log = logging.getLogger(__name__)

_MAX_READINGS = 3


class SharedFileWatcher:
    """Polls one checkout for changes that no request has noticed."""

    def __init__(self, pace: Pace) -> None:
        self._pace = pace  # of the looks at every file
        self.has_seen_a_change = True

    def poll(self, request: Request) -> None:
        """It reads a change at the next poll, by when git has finished, or an agent's hook has spoken."""
        if self.has_seen_a_change:
            follow_shared_files(request)
        if self._pace.is_due:
            with self._pace.polling():
                self.has_seen_a_change = has_unread_files(request)
        else:
            self.has_seen_a_change = has_unread_files(request, at_a_glance=True)


def follow_shared_files(request: Request) -> None:
    """It costs a stat of each file while they are as they were. Call it outside the engine's lock."""
    engine, root = request.engine, request.checkout.root
    with engine.workbench.sharing:
        folder = engine.workbench.shared_folders[root]
        # A reading changes lessons and what is awaited, so a second one finds that all is settled.
        for _ in range(_MAX_READINGS):
            look = look_at(request.checkout, folder)
            if look == folder.look and not engine.checkouts.has_changed(root):
                return
            try:
                _read(request, folder, look)
            except BaseException:  # a full disk, say. The next call starts afresh
                engine.workbench.shared_folders.pop(root, None)
                raise


def try_shared_files(request: Request, patience: float = -1) -> None:
    """For a request that can do without the newest. `patience` bounds its wait for another's reading."""
    if not (sharing := request.engine.workbench.sharing).acquire(timeout=patience):
        return
    try:
        follow_shared_files(request)
    except (PmbError, OSError) as error:
        log.warning("shared lessons could not be read: %s", error)
    finally:
        sharing.release()


def has_unread_files(request: Request, *, at_a_glance: bool = False) -> bool:
    """It waits for no lock, and is true until they have all been read. A glance misses an edit in place."""
    checkout, folder = request.checkout, request.engine.workbench.shared_folders.get(request.checkout.root)
    if folder is None or (last := folder.look) is None or request.engine.checkouts.has_changed(checkout.root):
        return True
    try:
        return last.glance != glance_at(checkout) if at_a_glance else last != look_at(checkout, folder)
    except OSError:  # reading them reports it
        return True


def _read(request: Request, folder: SharedFolder, look: Look) -> None:
    engine, root = request.engine, request.checkout.root
    last, folder.look = folder.look, None
    with engine.locked():
        changed, holdings = engine.checkouts.take_changed(root), engine.checkouts.holdings(root)
        held = {each.name for each in holdings.values() if each.version}
    since = folder.head
    if last is None or last.glance != look.glance:
        folder.head = head_commit(request.checkout)
    names = _unsettled(folder, read_changed(request.checkout, folder, look.stamps, held), changed, last, look)
    folder.copies -= names
    for name, found in product(names, (folder.owners, folder.twins, folder.refused, folder.awaited)):
        found.pop(name, None)
    if present := sorted(names & look.stamps.keys()):
        with engine.locked():
            identify(request, folder, present)
        hold_files(request, folder, present, since)
    with engine.locked():
        owners = set(folder.owners.values())
        gone = [
            key for key, each in engine.checkouts.holdings(root).items() if each.version and key not in owners
        ]
    if gone or folder.head != since:
        note_removals(request, folder, gone, since)
    _tidy(request)
    for name in names:
        if fault := folder.unreadable.get(name) or folder.refused.get(name):
            log.warning("%s/%s was skipped: %s", FOLDER, name, fault)
    folder.look = look


def _unsettled(
    folder: SharedFolder, files: set[str], memories: set[str], last: Look | None, look: Look
) -> set[str]:
    """These changed files, and those that depend on them, on these memories or on new code."""
    names = files | {name for name, owner in folder.owners.items() if owner in memories}
    names |= {
        name
        for name, path in folder.awaited.items()
        if not last or last.awaited.get(path) != look.awaited[path]
    }
    twins = memories | {folder.owners[name] for name in names if name in folder.owners}
    names |= {name for name, twin in folder.twins.items() if twin in twins}
    return names | folder.copies if names else names


def _tidy(request: Request) -> None:
    engine, root = request.engine, request.checkout.root
    with engine.locked():
        for removed in engine.checkouts.removed():
            engine.workbench.shared_folders.pop(removed, None)
            engine.commit(None, partial(engine.checkouts.drop, removed))
        if abandoned := engine.checkouts.abandoned(root):
            engine.commit(None, partial(_make_newest, engine, abandoned))


def _make_newest(engine: Engine, lessons: list[Memory]) -> None:
    """What was merged into a lesson that no checkout has any more stands by itself again."""
    table = engine.tables["project"]
    for lesson in map(engine.checkouts.made_newest, lessons):
        merged = engine.pairs["project"].ever_merged_into(lesson.id) if lesson.state != "live" else []
        for twin in map(table.get, merged):
            details = twin.details.copy()
            if twin.state == "merged" and details.pop("merged_into", None) == lesson.id:
                table.revise(
                    twin, "restore", ENGINE, f"{lesson.id} has lost its file", state="live", details=details
                )
