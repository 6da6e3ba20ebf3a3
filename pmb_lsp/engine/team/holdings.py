"""Records which version of its lesson each file of a checkout holds, and stores the versions that are new."""

from collections.abc import Callable
from functools import cache, partial
from itertools import islice

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.memory import Memory
from pmb_lsp.engine.checkout.agent_writes import last_writer
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.state.shared_folder import SharedFolder
from pmb_lsp.engine.state.versions import follows_its_file, revision_of, version_of
from pmb_lsp.engine.team import identity, intake
from pmb_lsp.engine.team.commits import committed_versions, names_when_cloned
from pmb_lsp.engine.team.identity import describes, stored_name
from pmb_lsp.engine.team.intake import Arrival
from pmb_lsp.exchange.shared_files import FOLDER
from pmb_lsp.store.shares import Holding

_FILES_PER_COMMIT = 100
_UNKNOWN = "unknown"  # the version of a file that has never been read without a fault


def hold_files(request: Request, folder: SharedFolder, names: list[str]) -> None:
    """After `identify`. An unknown file becomes a new lesson, unless a memory stands in its way."""
    cloned, waiting = cache(partial(names_when_cloned, request.checkout)), iter(names)
    while some := list(islice(waiting, _FILES_PER_COMMIT)):
        request.engine.priority.give_way()
        _hold_some(request, folder, some, cloned)


def _hold_some(
    request: Request, folder: SharedFolder, names: list[str], cloned: Callable[[], set[str]]
) -> None:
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
