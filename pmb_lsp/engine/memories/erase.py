"""Erases a memory and its copies. Each erasure is noted before it begins, so the next start finishes it."""

import logging
import shutil
from collections.abc import Iterable
from contextlib import closing
from functools import partial

from pmb_lsp.contract.sentences import named
from pmb_lsp.contract.views import Deleted
from pmb_lsp.domain.author import is_teammate
from pmb_lsp.domain.errors import ChangedMeanwhileError, UnavailableError
from pmb_lsp.domain.memory import Memory, Scope
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.memories.permissions import as_seen
from pmb_lsp.engine.memories.relatives import erased_with
from pmb_lsp.engine.memories.summaries import file_sentence
from pmb_lsp.engine.shapes import memory_view
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.engine.team.files import file_of, remove_file
from pmb_lsp.recall.words import terms
from pmb_lsp.store.backups import erase_from_backups
from pmb_lsp.store.database import Database
from pmb_lsp.store.erasure import erase_traces
from pmb_lsp.workspace.registry import StoreFolder

log = logging.getLogger(__name__)

_OUT_OF_REACH = [
    "the transcripts and contexts of agents that were told it",
    "exports, and backups that you keep outside the home",
    "a rules file that it came from or was exported to",
    "git's history, if it was shared or came from a rules file",
]

_Texts = dict[str, set[str]]  # each memory's wordings


def delete(
    request: Request, memory_id: str, revision: int | None = None, along: list[str] | None = None
) -> Deleted:
    """`along` has the ids that the person was shown as going with it. Asking again does no harm."""
    engine = request.engine
    with engine.locked():
        memory, *_ = _to_erase(request, memory_id, revision, along)
    # The file goes first: an erasure that is finished after a crash knows no checkout.
    name = None if memory.state == "deleted" or is_teammate(memory.author) else file_of(request, memory)
    if name:
        with engine.workbench.sharing:
            remove_file(request, name)
    with engine.locked():
        to_erase = _to_erase(request, memory_id, revision, along)

        def note(scope: Scope) -> list[str]:
            ids = [each.id for each in to_erase if scope in ("project", each.scope)]
            engine.erasures[scope].add(ids, request.author)
            return ids

        # This repository notes them all, at once. Any engine can finish those that are user-wide.
        ids = engine.commit(request.key, partial(note, "project"))
        engine.commit(None, partial(note, "user"), "user")
    missed = _erase_noted(engine)
    memory, *others = to_erase
    with engine.locked():
        if survivor := engine.catalog.find(memory.details.get("merged_into", "")):
            missed.append(f"the memory {survivor.id}, which it was merged into")
    also = f"With it went {named([*map(memory_view, others)])}." if others else None
    unreachable = [*missed, *_OUT_OF_REACH]
    sentences = ["Erased.", also, name and file_sentence(name, existed=True, exists=False)]
    done = " ".join([*filter(None, sentences), f"Copies may remain in: {'; '.join(unreachable)}."])
    return {"ids": ids, "also": also, "unreachable": unreachable, "done": done, "undo": None}


def resume_erasures(engine: Engine) -> None:
    """At an elected engine's start, before it opens the vectors."""
    try:
        with engine.locked():
            if engine.erasures["project"].count():
                _drop_vectors(engine)
        for place in _erase_noted(engine):
            log.warning("an erasure was resumed, and copies may remain in %s", place)
    except (UnavailableError, OSError) as error:  # the memory is still of use on a full disk
        log.warning("an erasure is left for the next start: %s", error)


def settle_erasures(engine: Engine) -> None:
    """Strike off those whose vectors, which are erased in the background, have gone too."""
    with engine.locked():
        table = engine.erasures["project"]
        if not engine.vectors.busy and (waiting := table.awaiting_vectors()):
            if engine.vectors.state != "ready":
                _drop_vectors(engine)
            table.finish(waiting)


def _to_erase(
    request: Request, memory_id: str, revision: int | None, along: list[str] | None
) -> list[Memory]:
    """The memory first. Call with the lock."""
    engine = request.engine
    request.require_person("delete a memory; an agent can forget one")
    if blank := engine.catalog.deleted(memory_id):
        return [blank]
    memory = as_seen(request, memory_id, revision)
    others = erased_with(engine, memory)
    if along is not None and (unseen := [memory_view(each) for each in others if each.id not in along]):
        message = f"It has changed meanwhile, and would also take {named(unseen)}."
        raise ChangedMeanwhileError(message, memory.revision)
    return [memory, *others]


def _erase_noted(engine: Engine) -> list[str]:
    """Returns the copies that could not be reached. Backups can be large, so it leaves the lock for them."""
    with engine.workbench.erasing:
        with engine.locked():
            noted = dict(each for table in engine.erasures.values() for each in table.awaiting_texts())
            revisions = _revisions_of(engine, noted)
        while noted:
            # Copies go first: once the memory itself is gone, nothing says what to look for.
            texts: _Texts = {memory_id: set() for memory_id in noted}
            for revision in revisions:
                texts[revision.id].add(revision.content)
            missed = _erase_copies(engine, texts, _stores_that_knew(engine, revisions))
            with engine.locked():
                before, revisions = revisions, _revisions_of(engine, noted)
                if revisions == before:  # else one was changed meanwhile, and may have new copies
                    engine.workbench.pasts.clear()  # their examples quote commands
                    return missed + _erase_here(engine, texts, noted)
    return []


def _revisions_of(engine: Engine, ids: Iterable[str]) -> list[Memory]:
    return [each for key in ids for table in engine.tables.values() for each in table.history(key)]


def _erase_here(engine: Engine, texts: _Texts, noted: dict[str, str]) -> list[str]:
    own = [table.database for table in engine.tables.values()]
    for database in own:
        _erase_traces(database, texts)
    for scope in engine.tables:
        engine.commit(None, partial(_erase_memories, engine, scope, noted), scope)
    if busy := [_busy_log(database) for database in own if not database.empty_log()]:
        return busy
    engine.erasures["project"].await_vectors(noted)
    engine.erasures["user"].finish(noted)  # it has no vectors on disk
    return []


def _drop_vectors(engine: Engine) -> None:
    if engine.store.vectors.exists():
        shutil.rmtree(engine.store.vectors)


def _erase_memories(engine: Engine, scope: Scope, noted: dict[str, str]) -> None:
    table = engine.tables[scope]
    for memory_id, by in noted.items():
        if (history := table.history(memory_id)) and history[-1].state not in ("deleted", "moved"):
            table.erase(history[-1], "deleted", by)


def _stores_that_knew(engine: Engine, revisions: list[Memory]) -> list[StoreFolder]:
    """Other repositories' agents may have been told a memory that is, or was, user-wide."""
    if all(each.scope == "project" for each in revisions):
        return []
    stores = map(StoreFolder, engine.store.path.parent.iterdir())
    return [store for store in stores if store != engine.store and store.database.exists()]


def _erase_copies(engine: Engine, texts: _Texts, stores: list[StoreFolder]) -> list[str]:
    missed = []
    for store in stores:
        try:
            with closing(Database(store.database, may_migrate=engine.elected)) as database:
                _erase_traces(database, texts)
                missed += erase_from_backups(database.path, texts, terms)
                missed += [] if database.empty_log() else [_busy_log(database)]
        except UnavailableError as error:
            missed.append(f"another repository's store ({error})")
    for table in engine.tables.values():
        missed += erase_from_backups(table.database.path, texts, terms)
    return missed


def _erase_traces(database: Database, texts: _Texts) -> None:
    with database.transaction():
        for memory_id, wordings in texts.items():
            erase_traces(database, memory_id, wordings, terms)


def _busy_log(database: Database) -> str:
    return f"{database.path}-wal, while another process reads it"
