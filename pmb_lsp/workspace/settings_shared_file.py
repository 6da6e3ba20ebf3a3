"""The settings file in a repository. Whoever can commit can write it, so its keys and size are limited."""

import os
import stat
import tomllib
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.redaction import shared_pattern_size
from pmb_lsp.domain.text import clip, conflict_line, count
from pmb_lsp.workspace.files import UnreadableError, decode_strictly, replace_file
from pmb_lsp.workspace.settings import PATTERNS, REPORTS, SETTINGS, as_pattern, require_key
from pmb_lsp.workspace.settings_decisions import Version
from pmb_lsp.workspace.settings_file import tidied, with_entry

FILE = ".pmb-lsp/config.toml"
SHAREABLE = (*(key for key in SETTINGS if key.startswith("checks.")), PATTERNS)

# A person must be able to read all that they accept.
_MAX_BYTES, _MAX_ENTRIES, _MAX_ENTRY_LENGTH = 8_000, 50, 200
_MAX_PROBLEMS = 10
_MAX_PATTERNS_SIZE = 5_000  # RE2's instructions in all, since every text passes every pattern
_EVERYDAY_COMMANDS = ("cat", "echo", "ls")


class SharedFile(NamedTuple):
    version: Version | None  # its sound entries, or None if what it means to set cannot be known
    problems: tuple[str, ...] = ()


def read_shared_file(root: Path) -> SharedFile:
    """Never raises. A file that is not there sets nothing."""
    try:
        return _parsed(_text_of(root))
    except UnreadableError as error:
        return SharedFile(None, (str(error),))


def write_shared_entries(root: Path, key: str, entries: tuple[str, ...] | None) -> None:
    """Set one key, or remove it with None. Comments and line ends stay."""
    try:
        before = _text_of(root)
    except UnreadableError as error:
        raise InvalidInputError(f"{FILE} cannot be changed: {error}") from error
    text = with_entry(tidied(before), key, entries and list(entries))
    if text.strip() == tidied(before).strip():
        require_key(key)
        return
    data = text.replace("\n", "\r\n" if "\r\n" in before else "\n").encode()
    if len(data) > _MAX_BYTES:
        raise InvalidInputError(f"{FILE} would be larger than {_MAX_BYTES:,} bytes")
    (root / FILE).parent.mkdir(exist_ok=True)
    replace_file(root / FILE, data, 0o666)


def sound_entries(key: str, value: Any) -> tuple[tuple[str, ...], list[str]]:
    """The entries that a shared file may set, and why each of the others is refused."""
    if key not in SHAREABLE:
        return (), [f"{clip(key, 60)!r} cannot be set here; only {', '.join(SHAREABLE)} can"]
    items = value if isinstance(value, list) else [value]
    if len(items) > _MAX_ENTRIES:
        return (), [f"{key} has {len(items):,} entries, and the limit is {_MAX_ENTRIES}"]
    kept, problems, size = list[str](), list[str](), 0
    for item in items:
        try:
            entry = _checked_entry(key, item)
            size += shared_pattern_size(entry) if key == PATTERNS else 0
            if size > _MAX_PATTERNS_SIZE:
                raise InvalidInputError(f"with {entry!r} they are too large together, and could stall")
        except InvalidInputError as error:
            problems.append(f"{key}: {error}")
        else:
            kept.append(entry)
    return tuple(dict.fromkeys(kept)), problems


def _checked_entry(key: str, item: Any) -> str:
    if not (isinstance(item, str) and item.strip()):
        raise InvalidInputError("each entry must be a text in quotes, and none may be empty")
    entry = as_pattern(item) if key == PATTERNS else item.strip()
    if len(entry) > _MAX_ENTRY_LENGTH:
        raise InvalidInputError(f"{clip(entry, 40)!r} is longer than {_MAX_ENTRY_LENGTH} characters")
    if not entry.isprintable():
        raise InvalidInputError(
            f"{entry!r} has a character that cannot be shown; put a text with backslashes in single quotes"
        )
    if key == REPORTS:
        if PureWindowsPath(entry).anchor or ".." in entry:  # it also knows a leading slash
            raise InvalidInputError(f"{entry!r} leads outside the project; write a glob from its root")
    elif key != PATTERNS and all(fnmatchcase(each, entry.split()[0]) for each in _EVERYDAY_COMMANDS):
        raise InvalidInputError(f"{entry!r} matches any program; begin it with the program's name")
    return entry


def _text_of(root: Path) -> str:
    path = root / FILE
    try:
        mode = path.lstat().st_mode
        if stat.S_ISLNK(mode) or os.path.realpath(path.parent) != str(path.parent):
            raise UnreadableError("it or its folder is a link, and links are not followed")
        if not stat.S_ISREG(mode):
            raise UnreadableError("it is not a plain file")
        with path.open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        if path.parent.is_symlink():
            raise UnreadableError("its folder is a link, and links are not followed") from None
        return ""
    except OSError as error:
        raise UnreadableError(f"it cannot be read ({error.strerror})") from error
    if len(data) > _MAX_BYTES:
        raise UnreadableError(f"it is larger than {_MAX_BYTES:,} bytes")
    return decode_strictly(data)


@lru_cache(maxsize=16)  # it is asked for at each command of an agent
def _parsed(written: str) -> SharedFile:
    text = tidied(written)
    if line := conflict_line(text):
        return SharedFile(None, (f"it has git's conflict markers at line {line}",))
    try:
        document = tomllib.loads(text)
    except RecursionError:
        return SharedFile(None, ("it is nested too deeply",))
    except ValueError as error:
        is_escape = "Unescaped" in str(error) or "hex value" in str(error)
        hint = "; put a text that has backslashes in single quotes" if is_escape else ""
        return SharedFile(None, (f"it is not valid TOML: {clip(str(error), 200)}{hint}",))
    version, problems = Version(), list[str]()
    for key, value in _assignments(document):
        entries, refusals = sound_entries(key, value)
        version |= {key: entries} if entries else {}
        problems += refusals
    problems = list(dict.fromkeys(problems))
    if more := len(problems[_MAX_PROBLEMS:]):
        problems[_MAX_PROBLEMS:] = [f"it has {count(more, 'more fault')}"]
    return SharedFile(version if version or not problems else None, tuple(problems))


def _assignments(document: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for table, value in document.items():
        if isinstance(value, dict):
            yield from ((f"{table}.{name}", inner) for name, inner in value.items())
        else:
            yield table, value
