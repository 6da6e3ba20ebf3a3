"""The languages whose structure is understood.

A language reads its family's query file and its own. Each has three sections, opened by `;; NAME`:
`definitions`, `details` and `calls`. `symbols`, `outline` and `sites` read them, and explain the captures.
"""

import builtins
import importlib
import posixpath
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

import tree_sitter

# Python's, most of which other languages have too.
BUILT_IN_NAMES = frozenset(name for kind in (builtins, str, list, dict, set) for name in dir(kind))

_QUERIES = Path(__file__).parent / "queries"
_SLASHED = r"//.*|/\*[\s\S]*?\*/"
_PYTHON_PROSE = r"#.*|^\s*[rR]?(\"\"\"|''')[\s\S]*?\1"
# Surroundings in which a fragment of code is a whole file.
_IN_PYTHON = ("{}", "try:\n    x\n{}", "{}\ndef f(): x", "f({})")
_IN_JS = ("{}", "try {{}} {}", "class C {{\n{}\n}}", "let x: {}", "<x {} />")
_IN_JAVA = ("{}", "{};", "try {{}} {}", "class C {{\n{}\n}}", "{} class C {{}}")
_IN_C = ("void f() {{\n{}\n}}", "void f() {{\n{};\n}}", "{}\n")


class Language(NamedTuple):
    name: str
    suffixes: tuple[str, ...]
    family: str  # languages of one family can call each other
    contexts: tuple[str, ...]
    prose: str = _SLASHED  # a pattern for comments and docstrings
    constructor: str | None = None  # the method that constructing a class calls, if not the class's own name
    implicit_self: bool = False  # a method calls its siblings by their bare names


_ALL = (
    Language("python", (".py", ".pyi", ".pyw"), "python", _IN_PYTHON, _PYTHON_PROSE, constructor="__init__"),
    Language("javascript", (".js", ".jsx", ".mjs", ".cjs"), "ecmascript", _IN_JS, constructor="constructor"),
    Language("typescript", (".ts", ".mts", ".cts"), "ecmascript", _IN_JS, constructor="constructor"),
    Language("tsx", (".tsx",), "ecmascript", _IN_JS, constructor="constructor"),
    Language("go", (".go",), "go", ("func f() {{\n{}\n}}", "{}\n", "var x {}\n")),
    Language("rust", (".rs",), "rust", ("fn f() {{\n{}\n}}",)),
    Language("java", (".java",), "java", _IN_JAVA, implicit_self=True),
    Language("c", (".c",), "c", _IN_C),
    # A .h file may be either, and the C++ grammar reads nearly all C.
    Language("cpp", (".cpp", ".cc", ".cxx", ".hpp", ".hh", ".hxx", ".h"), "c", _IN_C, implicit_self=True),
    Language("lua", (".lua",), "lua", ("{}", "x = {}"), prose=r"--\[\[[\s\S]*?\]\]|--.*"),
)
LANGUAGES = {language.name: language for language in _ALL}
_BY_SUFFIX = {suffix: language for language in _ALL for suffix in language.suffixes}


def language_of(path: str) -> Language | None:
    return _BY_SUFFIX.get(posixpath.splitext(path)[1])


@cache
def grammar(language: Language) -> tree_sitter.Language:
    if language.name in ("typescript", "tsx"):
        loader = getattr(importlib.import_module("tree_sitter_typescript"), f"language_{language.name}")
    else:
        loader = importlib.import_module(f"tree_sitter_{language.name}").language
    return tree_sitter.Language(loader())


@cache
def query(language: Language, *sections: str) -> tree_sitter.Query:
    patterns = []
    for name in dict.fromkeys([language.family, "typescript" if language.name == "tsx" else language.name]):
        _, *parts = re.split(r"(?m)^;; (\w+)$", (_QUERIES / f"{name}.scm").read_text(encoding="utf-8"))
        patterns += [body for title, body in zip(parts[::2], parts[1::2], strict=True) if title in sections]
    return tree_sitter.Query(grammar(language), "\n".join(patterns))
