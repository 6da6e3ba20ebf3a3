"""Memories on their lines: as lenses, or as hints for a client that draws no lenses."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from lsprotocol import types

from pmb_lsp.contract.views import Action, Annotation
from pmb_lsp.lsp.documents import Document

SOURCE = "pmb-lsp"
_LABELS_PER_LINE = 3
_FLAGS = ("enforced", "shared", "inferred", "stale")


class _Label(NamedTuple):
    title: str
    about: dict[str, object]  # the argument of pmb.open
    span: tuple[int, int, int]


def lenses(document: Document, annotations: Sequence[Annotation]) -> list[types.CodeLens]:
    return [
        types.CodeLens(document.range(*label.span), command(label.title, "pmb.open", document, **label.about))
        for label in _labels(annotations)
    ]


def hints(document: Document, annotations: Sequence[Annotation]) -> list[types.Diagnostic]:
    hint = partial(types.Diagnostic, severity=types.DiagnosticSeverity.Hint, source=SOURCE)
    return [hint(document.range(*label.span), label.title) for label in _labels(annotations)]


def inlay_hints(document: Document, annotations: Sequence[Annotation]) -> list[types.InlayHint]:
    return [
        types.InlayHint(document.end_of_line(label.span[0]), label.title, padding_left=True)
        for label in _labels(annotations)
    ]


def command(title: str, name: str, document: Document, **argument: object) -> types.Command:
    return types.Command(title=title, command=name, arguments=[{**argument, "uri": document.uri}])


def commands_for(actions: Sequence[Action], uri: str | None, *, has_ui: bool) -> list[types.Command]:
    """A memory's actions as commands that need nothing more, except `text` from a client that can ask for it.

    The server itself asks a `confirm`. For a client with no UI of its own, it also shows the answer.
    """
    commands = []
    for action in actions:
        if "asks" not in action or (has_ui and action["asks"] == "text"):
            argument = {**action["argument"], "uri": uri}
            if "confirm" in action:
                argument["confirm"] = action["confirm"]
            if not has_ui:
                argument["offerUndo"] = True
            commands.append(types.Command(action["label"], action["command"], arguments=[argument]))
    return commands


def _labels(annotations: Sequence[Annotation]) -> Iterator[_Label]:
    on_file: list[Annotation] = []
    by_line: defaultdict[int, list[Annotation]] = defaultdict(list)
    for annotation in annotations:
        (on_file if annotation["whole_file"] else by_line[annotation["spans"][0][0]]).append(annotation)
    if on_file:
        yield _shared_label(on_file)
    for _, group in sorted(by_line.items()):
        span, shown, folded = group[0]["spans"][0], group[:_LABELS_PER_LINE], group[_LABELS_PER_LINE:]
        yield from (_Label(_title(each), {"id": each["id"]}, span) for each in shown)
        if folded:
            yield _Label(f"+{len(folded)} more", {"ids": [each["id"] for each in folded]}, span)


def _shared_label(on_file: Sequence[Annotation]) -> _Label:
    first, *others = on_file
    about: dict[str, object] = {"ids": [each["id"] for each in on_file]}
    if others:
        return _Label(f"{_title(first)} · +{len(others)} more on this file", about, first["spans"][0])
    return _Label(_title(first), {"id": first["id"], **about}, first["spans"][0])


def _title(annotation: Annotation) -> str:
    icon = "📌" if annotation["pinned"] else "💡"
    # VS Code would draw $(name) as an icon.
    text = annotation["headline"].replace("$(", "$\u200b(")
    parts = [f"{icon} {text}", annotation["summary"] or annotation["kind"].replace("_", " ")]
    return " · ".join([*parts, *(flag for flag in _FLAGS if annotation.get(flag))])
