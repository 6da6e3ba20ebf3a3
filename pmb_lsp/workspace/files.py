"""Turning bytes into text, and writing it whole or not at all."""

import io
import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.text import split_lines

_Result = TypeVar("_Result")
FileStamp = tuple[int, int, int]

MAX_SOURCE_BYTES = 2 * 1024 * 1024
_PAUSES = (0.01, 0.03, 0.1, 0.3, 1.0)


class UnreadableError(InvalidInputError):
    """A file is there, but what it says cannot be known. The message gives the cause, and not the file."""


def file_stamp(status: os.stat_result) -> FileStamp:
    """It changes with the file, even if a copy has kept the time of the last modification."""
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def encoding_of(data: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32. No legacy encoding is guessed: a short text reads plausibly in several."""
    return json.detect_encoding(data)


def decode(data: bytes) -> str:
    """For code and tools' output, where a stray byte must cost no more than its own letter."""
    return data.decode(encoding_of(data), errors="replace").lstrip("\ufeff")


def decode_strictly(data: bytes) -> str:
    """For words that will be stored, which must never be garbled."""
    try:
        text = data.decode(encoding_of(data)).lstrip("\ufeff").rstrip("\0")
    except UnicodeDecodeError as error:
        line = len(split_lines(error.object[: error.start].decode(error.encoding)))
        name = error.encoding.upper()
        raise UnreadableError(f"line {line} is not {name}; save the file as UTF-8") from error
    if "\0" in text:
        line = len(split_lines(text[: text.index("\0")]))
        raise UnreadableError(f"line {line} is binary, or in another encoding; save all of the file as UTF-8")
    return text


def text_stream(source: io.BufferedReader, errors: str) -> io.TextIOWrapper:
    return io.TextIOWrapper(source, encoding_of(source.peek(4)), errors)


def read_source(path: Path) -> str | None:
    """A repository file's text, or None if it is missing, unreadable, binary or too large."""
    try:
        if not path.is_file() or path.stat().st_size > MAX_SOURCE_BYTES:
            return None
        text = decode(path.read_bytes())
    except (FileNotFoundError, PermissionError):
        return None
    return None if "\0" in text else text


def private_folder(path: Path) -> Path:
    if not path.is_dir() and path != path.parent:  # a drive that is missing has no parent
        private_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path


def write_atomically(path: Path, text: str, mode: int = 0o600) -> None:
    path = path.resolve()  # a settings file may be a link into the user's dotfiles
    private_folder(path.parent)
    replace_file(path, text.encode(errors="surrogateescape"), mode)


def replace_file(path: Path, data: bytes, mode: int, *, ignore_umask: bool = False) -> None:
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if ignore_umask:
            draft.chmod(mode)
        once_free(lambda: draft.replace(path))
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        if draft.exists():  # the disk is full, say
            draft.unlink()


def once_free(use: Callable[[], _Result]) -> _Result:
    """Windows refuses to replace or remove a file while it is read, and to read one while it is replaced."""
    for pause in _PAUSES if sys.platform == "win32" else ():
        try:
            return use()
        except PermissionError:
            time.sleep(pause)
    return use()
