"""Code actions: on a memory's line, and on code that breaks a rule."""

from lsprotocol import types

from pmb_lsp.contract.views import Annotation, ViolationView
from pmb_lsp.domain.text import clip
from pmb_lsp.lsp import display
from pmb_lsp.lsp.diagnostics import diagnostic
from pmb_lsp.lsp.documents import Document

ACTION_KIND = types.CodeActionKind.QuickFix
_TEXT_LENGTH = 40


def on_violation(document: Document, violation: ViolationView) -> list[types.CodeAction]:
    lesson, about = clip(violation["message"], _TEXT_LENGTH), {"id": violation["id"]}
    commands = [
        display.command(f"Open the lesson: {lesson}", "pmb.open", document, **about),
        display.command(
            f"Allow this case: {lesson}", "pmb.allow", document, **about, line=violation["range"][0]
        ),
    ]
    return [_action(command, [diagnostic(document, violation)]) for command in commands]


def on_memory(document: Document, memory: Annotation, *, can_prompt: bool) -> list[types.CodeAction]:
    """The protocol cannot ask for text, so editing is offered only to a client that asks for it itself."""
    choices = display.memory_actions(
        is_lesson=memory["is_lesson"], pinned=memory["pinned"], stale=bool(memory["stale"])
    )
    text = clip(memory["headline"], _TEXT_LENGTH)
    if can_prompt:
        choices.insert(0, ("Edit", "pmb.edit", {}))
    else:  # such a client has no undo of its own either
        next(extra for _, name, extra in choices if name == "pmb.forget")["offerUndo"] = True
    seen = {"id": memory["id"], "revision": memory["revision"]}
    return [
        _action(display.command(f"{label}: {text}", name, document, **seen, **extra))
        for label, name, extra in choices
    ]


def to_reanchor(document: Document, memory: Annotation, line: int) -> types.CodeAction:
    title = f"Re-anchor here: {clip(memory['headline'], _TEXT_LENGTH)}"
    seen = {"id": memory["id"], "revision": memory["revision"]}
    return _action(display.command(title, "pmb.reanchor", document, **seen, line=line))


def to_remember(document: Document, line: int) -> types.CodeAction:
    return _action(display.command("Add a lesson here", "pmb.remember", document, line=line))


def _action(command: types.Command, diagnostics: list[types.Diagnostic] | None = None) -> types.CodeAction:
    return types.CodeAction(title=command.title, kind=ACTION_KIND, command=command, diagnostics=diagnostics)
