"""The `pmb.*` commands. Each takes one object, and answers with JSON."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from pmb_lsp.contract.commands import ON_A_MEMORY, ON_A_REPOSITORY, Argument, perform
from pmb_lsp.domain.errors import InvalidInputError, NotFoundError, PmbError
from pmb_lsp.domain.memory import LESSON_KINDS
from pmb_lsp.domain.text import headline
from pmb_lsp.lsp.display import memory_actions
from pmb_lsp.lsp.documents import path_of
from pmb_lsp.lsp.link import EngineLink
from pmb_lsp.lsp.messages import ask, tell
from pmb_lsp.lsp.server import MemoryServer
from pmb_lsp.lsp.undo import KeptCorrections, offer_undo
from pmb_lsp.rpc.wire import data_of

_MENU_TEXT_LENGTH = 200
# These wait for indexing, or for the model.
_PATIENT = ("pmb.review", "pmb.list", "pmb.recall", "pmb.locate", "pmb.origin")

COMMANDS = [*ON_A_MEMORY, *ON_A_REPOSITORY, "pmb.open"]


def register_commands(server: MemoryServer) -> None:
    server.on_engine_change.append(KeptCorrections(server).announce)
    for name in COMMANDS:
        server.command(name)(_handler(name))


def _handler(name: str) -> Callable[..., Awaitable[object]]:
    async def handle(ls: MemoryServer, *arguments: object) -> object:  # pygls fills in `ls`
        try:
            # Lua writes an empty object as an empty array.
            return await _execute(ls, name, arguments[0] or {} if arguments else {})
        except PmbError as error:
            raise JsonRpcException(
                str(error), types.LSPErrorCodes.RequestFailed, data_of(error) or None
            ) from error

    return handle


async def _execute(server: MemoryServer, name: str, fields: Any) -> Any:
    argument = Argument(fields)
    if name == "pmb.open":
        memory_ids = argument.get("ids", list) or [argument.require("id", str)]
        server.in_background(_offer_actions(server, memory_ids, argument.get("uri", str)))
        return None
    uri, memory_id = argument.get("uri", str), argument.get("id", str)
    links = _links(server, None if argument.is_user_wide else uri)
    owner = await _owner(links, memory_id) if memory_id else links[0]
    if "line" in fields and not (argument.is_user_wide or argument.get("anchor", str)):
        fields = fields | {"path": str(path_of(argument.require("uri", str)))}
    call = owner.call_aside if name in _PATIENT else owner.call
    answer = await call(lambda api: perform(api, name, fields))
    if name == "pmb.forget" and argument.get("offerUndo", bool):
        server.in_background(offer_undo(server, owner, "Forgotten", answer, answer["also"]))
    return answer


def _links(server: MemoryServer, uri: str | None) -> list[EngineLink]:
    """The repository of a file or folder, or with none named, every open one."""
    if uri is None and server.folders.links:
        return server.folders.links
    if uri and (path := path_of(uri)) and (link := server.folders.link_for(path)):
        return [link]
    raise InvalidInputError(f"{uri} is outside the workspace's folders" if uri else "no folder is open")


async def _owner(links: Sequence[EngineLink], memory_id: str) -> EngineLink:
    for link in links[:-1]:
        try:
            await link.call(lambda api: api.browsing.show(memory_id=memory_id, patient=False))
        except NotFoundError:
            continue  # if the last has none either, it will say so
        return link
    return links[-1]


async def _offer_actions(server: MemoryServer, memory_ids: list[str], uri: str | None) -> None:
    """What a click on a lens does in a client that has no menu of its own."""

    async def run(name: str, memory_id: str, **extra: object) -> Any:
        return await _execute(server, name, {"id": memory_id, "uri": uri, **extra})

    try:
        memories = [await run("pmb.show", memory_id) for memory_id in memory_ids]
        titles = [headline(memory["content"], _MENU_TEXT_LENGTH) for memory in memories]
        if (title := await ask(server, "Which one?", titles) if len(titles) > 1 else titles[0]) is None:
            return
        memory = memories[titles.index(title)]
        offered = memory_actions(
            is_lesson=memory["kind"] in LESSON_KINDS, pinned=memory["pinned"], stale=bool(memory["stale"])
        )
        actions = {label: (name, extra) for label, name, extra in offered}
        if label := await ask(server, title, list(actions)):
            name, extra = actions[label]
            await run(name, memory["id"], **extra | {"offerUndo": True, "revision": memory["revision"]})
    except PmbError as error:
        tell(server, f"pmb-lsp: {error}", types.MessageType.Error)
