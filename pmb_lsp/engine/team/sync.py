"""Keeps each checkout's shared lessons as its files have them."""

import logging
import time
from collections.abc import Callable
from functools import cache, partial
from itertools import islice

from pmb_lsp.domain.errors import InvalidInputError, PmbError
from pmb_lsp.domain.memory import Memory
from pmb_lsp.engine.checkout.agent_writes import last_writer
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.state.versions import follows_its_file, revision_of, version_of
from pmb_lsp.engine.state.workbench import SharedFolder
from pmb_lsp.engine.team import identity, intake
from pmb_lsp.engine.team.commits import committed_versions, names_when_cloned
from pmb_lsp.engine.team.folder import Look, glance_at, look_at, read_changed
from pmb_lsp.engine.team.identity import describes, stored_name
from pmb_lsp.engine.team.intake import Arrival
from pmb_lsp.engine.team.news import note_removals, note_returns
from pmb_lsp.exchange.shared_files import FOLDER, id_in
from pmb_lsp.store.shares import Holding
from pmb_lsp.workspace.checkout import head_commit

log = logging.getLogger(__name__)

_FILES_PER_COMMIT = 100
_MAX_READINGS = 3
_REST_FACTOR = 2_000  # between looks at every file, the watcher rests this many times as long as one takes
_UNKNOWN = "unknown"  # the version of a file that has never been read without a fault


class SharedFileWatcher:
    """Polls one checkout for changes that no request has noticed."""

    def __init__(self) -> None:
        self._next_look = 0.0
        self._is_due = True

    def poll(self, request: Request) -> None:
        """It reads a change at the next poll, by when git has finished, or an agent's hook has spoken."""
        if self._is_due:
            follow_shared_files(request)
        if (now := time.monotonic()) < self._next_look:
            self._is_due = has_unread_files(request, at_a_glance=True)
        else:
            started, self._is_due = time.thread_time(), has_unread_files(request)
            self._next_look = now + _REST_FACTOR * (time.thread_time() - started)


def follow_shared_files(request: Request) -> None:
    """It costs a stat of each file while they are as they were. Call it outside the engine's lock."""
    engine, root = request.engine, request.checkout.root
    with engine.workbench.sharing:
        folder = engine.workbench.shared_folders[root]
        # A reading changes lessons and what is awaited, so a second one finds that all is settled.
        for _ in range(_MAX_READINGS):
            if (
                look := look_at(request.checkout, folder)
            ) == folder.look and not engine.checkouts.has_changed(root):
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
    if folder is None or request.engine.checkouts.has_changed(checkout.root):
        return True
    try:
        return (
            folder.glance != glance_at(checkout) if at_a_glance else folder.look != look_at(checkout, folder)
        )
    except OSError:  # reading them reports it
        return True


def _read(request: Request, folder: SharedFolder, look: Look) -> None:
    engine, root = request.engine, request.checkout.root
    last, folder.look, folder.glance = folder.look, None, None
    with engine.locked():
        changed, before = engine.checkouts.take_changed(root), dict(engine.checkouts.holdings(root))
    names = read_changed(request.checkout, folder, look.stamps)
    names |= {name for name, each in (*folder.owners.items(), *folder.twins.items()) if each in changed}
    awaited = last.awaited if isinstance(last, Look) else {}
    names |= {name for name, path in folder.awaited.items() if awaited.get(path) != look.awaited[path]}
    released = {folder.owners[name] for name in names if name in folder.owners}
    names |= {name for name, twin in folder.twins.items() if twin in released}
    names |= folder.copies.keys() if names else set()
    for by_name in (folder.owners, folder.twins, folder.copies, folder.awaited):
        for name in names:
            by_name.pop(name, None)
    present = sorted(names & look.stamps.keys())
    if present:
        with engine.locked():
            _identify(request, folder, present, before)
    cloned, waiting = cache(partial(names_when_cloned, request.checkout)), iter(present)
    while some := list(islice(waiting, _FILES_PER_COMMIT)):
        engine.priority.give_way()
        _take(request, folder, some, cloned)
    _ask_git(request, folder, before, has_moved=not isinstance(last, Look) or last.glance != look.glance)
    _tidy(request)
    for name in folder.faults.keys() & names:
        log.warning("%s/%s was skipped: %s", FOLDER, name, folder.faults[name])
    folder.look, folder.glance = look, look.glance


def _identify(request: Request, folder: SharedFolder, names: list[str], before: dict[str, Holding]) -> None:
    """Gives each file that is a known lesson its owner. Of two with one id, the first to have it keeps it."""
    held = {holding.name: memory_id for memory_id, holding in before.items() if holding.version}
    by_file_id: dict[str, str] = {}
    taken, file_ids = set(folder.owners.values()), {name: _id_of(request, folder, name) for name in names}
    owners = {name: identity.by_id(request.engine, each) for name, each in file_ids.items() if each}
    for name in sorted(
        owners, key=lambda each: not (owners[each] and held.get(stored_name(each)) == owners[each])
    ):
        first = by_file_id.setdefault(file_ids[name], name)
        if first != name or owners[name] in taken:
            rivals = (other for other, owner in folder.owners.items() if owner == owners[name])
            folder.copies[name], file_ids[name] = next(rivals, first), ""
        elif owner := owners[name]:
            folder.owners[name] = owner
            taken.add(owner)
    unknown = [name for name in names if name not in folder.owners]
    # By name first, so that a copy of a file is not taken for that file renamed.
    for name, with_text in ((name, with_text) for with_text in (False, True) for name in unknown):
        text = folder.lessons[name].text if with_text and name in folder.lessons else ""
        owner = None if file_ids[name] or name in folder.copies else held.get(stored_name(name))
        if owner is None or owner in taken:
            owner = identity.by_name_or_text(request, name, file_ids[name], text, taken)
        if owner and name not in folder.owners:
            folder.owners[name] = owner
            taken.add(owner)


def _id_of(request: Request, folder: SharedFolder, name: str) -> str:
    if name in folder.lessons:
        return folder.lessons[name].id
    try:
        return id_in(request.checkout.root / FOLDER / name) if folder.stamps[name] else ""
    except OSError:  # which is its fault already
        return ""


def _take(request: Request, folder: SharedFolder, names: list[str], cloned: Callable[[], set[str]]) -> None:
    engine, root = request.engine, request.checkout.root
    arrivals = _arrivals(request, folder, names)
    came_with_the_clone = cloned() if arrivals.keys() - folder.owners.keys() else set()

    def write() -> None:
        for name in names:
            arrival, owner = arrivals.get(name), folder.owners.get(name)
            if arrival and owner is None:
                if twin := identity.standing_in_the_way(request, arrival.lesson):
                    folder.twins[name] = twin
                    engine.checkouts.watch(root, twin)
                    continue
                wanted = identity.id_for_new(engine, _own_id(folder, name))
                owner = folder.owners[name] = intake.add(
                    request, arrival, wanted, is_news=name not in came_with_the_clone
                )
            elif arrival and owner and (here := request.catalog.find(owner)) and follows_its_file(here):
                intake.update(request, arrival, here)
            if owner and (holding := _new_holding(request, folder, name, owner)):
                engine.records.shares.link(holding.name, _own_id(folder, name), owner)
                engine.checkouts.hold(root, owner, holding)

    with engine.locked():
        if arrivals or any(_is_unrecorded(request, folder, name) for name in names):
            engine.commit(None, write)


def _arrivals(request: Request, folder: SharedFolder, names: list[str]) -> dict[str, Arrival]:
    """Of the files that say what the store does not have."""
    arrivals = {}
    for name in (each for each in names if each in folder.lessons):
        lesson = folder.lessons[name]
        folder.faults.pop(name, None)
        with request.engine.locked():
            here = request.catalog.find(folder.owners.get(name, ""))
            if name in folder.owners and not (here and follows_its_file(here)):
                continue
            known = here and _revision_for(request, here, lesson.version)
        if known and describes(known, lesson) and not known.is_waiting:
            continue
        try:
            draft = intake.draft_of(request, lesson, known or here)
        except InvalidInputError as error:
            folder.faults[name] = str(error)
            continue
        if draft.is_waiting:
            folder.awaited[name] = intake.path_in(lesson.anchor)
        if not (known and describes(known, lesson) and draft.is_waiting):
            arrivals[name] = Arrival(lesson, draft)
    for name, version in committed_versions(request.checkout, [*arrivals]).items():
        if version != arrivals[name].lesson.version:
            agent = last_writer(request.engine, request.checkout.root / FOLDER / name)
            arrivals[name] = arrivals[name]._replace(agent=agent, is_committed=False)
    return arrivals


def _revision_for(request: Request, here: Memory, version: str) -> Memory | None:
    is_held = here.state == "live" and version_of(here) == version
    return here if is_held else revision_of(version, request.engine.history(here))


def _own_id(folder: SharedFolder, name: str) -> str:
    return folder.lessons[name].id if name in folder.lessons and name not in folder.copies else ""


def _is_unrecorded(request: Request, folder: SharedFolder, name: str) -> bool:
    return name in folder.owners and _new_holding(request, folder, name, folder.owners[name]) is not None


def _new_holding(request: Request, folder: SharedFolder, name: str, owner: str) -> Holding | None:
    """None if it and the file's id are on record. A file with a fault keeps its last good version."""
    engine = request.engine
    known = engine.checkouts.holdings(request.checkout.root).get(owner)
    if (newest := engine.tables["project"].get(owner)).state in ("deleted", "moved"):
        return None
    if name in folder.faults:
        version = (known and known.version) or version_of(newest) or _UNKNOWN
    else:
        version = folder.lessons[name].version
    holding, file_id = Holding(stored_name(name), version), _own_id(folder, name)
    return None if holding == known and (not file_id or engine.records.shares.by_id(file_id)) else holding


def _ask_git(request: Request, folder: SharedFolder, before: dict[str, Holding], *, has_moved: bool) -> None:
    """Whether a file that is gone was removed, or is only on another branch; and likewise of what returns."""
    with request.engine.locked():
        now = request.engine.checkouts.holdings(request.checkout.root)
        owners = set(folder.owners.values())
        gone = [key for key, each in now.items() if each.version and key not in owners]
        returned = {
            key: each.version for key, each in before.items() if now.get(key, each).version != each.version
        }
    since = folder.head
    if has_moved:
        folder.head = head_commit(request.checkout)
    if gone or folder.head != since:
        note_removals(request, folder, gone, since)
    if returned:
        note_returns(request, returned)


def _tidy(request: Request) -> None:
    engine, root = request.engine, request.checkout.root
    with engine.locked():
        for removed in engine.checkouts.removed():
            engine.commit(None, partial(engine.checkouts.drop, removed))
        if abandoned := engine.checkouts.abandoned(root):
            engine.commit(None, lambda: [engine.checkouts.made_newest(each).id for each in abandoned])
