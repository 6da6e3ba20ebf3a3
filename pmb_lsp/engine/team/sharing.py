"""Sharing lessons through files in the repository. Only a person's own act adds or removes one."""

from pmb_lsp.contract.team import SharedView, Sharing
from pmb_lsp.domain.author import is_agent, is_teammate
from pmb_lsp.domain.errors import InvalidInputError, RefusedError
from pmb_lsp.domain.memory import Memory
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.shapes import memory_view
from pmb_lsp.engine.team.files import remove_file, writing_file
from pmb_lsp.engine.team.sync import follow_shared_files, read_shared_files
from pmb_lsp.exchange import shared_files
from pmb_lsp.exchange.shared_files import FOLDER, SharedLesson


def set_shared(request: Request, memory_id: str, shared: bool) -> SharedView:
    if is_agent(request.caller.author):
        raise RefusedError("only a person can share a lesson, or stop sharing it")
    engine, table = request.engine, request.engine.tables["project"]
    with engine.workbench.sharing:
        follow_shared_files(request)
        with engine.locked():
            memory = engine.catalog.get(memory_id)
            name = engine.records.shares.name_of(memory.id)
        name = name or shared_files.name_for(memory.content, memory.id)
        if not shared:
            remove_file(request, name)
        elif not memory.is_lesson or (memory.state, memory.scope) != ("live", "project"):
            raise InvalidInputError(f"{memory.id} cannot be shared: only a live lesson of this project can")
        else:
            # A teammate's file says all of it already, and may know an anchor that is not here.
            with writing_file(
                request, name, memory, () if is_teammate(memory.author) else SharedLesson._fields
            ):
                # From now on it has a person's backing, so no agent can change it.
                engine.commit(
                    None, lambda: table.revise(table.get(memory.id), "share", request.caller.author)
                )
    with engine.locked():
        return _view(request, engine.catalog.get(memory.id), name)


def list_shared(request: Request) -> Sharing:
    with request.engine.workbench.sharing:
        problems = read_shared_files(request)
    with request.engine.locked():
        linked = (
            (request.engine.catalog.find(each.memory_id), each)
            for each in request.engine.records.shares.all().values()
        )
        return {
            "lessons": [_view(request, m, each.name) for m, each in linked if m and each.digests],
            "problems": problems,
        }


def hidden(request: Request, ids: list[str]) -> list[str]:
    with request.engine.locked():
        return [
            each
            for each in ids
            if (memory := request.engine.catalog.find(each)) and not request.is_visible(memory)
        ]


def _view(request: Request, memory: Memory, name: str) -> SharedView:
    is_shared = (request.caller.checkout.root / FOLDER / name).exists()
    return {**memory_view(memory), "file": f"{FOLDER}/{name}", "shared": is_shared}
