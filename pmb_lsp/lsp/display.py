"""Lenses, hovers and the actions on a memory, as the protocol's objects."""

import re
from collections import defaultdict
from collections.abc import Sequence

from lsprotocol import types

from pmb_lsp.domain.text import printable
from pmb_lsp.lsp.documents import Document
from pmb_lsp.rpc.views import Annotation, MemoryDetail

_LENSES_PER_LINE = 3


def lenses(document: Document, annotations: Sequence[Annotation]) -> list[types.CodeLens]:
    by_line = defaultdict(list)
    for annotation in annotations:
        by_line[annotation["spans"][0][0]].append(annotation)
    found = []
    for _, group in sorted(by_line.items()):
        shown, folded = group[:_LENSES_PER_LINE], group[_LENSES_PER_LINE:]
        entries: list[tuple[str, dict[str, object]]] = [(_title(each), {"id": each["id"]}) for each in shown]
        if folded:
            entries.append((f"+{len(folded)} more", {"ids": [each["id"] for each in folded]}))
        place = document.range(*group[0]["spans"][0])
        found += [
            types.CodeLens(place, command(title, "pmb.open", document, **about)) for title, about in entries
        ]
    return found


def command(title: str, name: str, document: Document, **argument: object) -> types.Command:
    return types.Command(title=title, command=name, arguments=[{**argument, "uri": document.uri}])


def memory_actions(*, is_lesson: bool, pinned: bool, stale: bool) -> list[tuple[str, str, dict[str, object]]]:
    """Label, command and extra arguments of what needs no typing."""
    marks: list[tuple[str, str, dict[str, object]]] = [
        ("Mark followed", "pmb.markFollowed", {}),
        ("Mark ignored", "pmb.markIgnored", {}),
    ]
    return [
        *([("Still true", "pmb.confirm", {})] if stale else []),
        *(marks if is_lesson else []),
        ("Unpin" if pinned else "Pin", "pmb.pin", {"pinned": not pinned}),
        ("Forget", "pmb.forget", {}),
    ]


def hover_content(memories: Sequence[MemoryDetail], *, markdown: bool) -> types.MarkupContent:
    if markdown:
        return types.MarkupContent(types.MarkupKind.Markdown, "\n\n---\n\n".join(map(_as_markdown, memories)))
    return types.MarkupContent(types.MarkupKind.PlainText, "\n\n".join(map(as_plain_text, memories)))


def as_plain_text(memory: MemoryDetail) -> str:
    return printable("\n".join([f"{_kind(memory)} {_byline(memory)}", memory["content"], *_remarks(memory)]))


def _as_markdown(memory: MemoryDetail) -> str:
    # In a fence, no link, image or HTML in the text comes alive.
    text = printable(memory["content"])
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    remarks = "\n".join(f"- {remark}" for remark in map(_escaped, _remarks(memory)))
    return f"**{_kind(memory)}** {_byline(memory)}\n{fence}text\n{text}\n{fence}\n{remarks}".rstrip()


def _escaped(remark: str) -> str:
    """A reason for staleness quotes paths and names from the repository."""
    return re.sub(r"[\\`*\[\]<>]|(?<!\w)_|_(?=_)", r"\\\g<0>", printable(remark).replace("\n", " "))


def _title(annotation: Annotation) -> str:
    icon = "📌" if annotation["pinned"] else "💡"
    # VS Code would draw $(name) as an icon.
    text = annotation["headline"].replace("$(", "$\u200b(")
    parts = [f"{icon} {text}", annotation["summary"] or annotation["kind"].replace("_", " ")]
    flags = {"inferred": annotation["inferred"], "stale": annotation["stale"]}
    return " · ".join([*parts, *(flag for flag, is_set in flags.items() if is_set)])


def _kind(memory: MemoryDetail) -> str:
    return memory["kind"].replace("_", " ").capitalize()


def _byline(memory: MemoryDetail) -> str:
    author = (
        memory["author"].removeprefix("agent:") + " (agent)" if memory["author"] != "person" else "a person"
    )
    traits = [f"from {author}"]
    if memory["scope"] == "user":
        traits.append("user-wide")
    if memory["inferred"]:
        traits.append("placed here because its text names this code")
    if memory["pinned"]:
        traits.append("pinned")
    return " · ".join(traits)


def _remarks(memory: MemoryDetail) -> list[str]:
    return [f"Stale: {memory['stale']}.", *memory["evidence"]] if memory["stale"] else memory["evidence"]
