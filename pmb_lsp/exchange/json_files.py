"""Reads JSON records from a file however it was saved, and goes on past those that are broken."""

import io
import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, cast

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.nesting import TOO_DEEP, require_shallow
from pmb_lsp.domain.text import well_formed
from pmb_lsp.exchange.records import Record
from pmb_lsp.exchange.texts import read_intact
from pmb_lsp.store.foreign import table_names
from pmb_lsp.workspace.files import MAX_SOURCE_BYTES, UnreadableError, text_stream

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_HEAD_RECORDS = 500
_DECODER = json.JSONDecoder(strict=False)
_SPACE = re.compile(r"\s*")
_SPREAD_OUT = re.compile(r"\[\s*(?:[\[{\]]|$)|\{\s*$")
# A saved answer may have a title or a fence above its object.
BEFORE_OBJECT = re.compile(r'(?:\s*[^\s{\[*-][^\n]*\n){0,4}?\s*(?=\{\s*")')
_MISSHAPEN = (LookupError, TypeError, AttributeError, ValueError, InvalidInputError)


def head(path: Path) -> Iterator[Record]:
    """The first few records, by which a format is known. A database is not opened: it may be our own."""
    first = () if table_names(path) else islice(_records(path), _HEAD_RECORDS)
    return (record for record in first if record is not None)


def feed(path: Path, take: Callable[[Record], None]) -> int:
    """Hand each record over, and count those that are broken or that `take` cannot read."""
    return sum(record is None or not is_taken(take, record) for record in _records(path))


def is_taken(take: Callable[[Any], None], record: Any) -> bool:
    """No agent promises its records' shape, so one that surprises its reader costs only itself."""
    try:
        take(record)
    except _MISSHAPEN:
        return False
    return True


def document_in(text: str, path: Path, key: str, value: str | None = None) -> Record | None:
    """The one JSON object that a text holds, if it has this key, and this value when one is given."""
    mark = rf'"{key}"\s*:' + (rf'\s*"{value}"' if value else "")
    if not ((start := BEFORE_OBJECT.match(text)) and re.search(mark, text)):
        return None
    its_json = f"cannot import {path}: its JSON"
    try:
        # A hook in Python lets the engine's other threads run while a large export is decoded.
        decoder = json.JSONDecoder(parse_constant=str, object_hook=lambda record: record)
        document, end = decoder.raw_decode(text, start.end())
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InvalidInputError(f"{its_json} is broken or cut short at {place} ({error.msg})") from error
    except RecursionError as error:
        raise InvalidInputError(f"{its_json} {TOO_DEEP}") from error
    except ValueError as error:
        raise InvalidInputError(f"{its_json} holds a number that is too long") from error
    if key not in document or value not in (None, document[key]):
        return None  # a transcript that mentions them
    if text[end:].strip().strip("`"):
        line = text.count("\n", 0, end) + 1
        raise InvalidInputError(f"cannot import {path}: more follows the end of its JSON at line {line}")
    require_shallow(document, its_json)
    return cast(Record, document)


def why_unreadable(path: Path) -> str | None:
    """What is wrong with a file that no format knows, if it is empty, not text, or broken JSON."""
    if path.stat().st_size > MAX_SOURCE_BYTES:
        return None
    try:
        text = read_intact(path)
    except UnreadableError as error:
        return str(error)
    if text.strip() in ("", "[]"):
        return "it is empty"
    if re.match(r'\s*(?:\[\s*)*\{\s*"', text):
        try:
            _DECODER.raw_decode(text, len(text) - len(text.lstrip()))
        except json.JSONDecodeError as error:
            return f"its JSON is broken or cut short at line {error.lineno} ({error.msg})"
        except (ValueError, RecursionError):
            return "its JSON is nested too deeply, or holds a number that is too long"
    return None


def _records(path: Path) -> Iterator[Record | None]:
    lines = (line for line in _lines(path) if line.strip())
    first = next(lines, "")
    texts: Iterable[str] = chain([first], lines)
    if _SPREAD_OUT.match(first.lstrip()) and None in _values(first):
        texts = list(texts)
        # Else it is only the first line that is torn.
        if next(_values(whole := "".join(texts))) is not None:
            texts = [whole]
    for text in texts:
        for value in _values(text) if well_formed(text) == text else [None]:
            yield from _flattened(value)


def _lines(path: Path) -> Iterator[str]:
    """Bytes that cannot be decoded become surrogates, which mark their record as broken."""
    opened = cast(io.BufferedReader, zstd.open(path)) if path.suffix == ".zst" else path.open("rb")
    try:
        with opened as file, text_stream(file, "surrogateescape") as lines:
            yield from (line.lstrip("\ufeff") for line in lines)
    except (UnicodeDecodeError, EOFError, zstd.ZstdError):  # UTF-16 or compressed data that is cut short
        yield "\udc80"


def _values(text: str) -> Iterator[Any]:
    """Pages of an API's answer are saved one after another. What is broken gives None."""
    position = 0
    while (space := _SPACE.match(text, position)) and space.end() < len(text):
        try:
            value, position = _DECODER.raw_decode(text, space.end())
        except (ValueError, RecursionError):
            yield None
            return
        yield value


def _flattened(value: Any) -> Iterator[Record | None]:
    for page in value if isinstance(value, list) else [value]:
        for record in page if isinstance(page, list) else [page]:
            yield record if isinstance(record, dict) else None
