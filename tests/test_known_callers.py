"""The callers by which recall reaches a lesson, as files change."""

import math

from pmb_lsp.code.calls.graph import CallGraph
from pmb_lsp.code.calls.targets import Target
from pmb_lsp.code.index import Indexer
from pmb_lsp.engine.checkout.callers import KnownCallers
from pmb_lsp.workspace.checkout import find_checkout
from tests.support.helpers import PARSING

TOTAL = Target("total.js", "total")


def caller(name):
    return f"import {{ total }} from './total.js';\nexport function {name}() {{ return total(); }}\n"


def test_callers_come_and_go_with_their_files_and_only_those_are_read_again(tmp_path):
    (tmp_path / "total.js").write_text("export function total() { return 1; }\n")
    for name in ("kept", "renamed", "removed"):
        (tmp_path / f"{name}.js").write_text(caller(name))
    checkout, known, files_read = find_checkout(tmp_path), KnownCallers(), []
    indexer = Indexer(checkout, PARSING)

    def names():
        files_read.clear()
        graph = CallGraph(checkout, indexer.refresh(), PARSING)
        callers, has_finished = known.of([TOTAL], graph, math.inf, lambda: files_read.append(1))
        assert has_finished
        return {each.name for each in callers[TOTAL]}

    assert names() == {"kept", "renamed", "removed"}
    (tmp_path / "removed.js").unlink()
    (tmp_path / "renamed.js").write_text(caller("new_name"))
    (tmp_path / "added.js").write_text(caller("added"))

    assert names() == {"kept", "new_name", "added"}
    assert len(files_read) == 2
