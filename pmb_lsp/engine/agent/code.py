"""Questions about the code: its structure, its calls, and the lessons that calls lead to."""

import re
import time
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from pmb_lsp.code.anchors.globs import covers
from pmb_lsp.code.anchors.regions import share_a_line
from pmb_lsp.code.calls.targets import Target, is_test
from pmb_lsp.code.files import sources_under
from pmb_lsp.code.index import CodeIndex, again_if_lost
from pmb_lsp.code.syntax.languages import language_of
from pmb_lsp.code.syntax.outline import read_outline
from pmb_lsp.code.syntax.sites import read_sites
from pmb_lsp.contract.views import (
    BlastRadius,
    CallerView,
    Calls,
    CodeOverview,
    MemoriesAtCall,
    Note,
    OutlineView,
    Progress,
)
from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.errors import InvalidInputError, UnavailableError
from pmb_lsp.domain.items import MAX_NAME_LENGTH
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.redaction import redact, redact_value
from pmb_lsp.domain.text import require_text
from pmb_lsp.engine.agent.delivery import hand_over
from pmb_lsp.engine.checkout.placement import memories_on
from pmb_lsp.engine.checkout.request import UNSERVED, Request
from pmb_lsp.engine.search import MAX_RESULTS

# A long job is asked for again and again, so that its caller can show progress.
_SLICE_SECONDS = 1
_OVERVIEW_SECONDS = 3
_OVERVIEW_ITEMS = 10
_OVERVIEW_TAGS = ("TODO", "FIXME")

_TOOL_SECONDS = 20
_MAX_DEPTH = 6
_MAX_LISTED = 50
_LOOKUP_SECONDS = 3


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


@again_if_lost
def call_graph(request: Request, rescan: bool) -> Calls:
    if not request.tracker.settle(_SLICE_SECONDS, rescan=rescan, index=True):
        done, total = request.tracker.indexer.progress
        return {"complete": False, "done": 0, "total": total, "calls": []}
    graph = request.tracker.graph()
    done, total = graph.complete(time.monotonic() + _SLICE_SECONDS)
    edges = graph.calls() if done == total else ()
    calls = [{"from": str(caller), "to": str(callee)} for caller, callee in edges]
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


@again_if_lost
def overview(request: Request) -> CodeOverview:
    deadline = time.monotonic() + _OVERVIEW_SECONDS
    indexed = request.tracker.settle(_OVERVIEW_SECONDS, index=True)
    graph = request.tracker.graph()
    languages = filter(None, map(language_of, graph.index.code_paths()))
    tagged = [*islice(_tagged_comments(request, graph.index, deadline), _OVERVIEW_ITEMS)]
    called, is_counted = graph.most_called(deadline) if indexed else (Counter(), False)
    return {
        "files": dict(Counter(language.name for language in languages).most_common()),
        "most_called": [{"name": str(each), "callers": n} for each, n in called.most_common(_OVERVIEW_ITEMS)],
        "tagged": tagged,
        "complete": is_counted,
    }


@again_if_lost
def blast_radius(request: Request, anchor: str) -> BlastRadius:
    request, deadline = request.at_anchor(anchor), time.monotonic() + _TOOL_SECONDS
    asked, tracker = _asked(request, anchor), request.tracker
    if not (tracker.settle(_TOOL_SECONDS, index=True) and tracker.indexer.is_built):
        done, total = tracker.indexer.progress
        progress = f"{done:,} of {total:,} files"
        raise UnavailableError(f"the code is still being indexed ({progress}); ask again shortly")
    graph = tracker.graph()
    targets = _symbols_in(asked, graph.index)
    distances, complete = graph.callers(targets, _MAX_DEPTH, deadline)
    reached = sorted(distances, key=lambda each: (distances[each], each))
    tests = [each for each in reached if is_test(each)]
    callers = [each for each in reached if not is_test(each)]

    def listed(found: list[Target]) -> list[CallerView]:
        return [{"name": str(each), "depth": distances[each]} for each in found[:_MAX_LISTED]]

    return {
        "anchor": str(asked),
        "callers": listed(callers),
        "tests": listed(tests),
        "lessons": _lesson_notes(request, "blast_radius", asked, reached, "reaches it"),
        "complete": complete and max(len(callers), len(tests)) <= _MAX_LISTED,
    }


@again_if_lost
def lessons_at(request: Request, anchor: str) -> list[Note]:
    request = request.at_anchor(anchor)
    asked = _asked(request, anchor)
    is_current = request.tracker.settle(_LOOKUP_SECONDS)
    called: set[Target] = set()
    if is_current and asked.kind in ("symbol", "line") and request.tracker.locator.count:
        deadline = time.monotonic() + _LOOKUP_SECONDS
        called = request.tracker.graph().callees(asked.path, _lines_of(request, asked), deadline)
    return _lesson_notes(request, "lessons_at", asked, sorted(called), "this calls")


@again_if_lost
def memories_at_call(request: Request, path: str, line: int, column: int) -> MemoriesAtCall | None:
    source, graph, anchored = request.newest_text(path), request.tracker.graph(), _anchored_symbols(request)
    words = re.finditer(r"[\w$#]+", source.lines[line]) if source and line < len(source.lines) else ()
    word = next((each for each in words if each.start() <= column <= each.end()), None)
    if not (source and word and word[0] in graph.names_for(anchored)):
        return None
    sites = [site for site in read_sites(source) if (site.line, site.column) == (line, word.end())]
    # jedi reads the files themselves, where other languages go by the index.
    is_python = source.language and source.language.name == "python"
    is_current = sites and (is_python or request.tracker.settle(_LOOKUP_SECONDS))
    resolved = request.tracker.graph().resolve_in(source, sites) if is_current else ()
    targets = {callee.target for callees in resolved for callee in callees}
    ids = [memory.id for target in sorted(targets) for memory in anchored.get(target, [])]
    return {"ids": ids, "span": (line, *word.span())} if ids else None


def _asked(request: Request, anchor: str) -> Anchor:
    return request.resolve_anchor(require_text(anchor, "anchor", MAX_NAME_LENGTH), lasting=False)


def _tagged_comments(request: Request, index: CodeIndex, deadline: float) -> Iterator[str]:
    """The index keeps no prose, but knows which files have these words."""
    paths = sorted(set().union(*index.mentioning(_OVERVIEW_TAGS).values()))
    for source in sources_under(request.checkout.root, paths):
        for each in sorted(read_outline(source).tagged):
            if each.tag in _OVERVIEW_TAGS:
                yield f"{source.path}:{each.line + 1} {each.tag} {redact(each.text)}"
        if time.monotonic() > deadline:
            return


def _symbols_in(asked: Anchor, index: CodeIndex) -> list[Target]:
    if asked.kind == "line" and not asked.symbol:
        return []
    paths = (
        (path for path in index.code_paths() if covers(asked, path)) if asked.kind == "glob" else [asked.path]
    )
    inside = f"{asked.symbol}." if asked.symbol else ""
    symbols = (Target(path, name) for path in paths for name in index.structure(index.digest(path)).symbols)
    return [each for each in symbols if f"{each.name}.".startswith(inside)]


def _lines_of(request: Request, asked: Anchor) -> range:
    if asked.line:
        return range(asked.line - 1, asked.line)
    source = request.newest_text(asked.path)
    symbols = source.named.get(asked.symbol or "") if source else None
    return range(symbols[0].span.line, symbols[-1].last_line + 1) if symbols else range(0)


def _lessons_on(request: Request, asked: Anchor) -> list[Memory]:
    if asked.kind != "glob" and (source := request.newest_text(asked.path)):
        lines = range(len(source.lines)) if asked.kind == "file" else _lines_of(request, asked)
        placed = memories_on(request, source)
        return [memory for memory, at in placed if memory.is_lesson and share_a_line(at.lines, lines)]
    with request.engine.locked():
        lessons = [memory for memory in request.catalog.select() if memory.is_lesson and memory.anchor]
    located = request.locate(lessons, drop=UNSERVED)
    return [m for m, *_ in located if m.anchor and (m.anchor == asked or covers(asked, m.anchor.path))]


def _anchored_symbols(request: Request) -> dict[Target, list[Memory]]:
    with request.engine.locked():
        placed = request.catalog.placed()
    found: dict[Target, list[Memory]] = {}
    for memory in placed:
        known = request.tracker.locator.known(memory)
        if known and known.best.is_found and (symbol := known.best.anchor.symbol):
            found.setdefault(Target(known.best.anchor.path, symbol), []).append(memory)
    return found


def _lesson_notes(
    request: Request, channel: str, asked: Anchor, related: list[Target], relation: str
) -> list[Note]:
    """The lessons on the asked code, then those on related symbols, which say how they got here."""
    via = {memory.id: (memory, "") for memory in _lessons_on(request, asked)}
    anchored = _anchored_symbols(request)
    for target in related:
        for memory in anchored.get(target, []):
            if memory.is_lesson:
                via.setdefault(memory.id, (memory, f"on {target}, which {relation}"))
    visible = [memory for memory, _ in via.values() if request.is_visible(memory)]
    [notes] = hand_over(request, channel, request.locate(visible[:MAX_RESULTS]))
    for note in notes:
        if reason := via[note["ulid"]][1]:
            note["via"] = reason
    return notes
