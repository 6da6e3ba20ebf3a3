"""jedi, set up to read an untrusted repository. All that reaches past its public API is here."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from pmb_lsp.code.calls.facts import Reads
from pmb_lsp.code.structure import digest_of
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.workspace.home import cache_folder


@contextmanager
def script_for(source: Source, reads: Reads) -> Iterator[Any]:
    """All that the script looks at is noted in `reads`."""
    jedi = _configured_jedi()
    import parso.cache

    path = reads.root / source.path
    # Any folder above the file may be on its import path, and so may its src, but not a package's own.
    above = [folder for folder in path.parents if folder.is_relative_to(reads.root)]
    reads.note_search(above, "__init__", "src", "lib")
    importlib.invalidate_caches()  # jedi finds modules through it
    bases = [folder for folder in above if not (folder / "__init__.py").exists()] or [reads.root.parent]
    roots = [str(each) for base in bases for each in (base, base / "src", base / "lib") if each.is_dir()]
    # Left to itself, jedi would read the repository's .jedi folder and run its interpreter.
    project = jedi.Project(reads.root, sys_path=roots, smart_sys_path=False)
    project.reads = reads
    try:
        yield jedi.Script(source.text, path=path, project=project, environment=jedi.InterpreterEnvironment())
    finally:
        # jedi would remember this text as the file's, though it may be unsaved.
        for modules in parso.cache.parser_cache.values():
            modules.pop(path, None)


def members(value: Any, name: str) -> Iterator[Any]:
    """The definitions of a member of a class or an instance, inherited ones too."""
    for inferred in value._name.infer():
        nearest: list[Any] = next(filter(None, (each.get(name) for each in inferred.get_filters())), [])
        yield from (type(value)(value._inference_state, member) for member in nearest)


@cache
def _configured_jedi() -> Any:
    import jedi
    import parso.cache
    from jedi.inference.cache import inference_state_method_cache
    from jedi.plugins import pytest, stdlib

    # parso would keep each file that it parses on disk, and source code may hold secrets.
    parso.cache._save_to_file_system = lambda *_, **__: None
    jedi.settings.cache_directory = str(cache_folder() / "jedi")
    jedi.settings.auto_import_modules = []
    # functools.wraps disguises a wrapper as what it wraps, but the wrapper is what runs.
    stdlib.Wrapped = lambda wrapper, _original: wrapper
    # jedi knows a fixture only by finding pytest itself, and installed packages are out of its sight.
    pytest.FixtureFilter._is_fixture = _is_fixture
    pytest._find_pytest_plugin_modules = list
    # jedi caches this generator itself, so that it is empty after the first fixture of a file.
    modules, cached = pytest._iter_pytest_modules, inference_state_method_cache()
    pytest._iter_pytest_modules = cached(lambda *a, **named: list(modules(*a, **named)))
    _note_what_is_read()
    return jedi


def _note_what_is_read() -> None:
    """jedi learns of a checkout by parsing a file, finding a module, or searching for a name."""
    import parso.cache
    from jedi.inference import InferenceState, dynamic_params
    from jedi.inference.compiled.subprocess import functions

    parse, find_module = InferenceState.parse_and_get_code, functions.get_module_info
    search = dynamic_params.get_module_contexts_containing_name

    def noted_parse(
        state: Any, code: Any = None, path: Any = None, file_io: Any = None, **others: Any
    ) -> Any:
        reads: Reads = state.project.reads
        file = file_io.path if file_io else path
        # parso goes by the time of the last modification, which an edit can leave as it was.
        if code is None and (inside := reads.note_file(file)):
            for modules in parso.cache.parser_cache.values():
                parsed = modules.get(file)
                if parsed and digest_of(Source(inside, "".join(parsed.lines))) != reads.digests[inside]:
                    del modules[file]
        return parse(state, code, path, file_io=file_io, **others)

    def noted_find_module(state: Any, **sought: Any) -> Any:
        folders = sought.get("sys_path") or sought.get("path") or ()
        state.project.reads.note_search(folders, sought["string"])
        return find_module(state, **sought)

    def noted_search(state: Any, modules: Any, name: str, **others: Any) -> Any:
        state.project.reads.searched.add(name)
        return search(state, modules, name, **others)

    InferenceState.parse_and_get_code, functions.get_module_info = noted_parse, noted_find_module
    dynamic_params.get_module_contexts_containing_name = noted_search


def _is_fixture(_filter: Any, _context: Any, name: Any) -> bool:
    decorated = name.parent.parent if name.parent.type == "funcdef" else name
    return decorated.type == "decorated" and "fixture" in decorated.children[0].get_code()
