"""The formats that can be imported, and finding their files. A new format is one more reader here."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.exchange import reviews
from pmb_lsp.exchange.records import Format, Part
from pmb_lsp.exchange.transcripts import TRANSCRIPTS

log = logging.getLogger(__name__)

_KNOWN = (*TRANSCRIPTS, reviews.FORMAT)
FORMATS = {each.name: each for each in _KNOWN}
_DATA_SUFFIXES = (".json", ".jsonl", ".ndjson", ".db", ".sqlite")

Found = tuple[Format, Part]


def recognise(file: Path, formats: Iterable[Format] = _KNOWN) -> list[Found]:
    """By its content alone."""
    for each in formats:
        if parts := each.parts_of(file):
            return [(each, part) for part in parts]
    return []


def usual_parts(homes: Mapping[str, str]) -> Iterator[Found]:
    """What the agents keep, of every project."""
    for each in _KNOWN:
        yield from _search(each.usual_files(homes), [each])


def parts_among(files: Iterable[Path]) -> Iterator[Found]:
    return _search((file for file in files if file.suffix in _DATA_SUFFIXES), _KNOWN)


def files_in(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in (".git", ".venv", "node_modules")]
        yield from (Path(parent, name) for name in names)


def _search(files: Iterable[Path], formats: Iterable[Format]) -> Iterator[Found]:
    for file in sorted(files):
        try:
            yield from recognise(file, formats) if file.is_file() else ()
        except (OSError, InvalidInputError) as error:
            log.warning("a file was passed over in the search for imports: %s", error)
