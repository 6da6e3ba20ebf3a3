"""A shared lesson's file. Whoever can commit can write one, so it is bounded data that can set nothing."""

import os
import re
from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import yaml

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.rule import FORMS, Rule, read_rule
from pmb_lsp.domain.text import require_text
from pmb_lsp.exchange.rule_field import (
    RuleFieldError,
    advice_on,
    rule_in,
    with_rule_quoted,
    with_value_quoted,
)
from pmb_lsp.exchange.texts import FRONT_MATTER, FrontMatterError, line_of, load_front_matter, read_intact
from pmb_lsp.workspace.files import FileStamp, decode, file_stamp

if TYPE_CHECKING:
    from pmb_lsp.domain.triggers import Triggers

FOLDER = ".pmb-lsp/lessons"
MAX_FILES = 1_000
MAX_TEXT = 4_000
_MAX_BYTES = 32_000
_FIELDS = ("id", "author", "anchor", "rule", "language", "corrected_by", "given")
_NAMES = (*_FIELDS, "when", "commands", "always")
# The values of `given`, each with the key that it sets in a lesson's details.
GIVEN = {"when needed": "when_needed", "on request": "on_request"}
# No plain value of YAML starts so, but a glob, a decorator and a handle do.
_UNQUOTED = re.compile(
    rf"^((?:{'|'.join((*_FIELDS, *FORMS))})[ \t]*:)[ \t]*([*@](?:.*?\S)??)(?:[ \t]+#.*)?[ \t]*$", re.M | re.I
)
_UNCLOSED = rf"(?i)\s*---[ \t]*\n(?=(?:{'|'.join(_NAMES)}):)"
_ID = re.compile(r"^id[ \t]*:[ \t]*['\"]?([^\s'\"]+)", re.MULTILINE | re.IGNORECASE)


class SharedLesson(NamedTuple):
    text: str
    author: str = ""
    anchor: str = ""
    rule: str | Rule = ""  # a pattern, or a rule of another form
    language: str = ""
    corrected_by: str = ""
    when: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    always: bool = False
    id: str = ""
    given: str = ""

    @property
    def triggers(self) -> "Triggers":
        return {"when": [*self.when], "commands": [*self.commands], "always": self.always}

    @property
    def whole_rule(self) -> Rule | None:
        if isinstance(self.rule, str):
            return read_rule({"pattern": self.rule, "language": self.language}) if self.rule else None
        return self.rule

    @property
    def version(self) -> str:
        """A digest of what the lesson says, whoever signed it."""
        import hashlib  # it loads OpenSSL, which `check` has no time for

        said = (self.text, self.anchor, self.rule, self.language, self.when, self.commands, self.always)
        return hashlib.blake2b((ascii(said) + self.given).encode(), digest_size=8).hexdigest()


def is_a_lesson(path: str) -> bool:
    """No rule concerns such a file, since it has to spell out what it forbids."""
    return path.startswith(f"{FOLDER}/")


def stamps_in(root: Path) -> dict[str, FileStamp]:
    """By their paths from the folder. Links are not followed: one could lead to any file of this machine."""
    folder = root / FOLDER
    if not folder.is_dir() or os.path.realpath(folder) != str(folder):
        return {}
    found: dict[str, FileStamp] = {}
    prefixes = [""]
    for prefix in prefixes:
        with os.scandir(folder / prefix) as entries:
            for entry in (each for each in entries if not each.name.startswith(".")):
                name = entry.name.lower()
                if entry.is_dir(follow_symlinks=False) and os.access(entry, os.R_OK | os.X_OK):
                    prefixes.append(f"{prefix}{entry.name}/")
                elif name.endswith(".md") and name != "readme.md" and entry.is_file(follow_symlinks=False):
                    found[prefix + entry.name] = file_stamp(entry.stat(follow_symlinks=False))
    return found


def file_named(root: Path, name: str) -> Path | None:
    """If it is there, and no link leads to it."""
    file = root / FOLDER / name
    return file if file.is_file() and os.path.realpath(file) == str(file) else None


def id_in(file: Path) -> str:
    """Of a file that cannot be parsed, or nothing."""
    with file.open("rb") as opened:
        found = _ID.search(decode(opened.read(_MAX_BYTES)))
    return found[1] if found else ""


def read(file: Path) -> SharedLesson:
    return read_whole(file)[0]


def read_whole(file: Path) -> tuple[SharedLesson, dict[str, Any]]:
    """With the fields that mean nothing here, which a rewritten file keeps."""
    return parse(read_intact(file, _MAX_BYTES))


def read_as_written(file: Path) -> SharedLesson:
    """For `check`, which stores nothing: it is not redacted, and has no triggers."""
    return _parsed(read_intact(file, _MAX_BYTES))[0]


def parse(text: str) -> tuple[SharedLesson, dict[str, Any]]:
    # These take longer to import than `check` may.
    from pmb_lsp.domain.redaction import redact
    from pmb_lsp.domain.triggers import TRIGGER_KEYS, TriggerError, hashable, read_yaml_triggers

    lesson, fields, line_number = _parsed(text)
    try:
        triggers = read_yaml_triggers({key: fields.pop(key) for key in TRIGGER_KEYS if key in fields})
    except TriggerError as error:
        raise InvalidInputError(f"at line {line_number(error.key, error.index)}, {error}") from error
    texts = {name: value for name in _FIELDS if isinstance(value := getattr(lesson, name), str)}
    known: dict[str, Any] = {name: redact(value)[:1_000] for name, value in texts.items()}
    return lesson._replace(text=redact(lesson.text), **known, **hashable(triggers)), fields


def _parsed(text: str) -> tuple[SharedLesson, dict[str, Any], Callable[[str, int | None], int]]:
    """With the remaining fields, and a way to find the line of each."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    front, body = (found[1], text[found.end() :]) if (found := FRONT_MATTER.match(text)) else ("", text)
    if not found and re.match(_UNCLOSED, text):
        raise InvalidInputError("its front matter has no closing line of ---")
    front = with_rule_quoted(_UNQUOTED.sub(with_value_quoted, front.replace("\xa0", " ")))
    first_line = text.count("\n", 0, found.start(1)) + 1 if found else 1
    fields = _fields_in(front, first_line)

    def line_number(key: str, index: int | None = None) -> int:
        return first_line + line_of(front, key, index)

    try:
        rule = rule_in(fields)
    except RuleFieldError as error:
        raise InvalidInputError(f"at line {line_number(error.key)}, {error}") from error
    if not isinstance(rule, str):
        language = rule.get("language") or fields.get("language", "")
        fields |= {"rule": rule.get("pattern", ""), "language": language if "pattern" in rule else ""}
    known: dict[str, Any] = {name: fields.pop(name, "").strip() for name in _FIELDS}
    known["given"] = re.sub(r"[\s_-]+", " ", known["given"].lower())
    if known["given"] not in ("", *GIVEN):
        raise InvalidInputError(f"at line {line_number('given')}, given must be `{'` or `'.join(GIVEN)}`")
    known["rule"] = known["rule"] or ("" if isinstance(rule, str) else rule)
    return SharedLesson(require_text(body, "its text", MAX_TEXT), **known), fields, line_number


def _fields_in(front: str, first_line: int) -> dict[str, Any]:
    try:
        loaded = load_front_matter(front)
    except FrontMatterError as error:
        line, advice = first_line + error.line, advice_on("".join(front.split("\n")[error.line :][:1]))
        raise InvalidInputError(f"its front matter is not YAML at line {line}: {error}{advice}") from error
    written = loaded.items() if isinstance(loaded, dict) else ()
    fields = {name.lower() if name.lower() in _NAMES else name: value for name, value in written}
    texts = [name for name in _FIELDS if name != "rule"]
    if not isinstance(loaded, dict) or not all(isinstance(fields.get(name, ""), str) for name in texts):
        raise InvalidInputError(f"its front matter must be lines of `name: text`, for {', '.join(texts)}")
    # Without its anchor, a lesson would hold for the whole project. Without its commands, it would come late.
    unknown = [name.lower() for name in fields if name not in _NAMES]
    for name in ("anchor", "commands", "rule"):
        if name not in fields and unknown and (near := get_close_matches(name, unknown, cutoff=0.8)):
            raise InvalidInputError(f"its front matter has `{near[0]}`, where `{name}` is probably meant")
    return fields


def rendered(lesson: SharedLesson, other_fields: dict[str, Any] | None = None) -> str:
    known = {name: getattr(lesson, name) for name in _FIELDS} | {**lesson.triggers}
    fields = {name: value for name, value in known.items() if value} | (other_fields or {})
    front = yaml.safe_dump(fields, allow_unicode=True, sort_keys=False, width=_MAX_BYTES) if fields else ""
    return f"---\n{front}---\n\n{lesson.text}\n"


def is_named_for(name: str, memory_id: str) -> bool:
    return name.endswith(f"-{memory_id[-6:].lower()}.md")


def name_for(text: str, memory_id: str) -> str:
    """Readable, and never the same for two people's lessons."""
    words = "-".join(re.findall(r"[a-z0-9]+", text.lower())[:6])[:48]
    return f"{words or 'lesson'}-{memory_id[-6:].lower()}.md"
