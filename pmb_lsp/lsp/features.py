"""The requests that the server answers. Where it has nothing to say, it says nothing."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Any

from lsprotocol import types

from pmb_lsp.domain.errors import PmbError
from pmb_lsp.domain.text import clip
from pmb_lsp.lsp import display
from pmb_lsp.lsp.documents import path_of
from pmb_lsp.lsp.server import MemoryServer, OpenFile
from pmb_lsp.outcomes.classify import REPORTED_OUTPUT
from pmb_lsp.rpc.views import Annotation

_ACTION_KIND = types.CodeActionKind.QuickFix
_ACTION_TEXT_LENGTH = 40


def register_lifecycle(
    server: MemoryServer, default_folder: Path, watch_client: Callable[[int], None]
) -> None:
    folders: list[Path | None] = []

    @server.feature(types.INITIALIZE)
    def initialize(params: types.InitializeParams) -> None:
        server.loop = asyncio.get_running_loop()
        if isinstance(params.initialization_options, dict):
            server.options = params.initialization_options
        if params.process_id:
            watch_client(params.process_id)
        uris = [folder.uri for folder in params.workspace_folders or []] or [server.workspace.root_uri]
        folders.extend(path_of(uri) if uri else default_folder for uri in uris)

    @server.feature(types.INITIALIZED)
    def initialized(_: types.InitializedParams) -> None:
        for folder in folders:
            server.add_folder(folder)

    @server.feature(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)
    def folders_changed(params: types.DidChangeWorkspaceFoldersParams) -> None:
        for folder in params.event.removed:
            server.folders.remove(path_of(folder.uri))
        for folder in params.event.added:
            server.add_folder(path_of(folder.uri))


def register_displays(server: MemoryServer) -> None:
    @server.feature(types.TEXT_DOCUMENT_CODE_LENS, types.CodeLensOptions(resolve_provider=False))
    async def code_lens(params: types.CodeLensParams) -> list[types.CodeLens]:
        file = server.open_file(params.text_document.uri)
        return display.lenses(file.document, await _annotations(server, file)) if file else []

    @server.feature(types.TEXT_DOCUMENT_HOVER)
    async def hover(params: types.HoverParams) -> types.Hover | None:
        if (file := server.open_file(params.text_document.uri)) is None:
            return None
        line, column = file.document.locate(params.position)
        spans = {
            each["id"]: span
            for each in await _annotations(server, file)
            for span in each["spans"]
            if span[0] == line and span[1] <= column <= span[2]
        }
        if not spans:
            return None
        memories = await file.link.call(lambda api: [api.browsing.show(memory_id=each) for each in spans])
        formats = server.supports("text_document.hover.content_format") or [types.MarkupKind.Markdown]
        content = display.hover_content(memories, markdown=types.MarkupKind.Markdown in formats)
        return types.Hover(content, file.document.range(*next(iter(spans.values()))))

    @server.feature(
        types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions(code_action_kinds=[_ACTION_KIND])
    )
    async def code_action(params: types.CodeActionParams) -> list[types.CodeAction]:
        file = server.open_file(params.text_document.uri)
        # Fix-on-save and the like ask for particular kinds, and must never be handed "Forget".
        if file is None or params.context.only:
            return []
        commands = _commands_at(server, file, params, await _annotations(server, file))
        return [types.CodeAction(title=each.title, kind=_ACTION_KIND, command=each) for each in commands]


def register_outcomes(server: MemoryServer) -> None:
    @server.feature("pmb/commandFinished")
    async def command_finished(params: Any) -> None:
        command, cwd, exit_code, output = (
            getattr(params, name, None) for name in ("command", "cwd", "exitCode", "output")
        )
        if not (isinstance(command, str) and isinstance(cwd, str | None) and isinstance(output, str | None)):
            server.tell_once("pmb/commandFinished needs a command, a cwd and an output that are text")
            return
        only_root = server.folders.links[0].checkout.root if len(server.folders.links) == 1 else None
        folder = (path_of(cwd) or Path(cwd).resolve()) if cwd else only_root
        if folder and (link := server.folders.link_for(folder)):
            await link.call(
                lambda api: api.evidence.report_command(
                    command=command,
                    cwd=str(folder),
                    exit_code=exit_code if type(exit_code) is int and abs(exit_code) < 2**32 else None,
                    output=(output or "")[-REPORTED_OUTPUT:],
                    source="editor",
                )
            )


async def _annotations(server: MemoryServer, file: OpenFile) -> list[Annotation]:
    try:
        return await file.link.call(lambda api: api.editor.annotations(path=file.path))
    except PmbError as error:  # an editor asks on every keystroke, and would show an error each time
        server.tell_once(str(error))
        return []


def _commands_at(
    server: MemoryServer, file: OpenFile, params: types.CodeActionParams, annotations: list[Annotation]
) -> list[types.Command]:
    first, last = params.range.start.line, params.range.end.line
    # The protocol has no way to ask for text, so these are offered only to a client that asks for it itself.
    can_prompt = bool(server.options.get("promptsForText"))
    commands = []
    for each in annotations:
        if any(first <= line <= last for line, _, _ in each["spans"]):
            actions = display.memory_actions(is_lesson=each["is_lesson"], pinned=each["pinned"])
            for label, name, extra in [("Edit", "pmb.edit", {}), *actions] if can_prompt else actions:
                title = f"{label}: {clip(each['headline'], _ACTION_TEXT_LENGTH)}"
                commands.append(display.command(title, name, file.document, id=each["id"], **extra))
    # Offered unasked, this would light a bulb on every line.
    if can_prompt and params.context.trigger_kind != types.CodeActionTriggerKind.Automatic:
        commands.append(display.command("Add a lesson here", "pmb.remember", file.document, line=first))
    return commands
