"""What the index keeps of a file: names, and hashes of its words. No comment, docstring or code."""

import hashlib
import posixpath
import zlib
from collections.abc import Collection, Iterator, Sequence
from enum import StrEnum
from importlib import metadata
from pathlib import Path
from platform import python_version
from typing import Any, NamedTuple

import numpy as np

from pmb_lsp.code.anchors.regions import word_features
from pmb_lsp.code.files import is_written_by_hand, sources_under
from pmb_lsp.code.syntax.languages import LANGUAGES
from pmb_lsp.code.syntax.outline import Import, Outline, read_outline
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.store import code_cache
from pmb_lsp.store.code_cache import Content


class Key(StrEnum):
    """The kinds of name by which a file is found."""

    DEFINES = "d"  # a short name, with the qualified one as its value
    EXTENDS = "e"  # a base's short name, with its subclass's
    RENAMES = "r"  # an imported name, with its alias
    NAMESPACE = "n"


class Definition(NamedTuple):
    kind: str
    file_private: bool


class Structure(NamedTuple):
    symbols: dict[str, Definition]  # by qualified name
    imports: list[Import]
    bases: dict[str, list[str]]

    @classmethod
    def read(cls, stored: Any) -> "Structure":
        symbols, imports, bases = stored or ((), (), ())
        definitions = {name: Definition(*definition) for name, *definition in symbols}
        return cls(definitions, [*map(Import._make, imports)], dict(bases))


def read_contents(
    root: Path, paths: Sequence[str], known: Collection[int]
) -> tuple[dict[str, int], dict[int, Content]]:
    """The digests of the files that someone wrote, and the contents of those that are not `known`."""
    digests, contents = {}, {}
    for source in filter(is_written_by_hand, sources_under(root, paths)):
        digest = digests[source.path] = digest_of(source)
        if digest not in known and digest not in contents:
            contents[digest] = _content(source)
    return digests, contents


def digest_of(source: Source) -> int:
    """Of its text, and of the suffix that decides how that is read. It is never 0, and fits SQLite."""
    suffix = posixpath.splitext(source.path)[1].encode() if source.language else b""
    return int.from_bytes(hashlib.sha1(suffix + b"\0" + source.data, usedforsecurity=False).digest()[:7]) + 1


def reader_version(secret_patterns: Sequence[str]) -> int:
    """It changes with all that decides what is kept, such as our queries and the grammars."""
    grammars = [f"tree-sitter-{name}" for name in LANGUAGES if name != "tsx"]
    versions = [metadata.version(name) for name in ("tree-sitter", "jedi", "parso", *grammars)]
    ours = sorted(file for file in Path(__file__).parent.rglob("*") if file.suffix in (".py", ".scm"))
    texts = [file.read_bytes() for file in (*ours, Path(code_cache.__file__))]
    return zlib.crc32(b"".join(texts) + ascii((versions, python_version(), secret_patterns)).encode())


def _content(source: Source) -> Content:
    outline = read_outline(source, with_prose=False)
    words = np.unique(np.array(word_features(source.data), "<u4"))
    symbols = [(each.name, each.kind, each.file_private) for each in outline.symbols]
    structure = (symbols, [*map(tuple, outline.imports)], [*outline.bases.items()])
    return Content(words.tobytes(), structure, sorted(set(_names(outline))))


def _names(outline: Outline) -> Iterator[tuple[str, str, str]]:
    for symbol in outline.symbols:
        yield Key.DEFINES, symbol.short_name, symbol.name
    for subclass, bases in outline.bases.items():
        yield from ((Key.EXTENDS, base.rpartition(".")[2], subclass.rpartition(".")[2]) for base in bases)
    yield from ((Key.RENAMES, each.name, each.alias) for each in outline.imports if each.name and each.alias)
    yield from ((Key.NAMESPACE, name, "") for name in outline.namespaces)
