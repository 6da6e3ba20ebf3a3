"""Code actions: on a memory's line, on code that breaks a rule, and on a name that is gone."""

from lsprotocol import types

from pmb_lsp.contract.views import Annotation, MemoryDetail, ViolationView
from pmb_lsp.domain.text import clip, headline, printable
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
    return [to_run(command, [diagnostic(document, violation)]) for command in commands]


def on_memory(document: Document, memory: MemoryDetail, *, has_ui: bool) -> list[types.CodeAction]:
    commands = display.commands_for(memory["actions"], document.uri, has_ui=has_ui)
    for command in commands:
        command.title += f": {headline(memory['content'], _TEXT_LENGTH)}"
    return [to_run(command) for command in commands]


def on_folder_rules(document: Document, rules: list[Annotation]) -> types.CodeAction:
    title, ids = f"Open one of {display.folder_summary(rules)}", [each["id"] for each in rules]
    return to_run(display.command(title, "pmb.open", document, ids=ids))


def to_replace(document: Document, problem: types.Diagnostic, replacement: str) -> types.CodeAction:
    return types.CodeAction(
        title=f"Change to {printable(replacement)}",
        kind=ACTION_KIND,
        diagnostics=[problem],
        is_preferred=True,
        edit=types.WorkspaceEdit(changes={document.uri: [types.TextEdit(problem.range, replacement)]}),
    )


def to_reanchor(document: Document, memory: Annotation, line: int, *, has_ui: bool) -> types.CodeAction:
    title = f"Re-anchor here: {clip(memory['headline'], _TEXT_LENGTH)}"
    seen = {"id": memory["id"], "revision": memory["revision"]}
    return to_run(display.command(title, "pmb.reanchor", document, **seen, line=line, offerUndo=not has_ui))


def to_remember(document: Document, line: int) -> types.CodeAction:
    return to_run(display.command("Add a lesson here", "pmb.remember", document, line=line))


def to_run(command: types.Command, diagnostics: list[types.Diagnostic] | None = None) -> types.CodeAction:
    return types.CodeAction(title=command.title, kind=ACTION_KIND, command=command, diagnostics=diagnostics)
