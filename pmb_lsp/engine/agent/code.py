"""Questions about the code itself."""

import time
from collections import Counter

from pmb_lsp.code.calls.targets import is_test
from pmb_lsp.code.syntax.outline import read_outline
from pmb_lsp.contract.views import Calls, CodeOverview, OutlineView, Progress
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.redaction import redact, redact_value
from pmb_lsp.engine.checkout.request import Request

# A long job is asked for again and again, so that its caller can show progress.
_SLICE_SECONDS = 1
_OVERVIEW_SECONDS = 3
_OVERVIEW_ITEMS = 10


def settle(request: Request) -> Progress:
    """Index the code, place every anchor, and finish the background work on them."""
    tracker = request.tracker
    settled = tracker.settle(_SLICE_SECONDS, index=True)
    tracker.relink(now=True)
    deadline = time.monotonic() + _SLICE_SECONDS
    while settled and tracker.is_busy and time.monotonic() < deadline:
        time.sleep(0.01)
    done, total = tracker.indexer.progress
    return {"complete": settled and not tracker.is_busy, "done": done, "total": total}


def call_graph(request: Request, rescan: bool) -> Calls:
    if not request.tracker.settle(_SLICE_SECONDS, rescan=rescan, index=True):
        done, total = request.tracker.indexer.progress
        return {"complete": False, "done": 0, "total": total, "calls": []}
    graph = request.tracker.graph()
    done, total = graph.complete(time.monotonic() + _SLICE_SECONDS)
    calls = (
        [{"from": str(caller), "to": str(callee)} for caller, callee in graph.calls()]
        if done == total
        else []
    )
    return {"complete": done == total, "done": done, "total": total, "calls": calls}


def outline_of(request: Request, path: str) -> OutlineView:
    source = request.text_at(path)
    if source is None or source.language is None:
        raise InvalidInputError(f"{path} is not a source file of this repository in a supported language")
    outline = read_outline(source)
    view: OutlineView = {
        "language": source.language.name,
        "symbols": [
            {
                "name": symbol.name,
                "kind": symbol.kind,
                "line": symbol.span.line + 1,
                "last_line": symbol.last_line + 1,
                "bases": outline.bases.get(symbol.name, []),
                "decorators": outline.decorators.get(symbol.name, []),
                "doc": outline.docs.get(symbol.name),
            }
            for symbol in outline.symbols
        ],
        "imports": [
            {"module": each.module, "name": each.name, "alias": each.alias}
            for each in outline.imports
            if each.module
        ],
        "tagged": [{"tag": each.tag, "line": each.line + 1, "text": each.text} for each in outline.tagged],
    }
    return redact_value(view)  # type: ignore[no-any-return]


def overview(request: Request) -> CodeOverview:
    deadline = time.monotonic() + _OVERVIEW_SECONDS
    indexed = request.tracker.settle(_OVERVIEW_SECONDS, index=True)
    graph = request.tracker.graph()
    done, total = graph.complete(deadline)
    files, complete = graph.index.files, indexed and done == total
    called = (
        Counter(callee for caller, callee in graph.calls() if not is_test(caller)) if complete else Counter()
    )
    tagged = [
        (path, each) for path, file in files.items() for each in file.outline.tagged if each.tag != "NOTE"
    ]
    return {
        "files": dict(Counter(file.language.name for file in files.values() if file.language).most_common()),
        "most_called": [{"name": str(each), "callers": n} for each, n in called.most_common(_OVERVIEW_ITEMS)],
        "tagged": [
            f"{path}:{each.line + 1} {each.tag} {redact(each.text)}"
            for path, each in sorted(tagged)[:_OVERVIEW_ITEMS]
        ],
        "complete": complete,
    }
