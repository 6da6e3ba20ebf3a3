"""Text files that people save, edit and merge."""

import re
from pathlib import Path
from typing import Any

import yaml

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.nesting import MAX_DEPTH, TOO_DEEP
from pmb_lsp.domain.text import conflict_line
from pmb_lsp.workspace.files import UnreadableError, decode, decode_strictly

FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_MAX_BYTES = 1 << 30

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def read_text(path: Path) -> str:
    """For telling what a file is. Words that will be stored come from `read_intact`."""
    if path.stat().st_size > _MAX_BYTES:
        raise InvalidInputError(f"{path} is too large: the limit is {_MAX_BYTES >> 30} GiB")
    return _with_plain_line_ends(decode(path.read_bytes()))


def text_in(path: Path) -> str:
    """The same, but empty for a folder or a database."""
    from pmb_lsp.store.foreign import table_names  # `check` never comes here, and has no time for the store

    return read_text(path) if path.is_file() and not table_names(path) else ""


def read_for_import(path: Path) -> str:
    try:
        return read_intact(path)
    except UnreadableError as error:
        raise InvalidInputError(f"cannot import {path}: {error}") from error


def read_intact(path: Path, max_bytes: int = _MAX_BYTES) -> str:
    """The text, unless some of it cannot be decoded or a merge is unfinished."""
    if path.stat().st_size > max_bytes:
        raise UnreadableError(f"it is larger than {max_bytes:,} bytes")
    text = _with_plain_line_ends(decode_strictly(path.read_bytes()))
    if line := conflict_line(text):
        raise UnreadableError(f"it has git's conflict markers at line {line}")
    return text


def _with_plain_line_ends(text: str) -> str:
    # Files that were joined together keep their byte order marks.
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n")


class FrontMatterError(ValueError):
    """Its message quotes nothing, since half a line may be half a secret."""

    def __init__(self, problem: object, mark: Any = None) -> None:
        super().__init__(problem)
        self.line: int = mark.line if mark else 0  # from 0


def load_front_matter(text: str) -> Any:
    """YAML that anyone may have written: plain values only, each a string."""
    try:
        if "*" in text or sum(map(text.count, "[{-?:")) > MAX_DEPTH:
            _require_plain(text)
        return yaml.load(text, _LOADER) or {}
    except yaml.MarkedYAMLError as error:
        raise FrontMatterError(error.problem, error.problem_mark) from error
    except yaml.YAMLError as error:
        raise FrontMatterError("it holds a control character") from error


def line_of(front_matter: str, key: str, index: int | None) -> int:
    """From 0, of a field or of one entry in its list. The front matter must be a mapping that loads."""
    mapping: Any = yaml.compose(front_matter, _LOADER)
    name, value = next(field for field in reversed(mapping.value) if field[0].value.lower() == key)
    node = value.value[index] if index is not None and isinstance(value, yaml.SequenceNode) else name
    return int(node.start_mark.line)


def _require_plain(text: str) -> None:
    """Aliases can expand without end, and deep nesting overflows the C loader's stack."""
    depth = 0
    for event in yaml.parse(text, _LOADER):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise FrontMatterError(f"it {TOO_DEEP}", event.start_mark)
        if isinstance(event, yaml.AliasEvent):
            raise FrontMatterError("a value that starts with * needs quotes", event.start_mark)
