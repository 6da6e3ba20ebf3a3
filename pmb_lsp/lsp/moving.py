"""Moves a rule out to a shared lesson. The lesson is written first, so a failed edit loses nothing."""

import zlib
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from pmb_lsp.contract.commands import Argument
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.lsp import display
from pmb_lsp.lsp.documents import Document
from pmb_lsp.lsp.server import MemoryServer


def command_to_move(
    document: Document, line: int, column: int, *, is_alone: bool, has_ui: bool
) -> types.Command:
    which = "it" if is_alone else "the rule at the cursor"
    title = f"Move {which} out to a shared lesson, given only when needed"
    place = {"line": line, "column": column, "seen": _digest(document.line(line))}
    return display.command(title, "pmb.moveOut", document, **place, offerUndo=not has_ui)


async def move_out(server: MemoryServer, argument: Argument) -> dict[str, Any]:
    """The editor removes the line, so that unsaved text and its own undo are respected."""
    if (file := server.open_file(argument.require("uri", str))) is None:
        raise InvalidInputError("open the rules file first")
    document, line, column = file.document, argument.require("line", int), argument.get("column", int) or 0
    if argument.get("seen", int) not in (None, _digest(document.line(line))):
        raise InvalidInputError(f"line {line + 1} has changed meanwhile, so nothing was moved")
    before = document.text
    moved = await file.link.call(lambda api: api.team.move_out(path=file.path, line=line, column=column))
    removal = types.TextEdit(document.range_between(*moved["range"]), "")
    head, removed, tail = document.cut(*moved["range"])
    if document.text != before or not await _apply(server, document, removal, "Move a rule out"):
        news = f"It is still on line {line + 1} of {file.path} too: delete it there."
        return {**moved, "done": f"{moved['done']} {news}"}
    if undo := moved["undo"]:
        place = {"uri": document.uri, "at": moved["range"][:2], "seen": _digest(head + tail)}
        undo["argument"]["putBack"] = {**place, "text": removed}
    return {**moved, "done": f"{moved['done']} Save {file.path} to keep its line out."}


async def put_back(server: MemoryServer, argument: Argument) -> str:
    """For the undo of a move. It answers with a sentence. Only the text that the move left is edited."""
    file, text = server.open_file(argument.require("uri", str)), argument.require("text", str)
    match argument.require("at", list):
        case [int(line), int(column)] if file and _digest(file.document.text) == argument.get("seen", int):
            insertion = types.TextEdit(file.document.range(line, column, column), text)
            if await _apply(server, file.document, insertion, "Put a rule back"):
                return f"Its line is back in {file.path}."
    if file and text.strip() in file.document.text:  # the editor's own undo came first
        return ""
    return "Its line was not put back, since the rules file has changed or closed. The lesson has its words."


async def _apply(server: MemoryServer, document: Document, edit: types.TextEdit, label: str) -> bool:
    if not server.supports("workspace.apply_edit"):
        return False
    request = types.ApplyWorkspaceEditParams(types.WorkspaceEdit(changes={document.uri: [edit]}), label)
    try:
        answer = await server.workspace_apply_edit_async(request)
    except JsonRpcException:  # the caller tells the person
        return False
    return bool(answer and answer.applied)


def _digest(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))
