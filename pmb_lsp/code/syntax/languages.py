"""The languages whose structure is understood.

A query file has three sections, each opened by `;; NAME`: `definitions` (read by `symbols`), `details`
(read by `outline`) and `calls` (read by `sites`). Those modules say what each capture means.
"""

import builtins
import importlib
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath

import tree_sitter

# Python's, most of which other languages have too.
BUILT_IN_NAMES = frozenset(name for kind in (builtins, str, list, dict, set) for name in dir(kind))

_QUERIES = Path(__file__).parent / "queries"
_SLASHED = r"//.*|/\*[\s\S]*?\*/"
_BLOCK = "void f() {{\n{}\n}}"


@dataclass(frozen=True, slots=True)
class Language:
    name: str
    suffixes: tuple[str, ...]
    family: str  # languages of one family can call each other
    queries: tuple[str, ...]
    prose: str = _SLASHED  # a pattern for comments and docstrings
    constructor: str | None = None  # the method that constructing a class calls, if not the class's own name
    implicit_self: bool = False  # a method calls its siblings by their bare names
    # Surroundings in which a fragment of code is a whole file.
    contexts: tuple[str, ...] = ("{}", "try {{}} {}", "class C {{\n{}\n}}", "let x: {}", "<x {} />")


def _ecmascript(name: str, suffixes: tuple[str, ...], dialect: str) -> Language:
    return Language(name, suffixes, "ecmascript", ("ecmascript", dialect), constructor="constructor")


LANGUAGES = {
    language.name: language
    for language in (
        Language(
            "python",
            (".py", ".pyi", ".pyw"),
            "python",
            ("python",),
            prose=r"#.*|^\s*[rR]?(\"\"\"|''')[\s\S]*?\1",
            constructor="__init__",
            contexts=("{}", "try:\n    x\n{}", "{}\ndef f(): x", "f({})"),
        ),
        _ecmascript("javascript", (".js", ".jsx", ".mjs", ".cjs"), "javascript"),
        _ecmascript("typescript", (".ts", ".mts", ".cts"), "typescript"),
        _ecmascript("tsx", (".tsx",), "typescript"),
        Language("go", (".go",), "go", ("go",), contexts=("func f() {{\n{}\n}}", "{}\n", "var x {}\n")),
        Language("rust", (".rs",), "rust", ("rust",), contexts=("fn f() {{\n{}\n}}",)),
        Language(
            "java",
            (".java",),
            "java",
            ("java",),
            implicit_self=True,
            contexts=("{}", "{};", "try {{}} {}", "class C {{\n{}\n}}", "{} class C {{}}"),
        ),
        Language("c", (".c",), "c", ("c",), contexts=(_BLOCK, "void f() {{\n{};\n}}", "{}\n")),
        # A .h file may be either, and the C++ grammar reads nearly all C.
        Language(
            "cpp",
            (".cpp", ".cc", ".cxx", ".hpp", ".hh", ".hxx", ".h"),
            "c",
            ("c", "cpp"),
            implicit_self=True,
            contexts=(_BLOCK, "void f() {{\n{};\n}}", "{}\n"),
        ),
        Language(
            "lua", (".lua",), "lua", ("lua",), prose=r"--\[\[[\s\S]*?\]\]|--.*", contexts=("{}", "x = {}")
        ),
    )
}
_BY_SUFFIX = {suffix: language for language in LANGUAGES.values() for suffix in language.suffixes}


def language_of(path: str) -> Language | None:
    return _BY_SUFFIX.get(PurePosixPath(path).suffix)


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
    for name in language.queries:
        _, *parts = re.split(r"(?m)^;; (\w+)$", (_QUERIES / f"{name}.scm").read_text(encoding="utf-8"))
        patterns += [
            body for section, body in zip(parts[::2], parts[1::2], strict=True) if section in sections
        ]
    return tree_sitter.Query(grammar(language), "\n".join(patterns))
