"""A settings file as keys and values. One that is not valid TOML is read and edited a statement at a time."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pmb_lsp.workspace.files import encoding_of, write_atomically

_HEADER = re.compile(r"\s*\[+\s*([\w.-]+)\s*(?:\]|#|$)")
_ASSIGNMENT = re.compile(r"\s*([\w.-]+)\s*[=:]")
_QUOTED = r""""(?:\\.|[^"\\\n])*"?|'[^'\n]*'?|[“‘][^”’\n]*[”’]?"""
_TOKEN = re.compile(rf"#.*|(?P<quoted>{_QUOTED})|(?P<bracket>[\[\]])")


@dataclass(frozen=True, slots=True)
class Entry:
    key: str  # with its table's name; empty for a line that sets nothing
    value: Any  # with an error, the texts that the statement quotes
    error: str | None = None


@dataclass(slots=True)
class _Statement:
    number: int  # of its first line
    table: str
    key: str  # empty for a header, a comment or a stray line
    lines: list[str]
    is_header: bool = False


def read_entries(path: Path) -> list[Entry]:
    text = _read(path)
    try:
        return [Entry(*pair) for pair in _flatten(tomllib.loads(text))]
    except (ValueError, RecursionError) as error:
        entries = [entry for statement in _statements(text) for entry in _entries_of(statement)]
        # Each statement may be sound and the whole not, as when a key is set twice.
        return entries if any(each.error for each in entries) else [*entries, Entry("", None, str(error))]


def write_entry(path: Path, key: str, value: object) -> None:
    text = _read(path, "surrogateescape")  # bytes of a legacy encoding are written back as they were
    write_atomically(path, with_entry(text, key, value))


def with_entry(text: str, key: str, value: object) -> str:
    """Set one key, or remove it with None. Comments and all other lines stay, sound or not."""
    import tomlkit

    *tables, name = key.split(".")
    try:
        table: Any = (document := tomlkit.parse(text))
        for each in tables:
            table = table.setdefault(each, tomlkit.table()) if isinstance(table, dict) else None
    except tomlkit.exceptions.TOMLKitError:
        table = None
    if isinstance(table, dict) and (value is not None or name in table):
        if value is None:
            del table[name]
        else:
            table[name] = value
        return tomlkit.dumps(document)
    return _with_statement(text, key, None if value is None else tomlkit.item(value).as_string())


def tidied(text: str) -> str:
    """Text pasted from a page may have no-break spaces, which look right and are not TOML."""
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")


def _with_statement(text: str, key: str, value: str | None) -> str:
    section, _, name = key.rpartition(".")
    lines, pending = [], value is not None
    for statement in _statements(text.rstrip("\n")):
        if statement.key == key:
            if pending:
                lines.append(f"{key.removeprefix(f'{statement.table}.')} = {value}")
                pending = False
        elif section and statement.key == section:  # a plain value, where a table belongs
            lines += (f"# {line}" for line in statement.lines)
        else:
            lines += statement.lines
            if pending and statement.is_header and statement.table == section:
                lines.append(f"{name} = {value}")
                pending = False
    if pending:
        lines += ["", f"[{section}]", f"{name} = {value}"]
    return "\n".join(lines) + "\n"


def _statements(text: str) -> list[_Statement]:
    """A list goes on until its bracket closes, or a line begins something else."""
    statements: list[_Statement] = []
    table, open_brackets = "", 0
    for number, line in enumerate(text.split("\n"), 1):
        if header := _HEADER.match(line):
            table, open_brackets = header[1], 0
            statements.append(_Statement(number, table, "", [line], is_header=True))
        elif assignment := _ASSIGNMENT.match(line):
            statements.append(_Statement(number, table, f"{table}.{assignment[1]}".lstrip("."), [line]))
            open_brackets = _bracket_balance(line)
        elif open_brackets > 0:
            statements[-1].lines.append(line)
            open_brackets += _bracket_balance(line)
        else:
            statements.append(_Statement(number, table, "", [line]))
    return statements


def _bracket_balance(line: str) -> int:
    brackets = [token["bracket"] for token in _TOKEN.finditer(line)]
    return brackets.count("[") - brackets.count("]")


def _entries_of(statement: _Statement) -> list[Entry]:
    text = "\n".join(statement.lines)
    try:
        parsed = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        cause = str(error).partition(" (at ")[0]
        if "\\" in text:
            cause += "; put a text that has backslashes in single quotes"
        quoted = [_unquoted(token["quoted"]) for token in _TOKEN.finditer(text) if token["quoted"]]
        return [Entry(statement.key, quoted, f"line {statement.number}: {cause}")]
    return [Entry(*pair) for pair in _flatten(parsed, statement.table and f"{statement.table}.")]


def _unquoted(quoted: str) -> str:
    try:
        return str(tomllib.loads(f"text = {quoted}")["text"])
    except ValueError:
        return quoted[1:].rstrip("\"'”’")


def _read(path: Path, errors: str = "replace") -> str:
    try:
        data = path.read_bytes()
    except FileNotFoundError:
        return ""
    encoding = encoding_of(data)
    return tidied(
        data.decode(encoding, errors if encoding.startswith("utf-8") else "replace").lstrip("\ufeff")
    )


def _flatten(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
