"""Reading text however it was saved, and writing it whole or not at all."""

import codecs
import os
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

_Result = TypeVar("_Result")

MAX_SOURCE_BYTES = 2 * 1024 * 1024
_PAUSES = (0.01, 0.03, 0.1, 0.3, 1.0)

# UTF-32's little-endian mark starts with UTF-16's, so it goes first.
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def decode(data: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return data.decode(encoding, errors="replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")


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
    draft = private_folder(path.parent) / f".{path.name}.{os.getpid()}.{threading.get_ident()}"
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
        once_free(lambda: draft.replace(path))
    except OSError as error:
        if draft.exists():  # the disk is full, say
            draft.unlink()
        raise OSError(error.errno, error.strerror, str(path)) from error


def once_free(use: Callable[[], _Result]) -> _Result:
    """Windows refuses to replace or remove a file while it is read, and to read one while it is replaced."""
    for pause in _PAUSES if sys.platform == "win32" else ():
        try:
            return use()
        except PermissionError:
            time.sleep(pause)
    return use()
