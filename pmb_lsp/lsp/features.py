"""The requests that the server answers. Where it has nothing to say, it says nothing."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from lsprotocol import types

from pmb_lsp.contract.api import Api
from pmb_lsp.contract.rule_lines import RuleDetail
from pmb_lsp.contract.views import Annotation, MemoryDetail
from pmb_lsp.domain.author import is_agent
from pmb_lsp.domain.errors import NotFoundError
from pmb_lsp.lsp import actions, display, hovers, rule_lines
from pmb_lsp.lsp.documents import Document, path_of
from pmb_lsp.lsp.folders import OpenFile
from pmb_lsp.lsp.missing import tell_what_is_missing
from pmb_lsp.lsp.moving import command_to_move
from pmb_lsp.lsp.server import MemoryServer
from pmb_lsp.rpc.connector import Connector

# Lets the first lenses go ahead, and outlasts a server that Zed starts only to restart it.
_WELCOME_DELAY_SECONDS = 1


def register_lifecycle(
    server: MemoryServer, default_folder: Path, watch_client: Callable[[int], None]
) -> None:
    folders: list[Path | None] = []

    @server.feature(types.INITIALIZE)
    def initialize(params: types.InitializeParams) -> None:
        server.greeted(params)
        if params.process_id:
            watch_client(params.process_id)
        uris = [folder.uri for folder in params.workspace_folders or []] or [server.workspace.root_uri]
        folders.extend(path_of(uri) if uri else default_folder for uri in uris)

    @server.feature(types.INITIALIZED)
    def initialized(_: types.InitializedParams) -> None:
        server.configure()
        for folder in folders:
            _add_folder(server, folder)
        server.in_background(tell_what_is_missing(server))
        if isinstance(extension := server.options.get("zed"), dict):
            from pmb_lsp.lsp.zed import greet_zed

            server.in_background(greet_zed(server, extension, folders[0]))

    @server.feature(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)
    def folders_changed(params: types.DidChangeWorkspaceFoldersParams) -> None:
        for folder in params.event.removed:
            server.folders.remove(path_of(folder.uri))
        for folder in params.event.added:
            _add_folder(server, path_of(folder.uri))


def _add_folder(server: MemoryServer, folder: Path | None) -> None:
    async def greet(connector: Connector) -> None:
        await asyncio.sleep(_WELCOME_DELAY_SECONDS)
        from pmb_lsp.lsp.first_start import welcome

        async with server.welcoming:
            await welcome(server, connector)

    server.add_folder(folder)
    if folder and (link := server.folders.link_for(folder)):
        if is_agent(author := link.connector.author):
            server.tell_once(
                f"An agent's shell started this editor, so changes made here count as those of {author}. "
                "To act as yourself, start it from your own shell."
            )
        else:
            server.in_background(greet(link.connector))


def register_displays(server: MemoryServer) -> None:
    @server.feature(types.WORKSPACE_DID_CHANGE_CONFIGURATION)
    def configuration_changed(params: types.DidChangeConfigurationParams) -> None:
        ours = params.settings.get("pmb") if isinstance(params.settings, dict) else None
        if ours is not None:
            server.configure(ours.get("display") if isinstance(ours, dict) else None)

    @server.feature(types.TEXT_DOCUMENT_CODE_LENS, types.CodeLensOptions(resolve_provider=False))
    async def code_lens(params: types.CodeLensParams) -> list[types.CodeLens]:
        server.asked_for_lenses()
        file = server.open_file(params.text_document.uri)
        if not (file and server.preferences.lenses):
            return []
        return display.lenses(file.document, await _labels(server, file))

    @server.feature(types.TEXT_DOCUMENT_INLAY_HINT, types.InlayHintOptions(resolve_provider=False))
    async def inlay_hint(params: types.InlayHintParams) -> list[types.InlayHint]:
        file = server.open_file(params.text_document.uri)
        if not (file and server.preferences.inlay_hints):
            return []
        hints = display.inlay_hints(file.document, await _labels(server, file))
        return [hint for hint in hints if params.range.start <= hint.position <= params.range.end]

    @server.feature(types.TEXT_DOCUMENT_HOVER)
    async def hover(params: types.HoverParams) -> types.Hover | None:
        file = server.open_file(params.text_document.uri)
        if not (file and server.preferences.hovers):
            return None
        return await server.quietly(_hover(server, file, *file.document.locate(params.position)))

    @server.feature(
        types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions(code_action_kinds=[actions.ACTION_KIND])
    )
    async def code_action(params: types.CodeActionParams) -> list[types.CodeAction]:
        file, kinds = server.open_file(params.text_document.uri), params.context.only
        # Fix-on-save and the like ask for other kinds, and must never be handed "Forget".
        is_wanted = not kinds or actions.ACTION_KIND in kinds
        return await _actions(server, file, params) if file and is_wanted else []


async def _annotations(server: MemoryServer, file: OpenFile) -> list[Annotation]:
    found = await server.quietly(file.link.annotations(file.path))
    if found is None:
        server.retries.failed(file.link)
        return []
    server.retries.answered(file.link)
    return found


async def _labels(server: MemoryServer, file: OpenFile) -> list[display.Label]:
    on_code = display.labels_of(await _annotations(server, file))
    overview = await server.quietly(rule_lines.overview_of(file))
    return [*(rule_lines.labels(overview) if overview else ()), *on_code]


async def _details(server: MemoryServer, file: OpenFile, ids: list[str]) -> list[MemoryDetail]:
    def show_each(api: Api) -> list[MemoryDetail]:
        found = []
        for each in ids:
            with suppress(NotFoundError):  # erased since its line was looked up
                found.append(api.browsing.show(memory_id=each, patient=False))
        return found

    return await server.quietly(file.link.call(show_each)) or []


async def _hover(server: MemoryServer, file: OpenFile, line: int, column: int) -> types.Hover | None:
    sections = await _sections_on_rules(file, line, column)
    on_code, span = await _sections_on_code(server, file, line, column)
    if not (sections or on_code):
        return None
    formats = server.supports("text_document.hover.content_format") or [types.MarkupKind.Markdown]
    if types.MarkupKind.Markdown in formats:
        content = hovers.as_markdown(sections + on_code, with_links=bool(server.options.get("hoverCommands")))
    else:
        content = hovers.as_plain_text(sections + on_code)
    whole_line = types.Range(types.Position(line, 0), file.document.end_of_line(line))
    return types.Hover(content, file.document.range(*span) if span else whole_line)


async def _sections_on_rules(file: OpenFile, line: int, column: int) -> list[hovers.Section]:
    if (rules := await rule_lines.rules_at(file, line, with_breaches=True)) is None:
        return []
    overview = await rule_lines.overview_of(file) if line == 0 else None
    commands = [*rule_lines.commands_on(file.document, rules, has_ui=True)]
    if len(rules) == 1 and (moving := _moving(file.document, rules, line, column, has_ui=True)):
        commands[0].insert(-1, moving)
    return [*([hovers.on_rules_file(overview)] if overview else ()), *map(hovers.on_rule, rules, commands)]


def _moving(
    document: Document, rules: list[RuleDetail], line: int, column: int, *, has_ui: bool
) -> types.Command | None:
    can_move = any(each["can_move"] for each in rules)
    return (
        command_to_move(document, line, column, is_alone=len(rules) == 1, has_ui=has_ui) if can_move else None
    )


async def _sections_on_code(
    server: MemoryServer, file: OpenFile, line: int, column: int
) -> tuple[list[hovers.Section], tuple[int, int, int] | None]:
    annotations = await _annotations(server, file)
    here = {
        each["id"]: (span, each["stale"])
        for each in annotations
        for span in each["spans"]
        if span[0] == line and span[1] <= column <= span[2]
    }
    if not here:
        asking = file.link.call_aside(
            lambda api: api.reach.memories_at_call(path=file.path, line=line, column=column)
        )
        if (call := await server.quietly(asking)) is None:
            return [], None
        here = dict.fromkeys(call["ids"], (call["span"], None))
    folded = display.folder_rules(each for each in annotations if each["id"] in here)
    memories = await _details(server, file, _without(here, folded))
    for memory in memories:
        memory["stale"] = here[memory["id"]][1] or memory["stale"]  # unsaved text may be further along
    sections = [hovers.on_memory(each, file.document.uri) for each in memories]
    return sections + ([hovers.on_folder_rules(folded)] if folded else []), next(iter(here.values()))[0]


def _without(ids: Iterable[str], folded: list[Annotation]) -> list[str]:
    left_out = {each["id"] for each in folded}
    return [each for each in ids if each not in left_out]


async def _actions(
    server: MemoryServer, file: OpenFile, params: types.CodeActionParams
) -> list[types.CodeAction]:
    document, first, last = file.document, params.range.start.line, params.range.end.line
    has_ui, memories = bool(server.options.get("promptsForText")), await _annotations(server, file)
    on_rules = await server.quietly(_actions_on_rules(server, file, params))
    found = [*(on_rules or ())]
    if server.preferences.rules:
        violations = await server.quietly(file.link.violations(file.path))
        for each in violations or ():
            if each["range"][0] <= last and first <= each["range"][2]:
                found += actions.on_violation(document, each, has_ui=has_ui)
    here = [each for each in memories if any(first <= line <= last for line, _, _ in each["spans"])]
    folded = display.folder_rules(here)
    for memory in await _details(server, file, _without((each["id"] for each in here), folded)):
        found += actions.on_memory(document, memory, has_ui=has_ui)
    found += [actions.on_folder_rules(document, folded)] if folded else []
    # Offered unasked, these would light a bulb on every line. No anchor belongs in a rules file.
    if params.context.trigger_kind != types.CodeActionTriggerKind.Automatic and on_rules is None:
        found += [actions.to_reanchor(document, m, first, has_ui=has_ui) for m in memories if m["stale"]]
        found += [actions.to_remember(document, first)] if has_ui else []
    return found


async def _actions_on_rules(
    server: MemoryServer, file: OpenFile, params: types.CodeActionParams
) -> list[types.CodeAction] | None:
    """None unless it is a rules file."""
    document, first, last = file.document, params.range.start.line, params.range.end.line
    if params.context.trigger_kind == types.CodeActionTriggerKind.Automatic and rule_lines.is_behind(file):
        return []  # an editor asks at every key
    if (rules := await rule_lines.rules_at(file, first)) is None:
        return None
    found = [
        actions.to_replace(document, server.diagnostics.of_problem(file, each), each["replacement"])
        for each in (await rule_lines.problems_of(file) if server.preferences.rules else None) or ()
        if each["replacement"] and each["range"][0] <= last and first <= each["range"][2]
    ]
    has_ui = bool(server.options.get("promptsForText"))
    found += map(actions.to_run, rule_lines.named_commands(document, rules, has_ui=has_ui))
    if first == 0 or any(each["lesson"] is None for each in rules):
        found.append(actions.to_run(display.command(rule_lines.IMPORT, "pmb.import", document)))
    if moving := _moving(document, rules, *document.locate(params.range.start), has_ui=has_ui):
        found.append(actions.to_run(moving))
    return sorted(found, key=lambda each: each.title.startswith(rule_lines.MORE))
