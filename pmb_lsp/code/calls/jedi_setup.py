"""jedi, set up to read an untrusted repository. All that reaches past its public API is here."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from pmb_lsp.code.syntax.source import Source
from pmb_lsp.workspace.checkout import Checkout
from pmb_lsp.workspace.home import cache_folder


@contextmanager
def script_for(checkout: Checkout, source: Source) -> Iterator[Any]:
    jedi = _configured_jedi()
    import parso.cache

    path = checkout.root / source.path
    # Any folder above the file may be on its import path, and so may its src, but not a package's own.
    above = [folder for folder in path.parents if folder.is_relative_to(checkout.root)]
    bases = [folder for folder in above if not (folder / "__init__.py").exists()] or [checkout.root.parent]
    roots = [str(each) for base in bases for each in (base, base / "src", base / "lib") if each.is_dir()]
    # Left to itself, jedi would read the repository's .jedi folder and run its interpreter.
    project = jedi.Project(checkout.root, sys_path=roots, smart_sys_path=False)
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
    return jedi


def _is_fixture(_filter: Any, _context: Any, name: Any) -> bool:
    decorated = name.parent.parent if name.parent.type == "funcdef" else name
    return decorated.type == "decorated" and "fixture" in decorated.children[0].get_code()
