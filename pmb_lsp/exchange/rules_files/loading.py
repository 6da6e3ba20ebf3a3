"""Which rules files an agent loads by itself."""

import os
import re
from functools import cache, cached_property, partial
from pathlib import Path, PurePosixPath

from pmb_lsp.agents import agent_of_author
from pmb_lsp.agents.agent import Agent
from pmb_lsp.domain.author import ENGINE
from pmb_lsp.domain.memory import Memory
from pmb_lsp.exchange.rules_files.reader import read_rules
from pmb_lsp.workspace.files import read_source

_INCLUDE = re.compile(r"(?<!\S)@([\w./-]*\w)")
_MAX_INCLUDE_DEPTH = 5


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
