"""Code actions: on a memory's line, and on code that breaks a rule."""

from lsprotocol import types

from pmb_lsp.contract.views import Annotation, MemoryDetail, ViolationView
from pmb_lsp.domain.text import clip, headline
from pmb_lsp.lsp import display
from pmb_lsp.lsp.diagnostics import diagnostic
from pmb_lsp.lsp.documents import Document

ACTION_KIND = types.CodeActionKind.QuickFix
_TEXT_LENGTH = 40


def on_violation(document: Document, violation: ViolationView, *, has_ui: bool) -> list[types.CodeAction]:
    lesson, about = clip(violation["message"], _TEXT_LENGTH), {"id": violation["id"]}
    case = {**about, "line": violation["range"][0], "offerUndo": not has_ui}
    commands = [
        display.command(f"Open the lesson: {lesson}", "pmb.open", document, **about),
        display.command(f"Allow this case: {lesson}", "pmb.allow", document, **case),
    ]
    return [_action(command, [diagnostic(document, violation)]) for command in commands]


def on_memory(document: Document, memory: MemoryDetail, *, has_ui: bool) -> list[types.CodeAction]:
    commands = display.commands_for(memory["actions"], document.uri, has_ui=has_ui)
    for command in commands:
        command.title += f": {headline(memory['content'], _TEXT_LENGTH)}"
    return [_action(command) for command in commands]


def to_reanchor(document: Document, memory: Annotation, line: int, *, has_ui: bool) -> types.CodeAction:
    title = f"Re-anchor here: {clip(memory['headline'], _TEXT_LENGTH)}"
    seen = {"id": memory["id"], "revision": memory["revision"]}
    return _action(display.command(title, "pmb.reanchor", document, **seen, line=line, offerUndo=not has_ui))


def to_remember(document: Document, line: int) -> types.CodeAction:
    return _action(display.command("Add a lesson here", "pmb.remember", document, line=line))


def _action(command: types.Command, diagnostics: list[types.Diagnostic] | None = None) -> types.CodeAction:
    return types.CodeAction(title=command.title, kind=ACTION_KIND, command=command, diagnostics=diagnostics)
