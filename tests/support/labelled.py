"""Runs the indexer and the call graph on the model-labelled projects, for the tests and the benchmark."""

import re
from pathlib import Path

from pmb_lsp.code.calls.graph import CallGraph
from pmb_lsp.code.files import sources_under
from pmb_lsp.code.index import Indexer
from pmb_lsp.code.syntax.outline import read_outline
from pmb_lsp.workspace.checkout import find_checkout

FOLDER = Path(__file__).parents[1] / "labelled"
LANGUAGES = sorted(file.stem for file in FOLDER.glob("*.txt"))
ASPECTS = ("symbols", "structure", "calls")


def compare(language, root, worker):
    """For each aspect: what was found, what is true, and what of that is known to be missed."""
    _, *parts = re.split(r"(?m)^-- (\S+) --\n", (FOLDER / f"{language}.txt").read_text())
    files = dict(zip(parts[::2], parts[1::2], strict=True))
    labels = {aspect: files.pop(aspect).splitlines() for aspect in ASPECTS}
    labels["symbols"] = [
        f"{line.split()[0]} {name}" for line in labels["symbols"] for name in line.split()[1:]
    ]
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)

    checkout = find_checkout(root)
    index = Indexer(checkout, worker).refresh()
    graph = CallGraph(checkout, index, worker)
    graph.complete(float("inf"))  # so that the calls below are those that were stored
    outlines = {each.path: read_outline(each) for each in sources_under(root, index.code_paths())}
    found = {
        "symbols": {f"{path} {each.name}" for path, outline in outlines.items() for each in outline.symbols},
        "structure": {f"{path} {fact}" for path, outline in outlines.items() for fact in _facts(outline)},
        "calls": {f"{caller} {callee}" for caller, callee in graph.calls()},
    }
    return {
        aspect: (
            found[aspect],
            {line.lstrip("?") for line in lines},
            {line[1:] for line in lines if line[0] == "?"},
        )
        for aspect, lines in labels.items()
    }


def _facts(outline):
    yield from (" ".join(filter(None, ["imports", *each[:3]])) for each in outline.imports if each.module)
    yield from (f"{name} extends {base}" for name, bases in outline.bases.items() for base in bases)
    yield from (
        f"{name} has @{each}" for name, decorators in outline.decorators.items() for each in decorators
    )
    yield from (f"{name} says {doc}" for name, doc in outline.docs.items())
    yield from (f"{each.tag} {each.text}" for each in outline.tagged)
