"""Writes the shared files' lessons into a rules file. It reads no store, so every clone writes the same."""

import codecs
import os
import re
import stat
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.rule import rule_in_words
from pmb_lsp.exchange import shared_files
from pmb_lsp.exchange.rules_files.block import (
    Entry,
    code_span,
    find_block,
    lines_lost,
    with_block,
)
from pmb_lsp.exchange.rules_files.reader import read_rules
from pmb_lsp.exchange.shared_files import FOLDER, MAX_FILES, SharedLesson
from pmb_lsp.workspace.files import (
    MAX_SOURCE_BYTES,
    UnreadableError,
    decode_strictly,
    encoding_of,
    replace_file,
)

# These keep a byte order mark as a character, so it is written back as it was. The longer marks come first.
_MARKED = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}


class Export(NamedTuple):
    data: bytes  # all of the file
    had_block: bool
    is_current: bool
    listed: int
    stated_outside: int  # lessons that the file has already
    removed: list[tuple[int, str]]  # the lines of the old block that go, with their numbers


def shared_lessons(root: Path, require_anchor: Callable[[str], None]) -> list[SharedLesson]:
    """A faulty file is an error, since its lesson would drop out of the block."""
    lessons = []
    for path in (f"{FOLDER}/{name}" for name in sorted(shared_files.stamps_in(root))[:MAX_FILES]):
        try:
            lessons.append(lesson := shared_files.read(root / path))
            if lesson.anchor:
                require_anchor(lesson.anchor)
        except (InvalidInputError, OSError) as error:
            raise InvalidInputError(
                f"nothing was written, as {path} must be mended first: {error}"
            ) from error
    return lessons


def plan_export(file: Path, lessons: Iterable[SharedLesson]) -> Export:
    """A lesson that is given on request is left out, since the block would make it hold for every task."""
    try:
        text, encoding = _read(file)
        stated, entries = _stated_in(text), {_entry(each) for each in lessons if each.given != "on request"}
        listed = [each for each in entries if _folded(each.text) not in stated]
        wanted = with_block(text, listed)
    except UnreadableError as error:
        raise InvalidInputError(f"nothing was written, as {file} must be mended first: {error}") from error
    return Export(
        data=wanted.encode(encoding),
        had_block=find_block(text) is not None,
        is_current=wanted == text,
        listed=len(listed),
        stated_outside=len(entries) - len(listed),
        removed=lines_lost(text, wanted),
    )


def write_export(file: Path, export: Export) -> None:
    target = Path(os.path.realpath(file))  # a link stays a link
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        replace_file(target, export.data, 0o666)
    elif os.access(target, os.W_OK):  # a rename would not ask
        replace_file(target, export.data, stat.S_IMODE(target.stat().st_mode), ignore_umask=True)
    else:
        raise InvalidInputError(f"nothing was written, as {file} is read-only")


def _read(file: Path) -> tuple[str, str]:
    try:
        status = file.stat()
    except FileNotFoundError:
        return "", "utf-8"
    if not stat.S_ISREG(status.st_mode):
        raise InvalidInputError(f"{file} is no file; give a rules file, such as AGENTS.md")
    if status.st_size > MAX_SOURCE_BYTES:
        raise UnreadableError(f"it is larger than {MAX_SOURCE_BYTES >> 20} MB")
    decode_strictly(data := file.read_bytes())  # which names a line that is in another encoding
    encoding = next((name for mark, name in _MARKED.items() if data.startswith(mark)), encoding_of(data))
    return data.decode(encoding), encoding


def _entry(lesson: SharedLesson) -> Entry:
    rule = lesson.whole_rule
    described = rule_in_words(rule, code_span) if rule else ""
    return Entry(lesson.text, lesson.anchor, tuple(sorted(lesson.commands)), described)


def _stated_in(text: str) -> set[str]:
    """Words under a heading that names folders say less than a lesson with no heading."""
    rules = read_rules(text).items
    unlimited = (rule.words for rule in rules if not rule.folders)
    return {*map(_folded, (*(rule.text for rule in rules), *unlimited))}


def _folded(text: str) -> str:
    return re.sub(r"\s+", " ", text).strip(" .").casefold()
