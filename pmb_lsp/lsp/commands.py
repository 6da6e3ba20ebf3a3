"""The `pmb.*` commands. Each takes one object, and answers with JSON."""

from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from pmb_lsp.domain.errors import InvalidInputError, NotFoundError, PmbError
from pmb_lsp.domain.memory import LESSON_KINDS
from pmb_lsp.domain.text import headline, printable
from pmb_lsp.lsp.display import memory_actions
from pmb_lsp.lsp.documents import path_of
from pmb_lsp.lsp.link import EngineLink
from pmb_lsp.lsp.server import MemoryServer
from pmb_lsp.lsp.undo import KeptCorrections, choose, offer_undo
from pmb_lsp.rpc.api import Api
from pmb_lsp.rpc.impact import describe_impact
from pmb_lsp.rpc.views import Place

_Value = TypeVar("_Value")
_MENU_TEXT_LENGTH = 200
# These wait for indexing, or for the model.
_PATIENT = ("pmb.review", "pmb.list", "pmb.recall", "pmb.locate", "pmb.origin")


class _Argument:
    def __init__(self, fields: object) -> None:
        if not isinstance(fields, dict):
            raise InvalidInputError("a command takes one object as its argument")
        self._fields = fields
        self.rule = fields.get("rule")  # a pattern or an object; the engine checks it
        self.is_user_wide = fields.get("scope") == "user"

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
    "pmb.locate": lambda api, memory_id, _: _as_uri(api.browsing.locate(memory_id=memory_id)),
    "pmb.origin": lambda api, memory_id, _: api.history.origin(memory_id=memory_id),
    "pmb.undo": lambda api, memory_id, _: api.corrections.undo(memory_id=memory_id),
    "pmb.accept": lambda api, memory_id, _: api.corrections.accept(memory_id=memory_id),
    "pmb.history": lambda api, memory_id, _: api.browsing.history(memory_id=memory_id),
    "pmb.move": lambda api, memory_id, argument: api.corrections.move(
        memory_id=memory_id, scope=argument.require("scope", str)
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
    "pmb.report": lambda api, argument: {
        "text": printable(
            "\n".join(describe_impact(api.evidence.impact(window_days=argument.get("windowDays", int) or 30)))
        )
    },
    "pmb.told": lambda api, argument: api.browsing.told(limit=argument.get("limit", int) or 20),
    "pmb.status": lambda api, _: api.admin.status(),
    "pmb.trial": lambda api, argument: api.evidence.set_trial(
        memory_id=argument.get("id", str), running=argument.require("on", bool)
    ),
    "pmb.remember": lambda api, argument: api.memories.remember(
        text=argument.require("text", str),
        anchor=argument.get("anchor", str)
        or (None if argument.is_user_wide else _anchor_at_cursor(argument)),
        rule=argument.rule,
        scope=argument.get("scope", str) or "project",
    ),
}


def register_commands(server: MemoryServer) -> None:
    server.on_engine_change.append(KeptCorrections(server).announce)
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
        server.in_background(offer_undo(server, owner, "Forgotten", answer))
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
        chosen = await choose(server, "Which one?", titles) if len(memories) > 1 else 0
        if chosen is None:
            return
        memory = memories[chosen]
        actions = memory_actions(
            is_lesson=memory["kind"] in LESSON_KINDS, pinned=memory["pinned"], stale=bool(memory["stale"])
        )
        if (picked := await choose(server, titles[chosen], [label for label, _, _ in actions])) is None:
            return
        _, name, extra = actions[picked]
        await run(name, memory["id"], **extra | {"offerUndo": True})
    except PmbError as error:
        server.window_show_message(types.ShowMessageParams(types.MessageType.Error, f"pmb-lsp: {error}"))
