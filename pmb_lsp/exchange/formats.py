"""The registry of formats that can be imported. A new format is one more entry here."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.exchange import lists, peer, reviews
from pmb_lsp.exchange.archive import files as archive
from pmb_lsp.exchange.records import Format, Part
from pmb_lsp.exchange.rules_files import finding as rules_files
from pmb_lsp.exchange.transcripts import TRANSCRIPTS
from pmb_lsp.exchange.vault import reader as vault

log = logging.getLogger(__name__)

CONVERSATIONS = (*TRANSCRIPTS, reviews.FORMAT)
# The first to recognise a path reads it.
_ALL = (
    rules_files.BY_NAME,
    rules_files.AUTO_MEMORY,
    lists.WITH_CONFLICTS,
    archive.STORE,
    peer.FORMAT,
    archive.EXPORT,
    vault.FORMAT,
    lists.FORMAT,
    *CONVERSATIONS,
    rules_files.BY_CONTENT,
)
FORMATS = {each.name: each for each in _ALL}
_DATA_SUFFIXES = (".json", ".jsonl", ".ndjson", ".zst", ".db", ".sqlite")


class Found(NamedTuple):
    format: Format
    part: Part


def recognise(path: Path, formats: Iterable[Format] = _ALL) -> list[Found]:
    """The parts of a file, or of a folder that is read as one, as a vault is."""
    for each in formats:
        if parts := each.parts_of(path) if each.may_be_a_folder or path.is_file() else []:
            return [Found(each, part) for part in parts]
    return []


def usual_transcripts(homes: Mapping[str, str]) -> Iterator[Found]:
    """What the agents keep, of every project."""
    for each in CONVERSATIONS:
        yield from _search(each.usual_files(homes), [each])


def conversations_in(folder: Path) -> list[Found]:
    return list(_search((file for file in _files_in(folder) if file.suffix in _DATA_SUFFIXES), CONVERSATIONS))


def rules_files_in(folder: Path) -> list[Found]:
    files = (file for file in _files_in(folder) if not file.is_symlink())
    return list(_search(files, [rules_files.BY_NAME, rules_files.AUTO_MEMORY]))


def _files_in(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in (".git", ".venv", "node_modules")]
        yield from (Path(parent, name) for name in names)


def _search(files: Iterable[Path], formats: Iterable[Format]) -> Iterator[Found]:
    for file in sorted(files):
        try:
            yield from recognise(file, formats)
        except (OSError, InvalidInputError) as error:
            log.warning("a file was passed over in the search for imports: %s", error)
