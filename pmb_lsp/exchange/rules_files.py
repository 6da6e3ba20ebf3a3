"""Which files hold rules for agents, and which agent loads which."""

import hashlib
import os
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path, PurePosixPath

from pmb_lsp.agents import agent_of_author, all_agents
from pmb_lsp.agents.agent import Agent
from pmb_lsp.domain.author import ENGINE
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.memory import Memory
from pmb_lsp.exchange.json_files import why_unreadable
from pmb_lsp.exchange.records import Format, ImportBatch, Part
from pmb_lsp.exchange.rules import read_rules
from pmb_lsp.exchange.texts import read_intact
from pmb_lsp.workspace.files import MAX_SOURCE_BYTES, UnreadableError, read_source

_NAMES = {name for agent in all_agents().values() for group in agent.rules_files for name in group}
_RULES_PATH = re.compile(
    "(?P<folder>(?:.*?/)??)(?:{})".format(
        "|".join(re.escape(name) + (r".+\.mdc?" if name.endswith("/") else "") for name in sorted(_NAMES))
    )
)
_INCLUDE = re.compile(r"(?<!\S)@([\w./-]*\w)")
_MAX_INCLUDE_DEPTH = 5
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
    files = (path for path in named if _real(root / path) == root / path and (root / path).is_file())
    return sorted(files, key=lambda path: (path.count("/"), path != "AGENTS.md", path))


def read_rules_file(file: Path) -> ImportBatch:
    """Empty if it is gone. One that is there but cannot be read whole says nothing about its rules."""
    try:
        if not file.is_file():
            return ImportBatch()
        if file.stat().st_size > MAX_SOURCE_BYTES:
            raise UnreadableError(f"it is larger than {MAX_SOURCE_BYTES >> 20} MB")
        rules = read_rules(read_intact(file))
    except OSError as error:
        raise InvalidInputError(f"cannot read {file}: {error.strerror}") from error
    except UnreadableError as error:
        raise InvalidInputError(f"cannot read {file}: {error}") from error
    return ImportBatch(items=rules.items, globs=rules.globs)


class LoadedRules:
    """The imported rules that an agent reads anyway. Each file is read once, so make one for each answer."""

    def __init__(self, agent: str, root: Path) -> None:
        self._agent, self._root = agent, root
        self._loads = cache(partial(is_loaded_by, agent, root=root))

    def has(self, memory: Memory) -> bool:
        """In the file that it was imported from, or in one of the agent's own."""
        is_reworded = memory.wording > 1 and memory.corrected_by != ENGINE
        if not (path := memory.details.get("rules_file")) or is_reworded:
            return False
        return self._loads(path) or memory.content in self._texts

    @cached_property
    def _texts(self) -> set[str]:
        files = loaded_files(self._agent, self._root)
        return {text for file in files for text in read_rules(read_source(file) or "").texts}


def is_loaded_by(agent: str, path: str, root: Path) -> bool:
    """Whether the agent reads this file by itself. `path` is from the checkout's root."""
    file = _real(root / path)
    if not file.is_file():
        return False
    folders = [root / folder for folder in PurePosixPath(path).parents]
    # An agent also loads the rules of a subfolder when it works there.
    return any(file in loaded_files(agent, folder) for folder in folders)


def loaded_files(agent: str, folder: Path) -> set[Path]:
    """The files in a folder that the agent loads, with links and `@FILE` includes followed."""
    record = agent_of_author(agent) or Agent(agent)
    files: set[Path] = set()
    for group in record.rules_files:
        first = next((folder / name for name in group if (folder / name).exists()), None)
        if first:
            files |= set(map(_real, first.rglob("*.md*") if first.is_dir() else [first]))
    newest = files
    for _ in range(_MAX_INCLUDE_DEPTH if record.follows_includes else 0):
        newest = {included for file in newest for included in _included_by(file)} - files
        files = files | newest
    return files


def _included_by(file: Path) -> list[Path]:
    named = (_real(file.parent / name[:200]) for name in _INCLUDE.findall(read_source(file) or ""))
    return [path for path in named if path.is_file()]


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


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
    read=lambda part: read_rules_file(part.path),
    stamp=_stamp,
)
BY_CONTENT = replace(BY_NAME, parts_of=lambda file: [Part(file)] if _is_prose_with_rules(file) else [])
