"""The `pmb.*` commands. Each takes one object, and answers with JSON."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from pmb_lsp.contract.commands import HANDLERS, Argument, perform
from pmb_lsp.contract.views import Action
from pmb_lsp.domain.errors import InvalidInputError, NotFoundError, PmbError
from pmb_lsp.domain.text import headline
from pmb_lsp.domain.times import format_moment
from pmb_lsp.lsp.display import commands_for
from pmb_lsp.lsp.documents import path_of
from pmb_lsp.lsp.link import EngineLink
from pmb_lsp.lsp.messages import ask
from pmb_lsp.lsp.moving import move_out, put_back
from pmb_lsp.lsp.offers import announce_kept_lessons, offer, start_dialogue
from pmb_lsp.lsp.server import MemoryServer
from pmb_lsp.rpc.wire import data_of

_MENU_TEXT_LENGTH = 200
_EXPLAINED_TURNS = 3  # a message has little room
# These wait for indexing, or for the model.
_PATIENT = ("pmb.review", "pmb.list", "pmb.recall", "pmb.locate", "pmb.origin")
_NO_FORM = (
    "This editor cannot ask for a rule. Run `pmb-lsp pick rule` in a terminal, "
    'or in Zed the task "pmb: give a lesson a rule, or enforce it".'
)

COMMANDS = [*HANDLERS, "pmb.open", "pmb.import", "pmb.moveOut"]


def register_commands(server: MemoryServer) -> None:
    server.on_engine_change.append(partial(announce_kept_lessons, server, set()))
    for name in COMMANDS:
        server.command(name)(_handler(name))


def _handler(name: str) -> Callable[..., Awaitable[object]]:
    async def handle(ls: MemoryServer, *arguments: object) -> object:  # pygls fills in `ls`
        try:
            # Lua writes an empty object as an empty array.
            return await _execute(ls, name, arguments[0] or {} if arguments else {})
        except PmbError as error:
            code = types.LSPErrorCodes.RequestFailed
            raise JsonRpcException(str(error), code, data_of(error) or None) from error

    return handle


async def _execute(server: MemoryServer, name: str, fields: Any) -> Any:
    argument = Argument(fields)
    if name == "pmb.open":
        memory_ids = argument.get("ids", list) or [argument.require("id", str)]
        start_dialogue(server, _open_menu(server, memory_ids, argument.get("uri", str)))
        return None
    if question := argument.get("confirm", str):
        start_dialogue(server, _execute_if_agreed(server, question, name, fields))
        return None
    if name == "pmb.import":
        return await _import(server, argument.require("uri", str))
    if name == "pmb.moveOut":
        return await _move_out(server, argument)
    if argument.get("asks", str) == "rule" and argument.rule is None:
        start_dialogue(server, _leave_open(server, _NO_FORM))
        return None
    return await _ask_engine(server, name, fields)


async def _ask_engine(server: MemoryServer, name: str, fields: Any) -> Any:
    argument = Argument(fields)
    uri, memory_id = argument.get("uri", str), argument.get("id", str)
    if (ids := argument.get("ids", list)) and isinstance(ids[0], str):
        memory_id = ids[0]  # a selection is of one repository
    links = _links(server, None if argument.is_user_wide else uri)
    owner = await _owner(links, memory_id) if memory_id else links[0]
    if "line" in fields and not (argument.is_user_wide or argument.get("anchor", str)):
        fields = fields | {"path": str(path_of(argument.require("uri", str)))}
    call = owner.call_aside if name in _PATIENT else owner.call
    answer = await call(lambda api: perform(api, name, fields))
    if name == "pmb.undo" and (line := argument.get("putBack", dict)):
        answer["done"] = f"{answer['done']} {await put_back(server, Argument(line))}".rstrip()
    if argument.get("offerUndo", bool) and (message := _as_message(name, answer)):
        is_change = isinstance(answer, dict) and "done" in answer
        shown = offer(server, owner, message, answer["undo"]) if is_change else _leave_open(server, message)
        start_dialogue(server, shown)
    return answer


async def _import(server: MemoryServer, uri: str) -> None:
    from pmb_lsp.lsp.auditing import import_rules_file  # so that a start need not load every agent

    [link], path = _links(server, uri), path_of(uri)
    assert path is not None
    await import_rules_file(server, link, path)


async def _move_out(server: MemoryServer, argument: Argument) -> dict[str, Any]:
    async def offer_undo(done: str, undo: Action) -> None:
        if await ask(server, done, [undo["label"]]):
            fields = undo["argument"] | {"uri": argument.get("uri", str), "offerUndo": True}
            await _execute(server, undo["command"], fields)

    answer = await move_out(server, argument)
    if argument.get("offerUndo", bool):
        done, undo = answer["done"], answer["undo"]
        start_dialogue(server, offer_undo(done, undo) if undo else _leave_open(server, done))
    return answer


async def _leave_open(server: MemoryServer, message: str) -> None:
    """Zed takes a message that has no button away after a few seconds, too soon to read a page."""
    await ask(server, message, ["Close"])


def _as_message(name: str, answer: Any) -> str | None:
    """For a client that has no way of its own to show an answer."""
    match name:
        case "pmb.history":
            return "\n".join(
                f"{each['revision']}. {format_moment(each['revised_at'])}, {each['action']} by "
                f"{each['revised_by']}: {headline(each['content'], _MENU_TEXT_LENGTH)} "
                f"{each['trigger_news']}".rstrip()
                for each in answer
            )
        case "pmb.why":
            turns = (
                f"Turn {each['turn']} of {each['agent']}, {format_moment(each['at'])}: {each['why']}"
                for each in answer["turns"][:_EXPLAINED_TURNS]
            )
            return "\n\n".join(turns) or "No agent's turn is on record yet."
        case "pmb.origin":
            return answer["text"] if answer else "No conversation is on record for this memory."
        case "pmb.locate":
            return f"{path_of(answer['uri'])}:{answer['line'] + 1}" if answer else "Its code is not here."
    return answer.get("done") if isinstance(answer, dict) else None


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


async def _execute_if_agreed(server: MemoryServer, question: str, name: str, fields: Any) -> None:
    if await ask(server, question, ["Yes", "No"]) == "Yes":
        await _execute(server, name, fields | {"confirm": None, "offerUndo": True})


async def _open_menu(server: MemoryServer, memory_ids: list[str], uri: str | None) -> None:
    """What a click on a lens does in a client that has no menu of its own."""
    memories = [await _execute(server, "pmb.show", {"id": each, "uri": uri}) for each in memory_ids]
    titles = [headline(memory["content"], _MENU_TEXT_LENGTH) for memory in memories]
    if (title := await ask(server, "Which one?", titles) if len(titles) > 1 else titles[0]) is None:
        return
    actions = memories[titles.index(title)]["actions"]
    commands = {each.title: each for each in commands_for(actions, uri, has_ui=False)}
    if label := await ask(server, title, list(commands)):
        await _execute(server, commands[label].command, *commands[label].arguments or ())
