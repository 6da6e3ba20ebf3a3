"""What a resolved call rests on. It is kept with the call, which holds for as long as these facts do."""

import os
import zlib
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

from pmb_lsp.code.calls.modules import Modules
from pmb_lsp.code.index import CodeIndex
from pmb_lsp.code.structure import Key, Structure, digest_of
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.workspace.checkout import Checkout
from pmb_lsp.workspace.files import read_source

_KEPT_STRUCTURES = 512
_KEPT_NAMES = 4_096

# The checksum of an answer, then the kind of question and its arguments.
Fact = Sequence[Any]


class Facts:
    """The checkout as one question sees it. Nothing is looked up twice, so it must not outlive that."""

    def __init__(self, checkout: Checkout, index: CodeIndex) -> None:
        self._checkout, self._index = checkout, index
        self.indexed_digest = cache(index.digest)
        self.is_defined = cache(partial(index.has, Key.DEFINES))
        self._structure = lru_cache(_KEPT_STRUCTURES)(index.structure)
        self._entries = cache(partial(entries_of, checkout.root))
        self._answers: dict[str, Callable[..., Any]] = {
            "text": cache(self._text_digest),
            "structure": self.indexed_digest,
            "definitions": lru_cache(_KEPT_NAMES)(index.defining),
            "namespace": cache(partial(index.has, Key.NAMESPACE)),
            "module": cache(Modules(checkout, index).files),
            "entries": lambda folders, stems: _entries_named(stems, map(self._entries, folders)),
            "mentioned": self._are_mentioned_since,
        }
        self._asked: set[tuple[str, ...]] = set()
        self._checksum_of = cache(lambda kind, *arguments: _checksum(self._answers[kind](*arguments)))

    def structure(self, path: str) -> Structure:
        return self._structure(self._ask("structure", path))

    def defining(self, short_name: str) -> list[tuple[str, str]]:
        return list(self._ask("definitions", short_name))

    def is_namespace(self, name: str) -> bool:
        return bool(self._ask("namespace", name))

    def module_files(self, importer: str, module: str) -> list[str]:
        return list(self._ask("module", importer, module))

    def behind(self, work: Callable[[], Any]) -> tuple[Any, list[Fact]]:
        """Its result, and the facts that it asked for."""
        self._asked = set()
        result = work()
        return result, [(self._checksum_of(*question), *question) for question in sorted(self._asked)]

    def still_hold(self, facts: Iterable[Fact]) -> bool:
        return all(checksum == self._checksum_of(*map(_hashable, question)) for checksum, *question in facts)

    def _ask(self, kind: str, *arguments: str) -> Any:
        self._asked.add((kind, *arguments))
        return self._answers[kind](*arguments)

    def _text_digest(self, path: str) -> int | None:
        """jedi also reads files that are ignored or generated."""
        return self.indexed_digest(path) or _digest_on_disk(self._checkout.root, path)

    def _are_mentioned_since(self, generation: int, names: Collection[str]) -> bool:
        if generation >= self._index.generation:
            return False
        holders = self._index.changed_since(generation).mentioning(names).values()
        return any(path.endswith((".py", ".pyi")) for paths in holders for path in paths)


@dataclass
class Reads:
    """What jedi has looked at in a checkout. Each thing is noted just before jedi sees it."""

    root: Path
    digests: dict[str, int | None] = field(default_factory=dict)
    entries: dict[str, list[str]] = field(default_factory=dict)  # of the folders where imports were sought
    stems: set[str] = field(default_factory=set)  # the names that were sought there
    searched: set[str] = field(default_factory=set)  # the functions whose callers it sought in all files

    def note_file(self, file: str | Path) -> str | None:
        """Returns its path, if it is in the checkout."""
        if (path := self._inside(file)) and path not in self.digests:
            self.digests[path] = _digest_on_disk(self.root, path)
        return path

    def note_search(self, folders: Iterable[str | Path], *stems: str) -> None:
        self.stems.update(stems)
        for folder in filter(None, map(self._inside, folders)):
            if folder not in self.entries:
                self.entries[folder] = entries_of(self.root, folder)

    def facts(self, generation: int) -> list[Fact]:
        folders, stems = sorted(self.entries), sorted(self.stems)
        entries = _entries_named(stems, (self.entries[each] for each in folders))
        return [
            *((_checksum(digest), "text", path) for path, digest in self.digests.items()),
            (_checksum(entries), "entries", folders, stems),
            (_checksum(False), "mentioned", generation, sorted(self.searched)),
        ]

    def _inside(self, file: str | Path) -> str | None:
        path = Path(os.path.normpath(file))
        return path.relative_to(self.root).as_posix() if path.is_relative_to(self.root) else None


def entries_of(root: Path, folder: str) -> list[str]:
    try:
        return sorted(os.listdir(root / folder))  # noqa: PTH208 - a Path for each is slow
    except OSError:  # nothing can be imported from it
        return []


def _entries_named(stems: Collection[str], folders: Iterable[list[str]]) -> list[list[str]]:
    sought = set(stems)
    return [
        [each for each in names if each.partition(".")[0].removesuffix("-stubs") in sought]
        for names in folders
    ]


def _digest_on_disk(root: Path, path: str) -> int | None:
    return None if (text := read_source(root / path)) is None else digest_of(Source(path, text))


def _checksum(answer: object) -> int:
    return zlib.crc32(ascii(answer).encode())


def _hashable(argument: object) -> object:
    return tuple(argument) if isinstance(argument, list) else argument
