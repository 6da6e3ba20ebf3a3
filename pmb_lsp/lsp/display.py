"""Memories on their lines: as lenses, or as hints for a client that draws no lenses."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from lsprotocol import types

from pmb_lsp.contract.views import Action, Annotation
from pmb_lsp.domain.text import count, printable
from pmb_lsp.lsp.documents import Document

SOURCE = "pmb-lsp"
_LABELS_PER_LINE = 3
_FLAGS = ("enforced", "shared", "inferred", "stale")


class Label(NamedTuple):
    title: str
    about: dict[str, object]  # the argument of its command
    span: tuple[int, int, int]
    command: str = "pmb.open"
    is_quiet: bool = False  # it says too little to be worth an underline


def lenses(document: Document, labels: Iterable[Label]) -> list[types.CodeLens]:
    return [
        types.CodeLens(document.range(*each.span), command(each.title, each.command, document, **each.about))
        for each in labels
    ]


def hints(document: Document, labels: Iterable[Label]) -> list[types.Diagnostic]:
    hint = partial(types.Diagnostic, severity=types.DiagnosticSeverity.Hint, source=SOURCE)
    return [hint(document.range(*label.span), label.title) for label in labels if not label.is_quiet]


def inlay_hints(document: Document, labels: Iterable[Label]) -> list[types.InlayHint]:
    def set_off(title: str) -> str:
        """Without an icon, it would read as the end of the line's sentence."""
        return f"· {title}" if title[0].isalpha() else title

    return [
        types.InlayHint(document.end_of_line(label.span[0]), set_off(label.title), padding_left=True)
        for label in labels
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


def labels_of(annotations: Sequence[Annotation]) -> Iterator[Label]:
    on_file: list[Annotation] = []
    by_line: defaultdict[int, list[Annotation]] = defaultdict(list)
    for annotation in annotations:
        (on_file if annotation["whole_file"] else by_line[annotation["spans"][0][0]]).append(annotation)
    if on_file:
        yield _shared_label(on_file)
    for _, group in sorted(by_line.items()):
        span, shown, folded = group[0]["spans"][0], group[:_LABELS_PER_LINE], group[_LABELS_PER_LINE:]
        yield from (Label(_title(each), {"id": each["id"]}, span) for each in shown)
        if folded:
            yield Label(f"+{len(folded)} more", {"ids": [each["id"] for each in folded]}, span)


def folder_rules(annotations: Iterable[Annotation]) -> list[Annotation]:
    """The rules of rules files that cover the whole file. Several are only counted: there may be dozens."""
    found = [each for each in annotations if each["whole_file"] and each["rules_file"]]
    return found if len(found) > 1 else []


def folder_summary(rules: Sequence[Annotation]) -> str:
    first, *others = dict.fromkeys(str(each["rules_file"]) for each in rules)
    more = f" and {count(len(others), 'other file')}" if others else ""
    return f"{count(len(rules), 'rule')} from {printable(first)}{more}"


def _shared_label(on_file: Sequence[Annotation]) -> Label:
    rules = folder_rules(on_file)
    own = [each for each in on_file if not (rules and each["rules_file"])]
    parts = [_title(own[0])] if own else []
    parts += [f"+{len(own) - 1} more on this file"] if len(own) > 1 else []
    parts += [_without_icons(f"{'' if own else '💡 '}{folder_summary(rules)}")] if rules else []
    about: dict[str, object] = {"id": on_file[0]["id"]} if len(on_file) == 1 else {}
    about["ids"] = [each["id"] for each in (*own, *rules)]
    return Label(" · ".join(parts), about, on_file[0]["spans"][0])


def _without_icons(text: str) -> str:
    """VS Code would draw $(name) as an icon."""
    return text.replace("$(", "$\u200b(")


def _title(annotation: Annotation) -> str:
    icon = "📌" if annotation["pinned"] else "💡"
    text = _without_icons(annotation["headline"])
    parts = [f"{icon} {text}", annotation["summary"] or annotation["kind"].replace("_", " ")]
    return " · ".join([*parts, *(flag for flag in _FLAGS if annotation.get(flag))])
