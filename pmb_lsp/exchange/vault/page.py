"""A page carries its own checksum, so whoever holds the folder can tell what a person has changed."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.rule import Rule, read_rule
from pmb_lsp.domain.triggers import TRIGGER_KEYS, TriggerError, Triggers, read_yaml_triggers
from pmb_lsp.exchange.rule_field import RuleFieldError, rule_in, with_rule_quoted
from pmb_lsp.exchange.texts import FrontMatterError, line_of, load_front_matter, read_text
from pmb_lsp.exchange.vault.markup import digest, escaped, scalar, unescaped

EDITABLE = ("pinned", "status", *TRIGGER_KEYS)  # beside the text

_PARTS = re.compile(
    r"\A(\s*(?:\S[^\n]*\n\s*)??)^---[ \t]*\n(.*?)^---[ \t]*$\n?(.*)", re.DOTALL | re.MULTILINE
)
_CHECKSUM = re.compile(r"^checksum: ['\"]?pmb-(\w+)-(\w+)['\"]?[ \t]*\n", re.MULTILINE)
_ID = re.compile(r"^id: ['\"]?([0-7][0-9A-Z]{25})\b", re.MULTILINE)
_TITLE = re.compile(r"\A\s*# [^\n]*\n(?=\s*\S)")


class Wikilink(str):
    """A front matter value that is meant as a link, and so is not escaped."""


def render(fields: dict[str, Any], body: str) -> str:
    known = {name: value for name, value in fields.items() if value is not None}
    front = "".join(f"{name}: {_written(value)}\n" for name, value in known.items())
    body = f"\n{body}\n"
    return f"---\n{front}checksum: pmb-{digest(front + body)}-{_digest_of_fixed(known)}\n---\n{body}"


@dataclass(frozen=True)
class Page:
    path: Path
    above: str  # what stands before the front matter
    front: str
    body: str

    @classmethod
    def read(cls, path: Path) -> "Page":
        return cls.parse(path, read_text(path))

    @classmethod
    def parse(cls, path: Path, text: str) -> "Page":
        parts = _PARTS.match(text)
        if parts and (not parts[1].strip() or _CHECKSUM.search(parts[2])):
            return cls(path, *parts.groups())
        return cls(path, "", "", text)

    @property
    def is_ours(self) -> bool:
        return bool(_CHECKSUM.search(self.front))

    @property
    def is_intact(self) -> bool:
        """As it was written."""
        found, unsigned = _CHECKSUM.search(self.front), _CHECKSUM.sub("", self.front)
        return bool(found and not self.above and found[1] == digest(unsigned + self.body))

    @property
    def memory_id(self) -> str | None:
        return found[1] if self.is_ours and (found := _ID.search(self.front)) else None

    @property
    def text(self) -> str:
        return unescaped(self.body)

    @property
    def untitled_text(self) -> str:
        """The text without its title, for a page that a person wrote."""
        return unescaped(_TITLE.sub("", self.body))

    @cached_property
    def fields(self) -> dict[str, Any]:
        try:
            fields = load_front_matter(with_rule_quoted(self.front))
        except FrontMatterError as error:
            line = self.above.count("\n") + 2 + error.line
            raise InvalidInputError(f"{self.path}:{line}: broken front matter: {error}") from error
        if not isinstance(fields, dict):
            raise InvalidInputError(f"{self.path}: its front matter is no list of `name: value` lines")
        return fields

    @cached_property
    def triggers(self) -> Triggers:
        try:
            return read_yaml_triggers(self.fields)
        except TriggerError as error:
            line = self.above.count("\n") + 2 + line_of(with_rule_quoted(self.front), error.key, error.index)
            raise InvalidInputError(f"{self.path}:{line}: {error}") from error

    @cached_property
    def rule(self) -> Rule | None:
        try:
            written = rule_in(self.fields)
        except RuleFieldError as error:
            line = self.above.count("\n") + 2 + line_of(with_rule_quoted(self.front), error.key, None)
            raise InvalidInputError(f"{self.path}:{line}: {error}") from error
        return read_rule(written) if written else None

    def holds_only_editable_changes(self) -> bool:
        """If so, the page can be rewritten without loss once its changes are imported."""
        found = _CHECKSUM.search(self.front)
        is_plain = not self.above.strip() and escaped(self.text) == self.body.strip()
        return bool(found and is_plain and found[2] == _digest_of_fixed(self.fields))


def _written(value: object) -> str:
    return scalar(value) if isinstance(value, Wikilink) else scalar(value).replace("[[", "[\\x5b")


def _digest_of_fixed(fields: dict[str, Any]) -> str:
    """It covers the parsed values, since Obsidian reformats every field when one is changed."""
    fixed = {str(name): str(value) for name, value in fields.items() if name not in (*EDITABLE, "checksum")}
    return digest(json.dumps(fixed, sort_keys=True))
