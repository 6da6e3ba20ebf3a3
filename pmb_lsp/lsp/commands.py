"""The `pmb.*` commands. Each takes one object, and answers with JSON."""

from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from pmb_lsp.contract.api import Api
from pmb_lsp.contract.commands import ON_A_MEMORY, ON_A_REPOSITORY, Argument
from pmb_lsp.contract.views import Place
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


# Those that speak of places in the editor's own terms.
_ON_A_MEMORY: dict[str, Callable[[Api, str, Argument], object]] = {
    **ON_A_MEMORY,
    "pmb.locate": lambda api, memory_id, _: _as_uri(api.browsing.locate(memory_id=memory_id)),
    "pmb.reanchor": lambda api, memory_id, argument: api.corrections.edit(
        memory_id=memory_id,
        text=None,
        anchor=_anchor_at_cursor(argument),
        rule=None,
        why=None,
        revision=argument.revision,
    ),
    "pmb.allow": lambda api, memory_id, argument: api.corrections.allow(
        memory_id=memory_id,
        path=str(path_of(argument.require("uri", str))),
        line=argument.require("line", int),
    ),
}
_ON_A_REPOSITORY: dict[str, Callable[[Api, Argument], object]] = {
    **ON_A_REPOSITORY,
    "pmb.remember": lambda api, argument: api.memories.remember(
        text=argument.require("text", str),
        anchor=argument.get("anchor", str)
        or (None if argument.is_user_wide else _anchor_at_cursor(argument)),
        rule=argument.rule,
        scope=argument.get("scope", str) or "project",
        source=argument.get("source", str),
    ),
}
COMMANDS = [*_ON_A_MEMORY, *_ON_A_REPOSITORY, "pmb.open"]


def register_commands(server: MemoryServer) -> None:
    server.on_engine_change.append(KeptCorrections(server).announce)
    for name in COMMANDS:
        server.command(name)(_handler(name))


def _handler(name: str) -> Callable[..., Awaitable[object]]:
    async def handle(ls: MemoryServer, *arguments: object) -> object:  # pygls fills in `ls`
        try:
            # Lua writes an empty object as an empty array.
            return await _execute(ls, name, Argument(arguments[0] or {} if arguments else {}))
        except PmbError as error:
            raise JsonRpcException(
                str(error), types.LSPErrorCodes.RequestFailed, data_of(error) or None
            ) from error

    return handle


async def _execute(server: MemoryServer, name: str, argument: Argument) -> Any:
    if name == "pmb.open":
        memory_ids = argument.get("ids", list) or [argument.require("id", str)]
        server.in_background(_offer_actions(server, memory_ids, argument.get("uri", str)))
        return None
    first, *others = _links(server, None if argument.is_user_wide else argument.get("uri", str))
    if name in _ON_A_REPOSITORY:
        if memory_id := argument.get("id", str):
            first = await _owner([first, *others], memory_id)
        return await (first.call_aside if name in _PATIENT else first.call)(
            lambda api: _ON_A_REPOSITORY[name](api, argument)
        )
    memory_id = argument.require("id", str)
    owner = await _owner([first, *others], memory_id)
    answer: Any = await (owner.call_aside if name in _PATIENT else owner.call)(
        lambda api: _ON_A_MEMORY[name](api, memory_id, argument)
    )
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


def _as_uri(place: Place | None) -> dict[str, object] | None:
    return {"uri": Path(place["path"]).as_uri(), "line": place["line"]} if place else None


def _anchor_at_cursor(argument: Argument) -> str | None:
    if (line := argument.get("line", int)) is None:
        return None
    return f"{path_of(argument.require('uri', str))}:{line + 1}"


async def _offer_actions(server: MemoryServer, memory_ids: list[str], uri: str | None) -> None:
    """What a click on a lens does in a client that has no menu of its own."""

    async def run(name: str, memory_id: str, **extra: object) -> Any:
        return await _execute(server, name, Argument({"id": memory_id, "uri": uri, **extra}))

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
