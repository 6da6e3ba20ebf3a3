"""The `pmb.*` commands. Each takes one object, and answers with JSON."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from pmb_lsp.domain.errors import InvalidInputError, NotFoundError, PmbError
from pmb_lsp.domain.memory import LESSON_KINDS
from pmb_lsp.domain.text import headline
from pmb_lsp.lsp.display import memory_actions
from pmb_lsp.lsp.documents import path_of
from pmb_lsp.lsp.link import EngineLink
from pmb_lsp.lsp.server import MemoryServer
from pmb_lsp.rpc.api import Api

_Value = TypeVar("_Value")
_MENU_TEXT_LENGTH = 200
# These wait for indexing, or for the model.
_PATIENT = ("pmb.review", "pmb.list", "pmb.recall")


class _Argument:
    def __init__(self, fields: object) -> None:
        if not isinstance(fields, dict):
            raise InvalidInputError("a command takes one object as its argument")
        self._fields = fields
        self.rule = fields.get("rule")  # a pattern or an object; the engine checks it

    def get(self, name: str, kind: type[_Value]) -> _Value | None:
        value = self._fields.get(name)
        if value is not None and type(value) is not kind:
            raise InvalidInputError(f"{name} must be of type {kind.__name__}, not {type(value).__name__}")
        return value

    def require(self, name: str, kind: type[_Value]) -> _Value:
        if (value := self.get(name, kind)) is None:
            raise InvalidInputError(f"{name} is missing")
        return value


_ON_A_MEMORY: dict[str, Callable[[Api, str, _Argument], object]] = {
    "pmb.show": lambda api, memory_id, _: api.browsing.show(memory_id=memory_id, patient=False),
    "pmb.forget": lambda api, memory_id, _: api.corrections.forget(memory_id=memory_id),
    "pmb.confirm": lambda api, memory_id, _: api.corrections.confirm(memory_id=memory_id),
    "pmb.reanchor": lambda api, memory_id, argument: api.corrections.edit(
        memory_id=memory_id, text=None, anchor=_anchor_at_cursor(argument), rule=None, why=None
    ),
    "pmb.allow": lambda api, memory_id, argument: api.corrections.allow(
        memory_id=memory_id,
        path=str(path_of(argument.require("uri", str))),
        line=argument.require("line", int),
    ),
    "pmb.restore": lambda api, memory_id, _: api.corrections.restore(memory_id=memory_id),
    "pmb.markFollowed": lambda api, memory_id, _: api.evidence.mark_lesson(
        memory_id=memory_id, followed=True
    ),
    "pmb.markIgnored": lambda api, memory_id, _: api.evidence.mark_lesson(
        memory_id=memory_id, followed=False
    ),
    "pmb.pin": lambda api, memory_id, argument: api.corrections.pin(
        memory_id=memory_id, pinned=argument.get("pinned", bool) is not False
    ),
    "pmb.edit": lambda api, memory_id, argument: api.corrections.edit(
        memory_id=memory_id,
        text=argument.get("text", str),
        anchor=argument.get("anchor", str),
        rule=argument.rule,
        why=argument.get("why", str),
    ),
}
_ON_A_REPOSITORY: dict[str, Callable[[Api, _Argument], object]] = {
    "pmb.review": lambda api, _: api.browsing.review(),
    "pmb.list": lambda api, argument: api.browsing.memories(
        kind=argument.get("kind", str), forgotten=bool(argument.get("forgotten", bool))
    ),
    "pmb.recall": lambda api, argument: api.search.recall(
        query=argument.require("query", str), top_k=argument.get("topK", int) or 10
    ),
    "pmb.impact": lambda api, argument: api.evidence.impact(
        window_days=argument.get("windowDays", int) or 30
    ),
    "pmb.remember": lambda api, argument: api.memories.remember(
        text=argument.require("text", str),
        anchor=argument.get("anchor", str) or _anchor_at_cursor(argument),
        rule=argument.rule,
        scope=argument.get("scope", str) or "project",
    ),
}


def register_commands(server: MemoryServer) -> None:
    for name in [*_ON_A_MEMORY, *_ON_A_REPOSITORY, "pmb.open"]:
        server.command(name)(_handler(name))


def _handler(name: str) -> Callable[..., Awaitable[object]]:
    async def handle(ls: MemoryServer, *arguments: object) -> object:  # pygls fills in `ls`
        try:
            # Lua writes an empty object as an empty array.
            return await _execute(ls, name, _Argument(arguments[0] or {} if arguments else {}))
        except PmbError as error:
            raise JsonRpcException(str(error), types.LSPErrorCodes.RequestFailed) from error

    return handle


async def _execute(server: MemoryServer, name: str, argument: _Argument) -> Any:
    if name == "pmb.open":
        memory_ids = argument.get("ids", list) or [argument.require("id", str)]
        server.in_background(_offer_actions(server, memory_ids, argument.get("uri", str)))
        return None
    first, *others = _links(server, argument.get("uri", str))
    if name in _ON_A_REPOSITORY:
        return await (first.call_aside if name in _PATIENT else first.call)(
            lambda api: _ON_A_REPOSITORY[name](api, argument)
        )
    memory_id = argument.require("id", str)
    owner = await _owner([first, *others], memory_id)
    return await owner.call(lambda api: _ON_A_MEMORY[name](api, memory_id, argument))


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


def _anchor_at_cursor(argument: _Argument) -> str | None:
    if (line := argument.get("line", int)) is None:
        return None
    return f"{path_of(argument.require('uri', str))}:{line + 1}"


async def _offer_actions(server: MemoryServer, memory_ids: list[str], uri: str | None) -> None:
    """What a click on a lens does in a client that has no menu of its own."""

    async def run(name: str, memory_id: str, **extra: object) -> Any:
        return await _execute(server, name, _Argument({"id": memory_id, "uri": uri, **extra}))

    try:
        memories = [await run("pmb.show", memory_id) for memory_id in memory_ids]
        titles = [headline(memory["content"], _MENU_TEXT_LENGTH) for memory in memories]
        chosen = await _choose(server, "Which one?", titles) if len(memories) > 1 else 0
        if chosen is None:
            return
        memory = memories[chosen]
        actions = memory_actions(
            is_lesson=memory["kind"] in LESSON_KINDS, pinned=memory["pinned"], stale=bool(memory["stale"])
        )
        if (picked := await _choose(server, titles[chosen], [label for label, _, _ in actions])) is None:
            return
        _, name, extra = actions[picked]
        await run(name, memory["id"], **extra)
        if name == "pmb.forget" and await _choose(server, f"Forgotten: {titles[chosen]}", ["Undo"]) == 0:
            await run("pmb.restore", memory["id"])
    except PmbError as error:
        server.window_show_message(types.ShowMessageParams(types.MessageType.Error, f"pmb-lsp: {error}"))


async def _choose(server: MemoryServer, message: str, labels: list[str]) -> int | None:
    # VS Code makes [text](target) in a message a live link.
    inert = message.replace("](", "]\u200b(")
    actions = [types.MessageActionItem(label) for label in labels]
    reply = await server.window_show_message_request_async(
        types.ShowMessageRequestParams(types.MessageType.Info, inert, actions)
    )
    return labels.index(reply.title) if reply and reply.title in labels else None
