"""The text of a hover. A memory's own words never come alive in it."""

import json
import re
from collections.abc import Sequence
from urllib.parse import quote

from lsprotocol import types

from pmb_lsp.contract.sentences import on_branch, rule_lines, trigger_lines
from pmb_lsp.contract.views import MemoryDetail
from pmb_lsp.domain.author import PERSON, is_agent, is_teammate
from pmb_lsp.domain.text import printable
from pmb_lsp.lsp.display import commands_for


def as_plain_text(memories: Sequence[MemoryDetail]) -> types.MarkupContent:
    texts = (
        "\n".join([f"{_kind(m)} {_byline(m)}", m["content"], *rule_lines(m), *_triggers(m), *_remarks(m)])
        for m in memories
    )
    return types.MarkupContent(types.MarkupKind.PlainText, printable("\n\n".join(texts)))


def as_markdown(memories: Sequence[MemoryDetail], commands_on: str | None) -> types.MarkupContent:
    """With the URI of a file, each memory ends with links that run commands."""
    texts = (_described(each) + (_links(each, commands_on) if commands_on else "") for each in memories)
    return types.MarkupContent(types.MarkupKind.Markdown, "\n\n---\n\n".join(texts))


def _links(memory: MemoryDetail, uri: str) -> str:
    commands = commands_for(memory["actions"], uri, has_ui=True)
    # A label may quote a rule that an agent proposed.
    links = (
        f"[{_escaped(each.title)}](command:{each.command}?{_query(each.arguments)})" for each in commands
    )
    return "\n\n" + " · ".join(links)


def _query(arguments: object) -> str:
    """VS Code decodes it twice, which would let a `%22` in a memory's text end its JSON string."""
    return quote(json.dumps(arguments).replace("%", "\\u0025"), safe="")


def _described(memory: MemoryDetail) -> str:
    # In a fence, no link, image or HTML in the text comes alive.
    text = printable(memory["content"])
    fence = _fence(text, 3)
    triggers = (f"{label}: {' · '.join(map(_code, entries))}" for label, entries in trigger_lines(memory))
    lines = (*rule_lines(memory, _code), *triggers, *map(_escaped, _remarks(memory)))
    remarks = "\n".join(f"- {line}" for line in lines)
    heading = f"**{_kind(memory)}** {_escaped(_byline(memory))}"
    return f"{heading}\n{fence}text\n{text}\n{fence}\n{remarks}".rstrip()


def _code(entry: str) -> str:
    """Escaping would still let a bare address become a link."""
    text = re.sub(r"\s", " ", printable(entry))  # a regular expression's spaces count
    fence = _fence(text, 1)
    return f"{fence} {text} {fence}" if "`" in text or text.startswith(" ") else f"{fence}{text}{fence}"


def _fence(text: str, least: int) -> str:
    return "`" * max(least, 1 + max(map(len, re.findall("`+", text)), default=0))


def _triggers(memory: MemoryDetail) -> list[str]:
    return [f"{label}: {' · '.join(entries)}" for label, entries in trigger_lines(memory)]


def _escaped(remark: str) -> str:
    """A reason for staleness quotes paths and names from the repository."""
    return re.sub(r"[\\`*\[\]<>]|(?<!\w)_|_(?=_)", r"\\\g<0>", printable(remark).replace("\n", " "))


def _kind(memory: MemoryDetail) -> str:
    return memory["kind"].replace("_", " ").capitalize()


def _byline(memory: MemoryDetail) -> str:
    is_annotated = memory["details"].get("annotated", {}).get("anchor")
    placed = "by an agent" if is_annotated else "because its text names this code"
    traits = [
        f"from {_who(memory['author'])}",
        memory["corrected_by"] and f"corrected by {_who(memory['corrected_by'])}",
        memory["scope"] == "user" and "user-wide",
        on_branch(memory["branch"]),
        memory["inferred"] and f"placed here {placed}",
        memory["pinned"] and "pinned",
    ]
    return " · ".join(trait for trait in traits if trait)


def _who(author: str) -> str:
    if is_teammate(author):
        return f"{author.partition(':team:')[2]} (teammate)"
    if is_agent(author):
        return f"{author.removeprefix('agent:')} (agent)"
    return "a person" if author == PERSON else author.removeprefix(f"{PERSON}:")


def _remarks(memory: MemoryDetail) -> list[str]:
    return [f"Stale: {memory['stale']}.", *memory["evidence"]] if memory["stale"] else memory["evidence"]
