"""Records which version of its lesson each file of a checkout holds, and stores the versions that are new."""

from functools import cache, partial
from itertools import islice

from pmb_lsp.code.anchors.written import path_in
from pmb_lsp.domain.author import is_agent, teammate
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.memory import Draft, Memory
from pmb_lsp.engine.checkout.agent_writes import last_writer
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.state.shared_folder import SharedFolder
from pmb_lsp.engine.state.versions import follows_its_file, revision_of, version_of
from pmb_lsp.engine.team import identity, intake
from pmb_lsp.engine.team.commits import changes_by_name, cloned_commit, committed
from pmb_lsp.engine.team.identity import describes, stored_name
from pmb_lsp.engine.team.intake import Arrival
from pmb_lsp.exchange.shared_files import FOLDER
from pmb_lsp.store.shares import Holding
from pmb_lsp.workspace.merges import is_ancestor

_FILES_PER_COMMIT = 100


def hold_files(request: Request, folder: SharedFolder, names: list[str], since: str | None) -> None:
    """After `identify`. An unknown file becomes a new lesson, unless a memory stands in its way.

    `since` is the commit that was checked out at the last look.
    """
    engine, cloned = request.engine, cache(partial(cloned_commit, request.checkout))
    waiting = (each for each in names if each in folder.lessons)
    while some := list(islice(waiting, _FILES_PER_COMMIT)):
        engine.priority.give_way()
        drafts = {name: draft for name in some if (draft := _draft_of(request, folder, name))}
        arrivals = _arrivals(request, folder, drafts, since, cloned()) if drafts else {}
        with engine.locked():
            if arrivals or any(_new_holding(request, folder, name) for name in some):
                engine.commit(None, partial(_hold, request, folder, some, arrivals))


def _draft_of(request: Request, folder: SharedFolder, name: str) -> Draft | None:
    """None if the store has all that the file says."""
    engine, lesson = request.engine, folder.lessons[name]
    with engine.locked():
        here = request.catalog.find(folder.owners.get(name, ""))
        if name in folder.owners and not (here and follows_its_file(here)):
            return None
        is_held = here and here.state == "live" and version_of(here) == lesson.version
        history = engine.history(here) if here and not is_held else []
    known = here if is_held else revision_of(lesson.version, history)
    is_stored = known is not None and describes(known, lesson)
    if is_stored and known and here and not is_held:  # it has come back, which may be news
        is_an_agents = last_writer(engine, request.checkout.root / FOLDER / name)
        is_stored = not (is_an_agents or intake.displaces_own_words(known, here, history))
    if is_stored and known and not known.is_waiting:
        return None
    try:
        draft = intake.draft_of(request, lesson, known or here)
    except InvalidInputError as error:
        folder.refused[name] = str(error)
        return None
    if draft.is_waiting:
        folder.awaited[name] = path_in(lesson.anchor)
    return None if is_stored and draft.is_waiting else draft


def _arrivals(
    request: Request, folder: SharedFolder, drafts: dict[str, Draft], since: str | None, clone: str | None
) -> dict[str, Arrival]:
    checkout, head = request.checkout, folder.head or ""
    at_head = committed(checkout, drafts)
    # What is no newer than the clone is no change to the person.
    is_old = clone and (clone == head or is_ancestor(checkout, head, clone))
    at_clone = at_head if is_old else committed(checkout, drafts, clone) if clone else {}
    arrivals = {}
    for name, draft in drafts.items():
        lesson = folder.lessons[name]
        is_committed, was_cloned = (
            (each := at.get(name)) and each.version == lesson.version for at in (at_head, at_clone)
        )
        is_unsigned_change = (
            is_committed and name in folder.owners and not (lesson.corrected_by or was_cloned)
        )
        commits = changes_by_name(checkout, head, since).get(name) if is_unsigned_change else None
        agent = None if is_committed else last_writer(request.engine, checkout.root / FOLDER / name)
        writer = agent or teammate(
            commits[0].author if commits and commits[0].before else lesson.corrected_by or lesson.author
        )
        arrivals[name] = Arrival(lesson, draft, writer, bool(is_committed), clone if was_cloned else None)
    return arrivals


def _hold(request: Request, folder: SharedFolder, names: list[str], arrivals: dict[str, Arrival]) -> None:
    """In a transaction."""
    engine, root = request.engine, request.checkout.root
    for name in names:
        arrival, file_id = arrivals.get(name), folder.lessons[name].id
        if arrival and name in folder.owners:
            if (here := request.catalog.find(folder.owners[name])) and follows_its_file(here):
                intake.update(request, arrival, here, folder.head or "")
        elif arrival and (imported := _imported_twin(request, folder, arrival)):
            folder.owners[name] = imported.id
            intake.take_over(request, arrival, imported, folder.head or "")
        elif arrival and (twin := identity.standing_in_the_way(request, arrival.lesson)):
            folder.twins[name] = twin
            engine.checkouts.watch(root, twin)
        elif arrival:
            wanted = None if name in folder.copies else identity.id_for_new(engine, file_id)
            folder.owners[name] = intake.add(request, arrival, wanted)
        if holding := _new_holding(request, folder, name):
            link = engine.records.shares.link_copy if name in folder.copies else engine.records.shares.link
            link(holding.name, file_id, folder.owners[name])
            engine.checkouts.hold(root, folder.owners[name], holding)


def _imported_twin(request: Request, folder: SharedFolder, arrival: Arrival) -> Memory | None:
    """An agent cannot take over a person's lesson by writing a file with its words."""
    return None if is_agent(arrival.writer) else identity.imported_twin(request, folder, arrival.lesson)


def _new_holding(request: Request, folder: SharedFolder, name: str) -> Holding | None:
    """None if it is on record with the file's id, or if the file keeps the version that it last had."""
    engine, lesson, owner = request.engine, folder.lessons[name], folder.owners.get(name)
    if (
        owner is None
        or name in folder.refused
        or engine.tables["project"].get(owner).state in ("deleted", "moved")
    ):
        return None
    holding = Holding(stored_name(name), lesson.version)
    is_linked = not lesson.id or engine.records.shares.by_id(lesson.id)
    return (
        None
        if is_linked and holding == engine.checkouts.holdings(request.checkout.root).get(owner)
        else holding
    )
