"""Follows a Python name through imports and inheritance to where it is defined, with jedi."""

import logging
import tempfile
import threading

from pmb_lsp.code.source import Source
from pmb_lsp.workspace.checkout import Checkout

log = logging.getLogger(__name__)

_JEDI_LOCK = threading.Lock()  # jedi is not thread-safe


def find_definition(checkout: Checkout, source: Source, name: str) -> tuple[str, int] | None:
    """The path and line (from 1) of what a dotted name means in a module, if that is in the checkout."""
    if not all(part.isidentifier() for part in name.split(".")):
        return None
    import jedi

    # jedi caches parsed files on disk, and source code may hold secrets.
    with _JEDI_LOCK, tempfile.TemporaryDirectory() as cache:
        jedi.settings.cache_directory = cache
        jedi.settings.auto_import_modules = []
        # Left to itself, jedi would read the repository's .jedi folder and run its interpreter.
        project = jedi.Project(checkout.root, sys_path=[], added_sys_path=[str(checkout.root / "src")])
        script = jedi.Script(
            "\n".join([*source.lines, name]),
            path=checkout.root / source.path,
            project=project,
            environment=jedi.InterpreterEnvironment(),
        )
        try:
            targets = script.goto(follow_imports=True)
        except Exception:  # jedi fails in many ways on unusual code; the anchor is then just unknown
            log.exception("jedi could not resolve a name in %s", source.path)
            return None
        places = {
            (checkout.relative(target.module_path), target.line)
            for target in targets
            if target.module_path and target.type in ("function", "class", "statement", "property")
        }
    if len(places) != 1:
        return None
    path, line = places.pop()
    return (path, line) if path else None
