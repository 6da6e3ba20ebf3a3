"""Which files hold rules for agents."""

import hashlib
import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from pmb_lsp.agents import all_agents
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.exchange.json_files import why_unreadable
from pmb_lsp.exchange.records import Format, ImportBatch, Part
from pmb_lsp.exchange.rules_files.reader import read_rules
from pmb_lsp.exchange.texts import read_intact
from pmb_lsp.workspace.files import MAX_SOURCE_BYTES, UnreadableError, read_source

_NAMES = {name for agent in all_agents().values() for group in agent.rules_files for name in group}
_RULES_PATH = re.compile(
    "(?P<folder>(?:.*?/)??)(?:{})".format(
        "|".join(re.escape(name) + (r".+\.mdc?" if name.endswith("/") else "") for name in sorted(_NAMES))
    )
)
_PROSE_SUFFIXES = ("", ".md", ".mdc", ".markdown", ".txt")


def governed_folder(path: str) -> str | None:
    """The folder that a rules file is about, with its slash; "" for the root. None for any other file."""
    match = _RULES_PATH.fullmatch(path)
    return match["folder"] if match else None


def find_rules_files(root: Path, listed: Iterable[str]) -> list[str]:
    """Among the `listed` files, and at the root, where they are often ignored by git. Links are left out."""
    at_root = (root.glob(f"{name}**/*.md*" if name.endswith("/") else name) for name in _NAMES)
    paths = {*listed, *(file.relative_to(root).as_posix() for files in at_root for file in files)}
    named = (path for path in paths if governed_folder(path) is not None)
    files = (
        path
        for path in named
        if Path(os.path.realpath(root / path)) == root / path and (root / path).is_file()
    )
    return sorted(files, key=lambda path: (path.count("/"), path != "AGENTS.md", path))


def read_rules_file(file: Path) -> str:
    """Empty if it is gone. One that is there but cannot be read whole says nothing about its rules."""
    try:
        if not file.is_file():
            return ""
        if file.stat().st_size > MAX_SOURCE_BYTES:
            raise UnreadableError(f"it is larger than {MAX_SOURCE_BYTES >> 20} MB")
        return read_intact(file)
    except OSError as error:
        raise InvalidInputError(f"cannot read {file}: {error.strerror}") from error
    except UnreadableError as error:
        raise InvalidInputError(f"cannot read {file}: {error}") from error


def _is_prose_with_rules(file: Path) -> bool:
    is_prose = file.suffix.lower() in _PROSE_SUFFIXES and not why_unreadable(file)
    return is_prose and bool(read_rules(read_source(file) or "").items)


def _stamp(part: Part) -> str:
    return hashlib.blake2b((read_source(part.path) or "").encode(), digest_size=16).hexdigest()


BY_NAME = Format(
    name="rules",
    noun="rules file",
    holds="rules",
    parts_of=lambda file: [] if governed_folder(file.as_posix()) is None else [Part(file)],
    read=lambda part: ImportBatch(items=read_rules(read_rules_file(part.path)).items),
    stamp=_stamp,
)
BY_CONTENT = replace(BY_NAME, parts_of=lambda file: [Part(file)] if _is_prose_with_rules(file) else [])
