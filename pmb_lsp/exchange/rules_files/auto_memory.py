"""Claude Code's auto memory: the notes that it keeps of a project, one file for each, and their index."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from pmb_lsp.agents import all_agents
from pmb_lsp.agents.agent import user_path
from pmb_lsp.domain.author import agent
from pmb_lsp.domain.memory import plain
from pmb_lsp.domain.text import split_lines
from pmb_lsp.exchange import markdown
from pmb_lsp.exchange.records import MarkdownItem
from pmb_lsp.exchange.rules_files.front_matter import fields_in, text_of
from pmb_lsp.exchange.rules_files.reader import read_rules
from pmb_lsp.exchange.texts import FRONT_MATTER
from pmb_lsp.workspace.files import read_source

_CLAUDE_CODE = all_agents()["claude-code"]
AUTHOR = agent(_CLAUDE_CODE.author)

_INDEX = "MEMORY.md"
_INDEX_ENTRY = re.compile(r"^[ \t]*[-*] +\[.{0,200}?\]\([^)\n]{0,200}\.md\)", re.MULTILINE)
_TYPES = ("feedback", "project", "user", "reference")
_MAX_NOTE_LENGTH = 4_000  # a longer one is a document, of which only the rules are taken
_BOLD = re.compile(r"(?<!\S)\*\*(\w[^*\n]*)\*\*")


def usual_notes(homes: Mapping[str, str], roots: Iterable[Path]) -> list[Path]:
    assert _CLAUDE_CODE.transcripts
    projects = user_path(_CLAUDE_CODE.transcripts.folder, homes) / "projects"
    names = dict.fromkeys(re.sub(r"[^a-zA-Z0-9]", "-", str(root))[:255] for root in roots)
    return [file for name in names for file in sorted((projects / name).glob("memory/**/*.md"))]


def is_in_usual_place(file: Path) -> bool:
    return bool(re.search(r"/projects/(?:[A-Za-z]-)?-[^/]*/memory/.+\.md$", file.as_posix()))


def is_auto_memory(file: Path) -> bool:
    """By its place. A folder that was moved or copied is known by its index and its typed notes."""
    if file.suffix != ".md" or not file.is_absolute():
        return False
    if is_in_usual_place(file):
        return True
    text = read_source(file) or "" if (file.parent / _INDEX).is_file() else ""
    return bool(_INDEX_ENTRY.search(text) if file.name == _INDEX else _type_of(text))


def notes_in(text: str) -> list[MarkdownItem]:
    """A typed note is one lesson, with its reasons. Only feedback is a rule: the others apply on request."""
    lines = split_lines(text)
    front = FRONT_MATTER.match(whole := "\n".join(lines).lstrip("\ufeff"))
    body = whole[front.end() :] if front else whole
    if not (type_ := _type_of(text)) or len(body) > _MAX_NOTE_LENGTH:
        return [each for each in read_rules(text).items if not _INDEX_ENTRY.match(lines[each.lines.start])]
    words = plain(_BOLD.sub(r"\1", markdown.unstruck(body.strip().lstrip("#"))))
    first = len(lines) - body.lstrip().count("\n") - 1
    place = range(first, first + body.strip().count("\n") + 1)
    return [MarkdownItem("", words, on_request=type_ != "feedback", lines=place)] if words else []


def _type_of(text: str) -> str:
    fields = fields_in(text)
    nested = fields.get("metadata")
    type_ = text_of(fields, "type") or (text_of(nested, "type") if isinstance(nested, dict) else "")
    return type_ if type_ in _TYPES and "name" in fields else ""
