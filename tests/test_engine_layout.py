"""The rules of the engine's design that import-linter cannot check."""

import ast
from pathlib import Path

import pytest

import pmb_lsp.engine
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.workspace.checkout import find_checkout
from pmb_lsp.workspace.registry import open_store
from tests.support.locking import watch_lock

RECORDS_AND_ERRORS = {"NamedTuple", "TypedDict", "Protocol", "Exception", "IntEnum"}


def test_no_class_of_the_engine_inherits_behaviour():
    modules = (ast.parse(file.read_bytes()) for file in Path(pmb_lsp.engine.__file__).parent.rglob("*.py"))
    classes = [node for module in modules for node in ast.walk(module) if isinstance(node, ast.ClassDef)]
    bases = {ast.unparse(base) for each in classes for base in each.bases}
    assert bases
    assert bases <= RECORDS_AND_ERRORS


@pytest.mark.parametrize(
    "use", [lambda engine: engine.catalog.select(), lambda engine: engine.records.trials.all()]
)
def test_the_suite_notices_shared_state_that_is_used_without_the_lock(project, use):
    engine, faults = Engine(open_store(project.machine.home, find_checkout(project.root)), elected=False), []
    watch_lock(engine, faults)
    with engine.locked():
        use(engine)
    assert not faults
    use(engine)
    assert faults
    engine.close()
