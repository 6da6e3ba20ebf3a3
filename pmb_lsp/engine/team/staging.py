"""Changes to a shared file that are prepared first, and made once the store has changed too.

What can fail, such as writing to a full disk, fails before the block runs. Only a rename comes after it.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.exchange.shared_files import SharedLesson, read_whole
from pmb_lsp.workspace.files import once_free, write_atomically


def require_readable(file: Path) -> tuple[SharedLesson, dict[str, Any]]:
    """A file that cannot be read holds words that the store lacks, such as a teammate's side of a merge."""
    try:
        return read_whole(file)
    except (InvalidInputError, OSError) as error:
        raise InvalidInputError(f"nothing was changed, as {file} must be mended first: {error}") from error


@contextmanager
def replacement(file: Path, text: str) -> Iterator[None]:
    if os.path.realpath(file) != str(file):
        raise InvalidInputError(f"{file} leads elsewhere through a link, so nothing was written")
    staged = _beside(file)
    with _refusing(file):
        file.parent.mkdir(parents=True, exist_ok=True)
        staged.unlink(missing_ok=True)  # it could be a link
        write_atomically(staged, text, mode=0o644)
    try:
        yield
        once_free(lambda: staged.replace(file))
    finally:
        staged.unlink(missing_ok=True)


@contextmanager
def removal(file: Path) -> Iterator[None]:
    require_readable(file)
    staged = _beside(file)
    with _refusing(file):
        once_free(lambda: file.replace(staged))
    try:
        yield
    except BaseException:
        staged.replace(file)
        raise
    staged.unlink()


def _beside(file: Path) -> Path:
    return file.with_name(f".{file.name}.staged")


@contextmanager
def _refusing(file: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InvalidInputError(
            f"nothing was changed, as {file} cannot be written: {error.strerror}"
        ) from error
