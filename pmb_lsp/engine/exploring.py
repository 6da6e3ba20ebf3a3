"""Questions about the code itself, and the lessons that its calls lead to."""

import re
import time
from collections import Counter
from pathlib import Path

from pmb_lsp.code.anchors.globs import covers
from pmb_lsp.code.anchors.regions import share_a_line
from pmb_lsp.code.calls.graph import CallGraph
from pmb_lsp.code.calls.targets import Target
from pmb_lsp.code.syntax.outline import read_outline
from pmb_lsp.code.syntax.sites import read_sites
from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.errors import InvalidInputError, UnavailableError
from pmb_lsp.domain.items import MAX_NAME_LENGTH
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.redaction import redact, redact_value
from pmb_lsp.domain.text import require_text
from pmb_lsp.engine.placing import Placing
from pmb_lsp.engine.serving import MAX_RESULTS, Serving
from pmb_lsp.rpc.views import (
    BlastRadius,
    CallerView,
    Calls,
    CodeOverview,
    MemoriesAtCall,
    Note,
    OutlineView,
    Progress,
)

# A long job is asked for again and again, so that its caller can show progress.
_SLICE_SECONDS = 1
_TOOL_SECONDS = 20
_OVERVIEW_SECONDS = 3
_MAX_DEPTH = 6
_MAX_LISTED = 50
_OVERVIEW_ITEMS = 10
_TEST_PATH = re.compile(
    r"(^|/)(tests?|__tests__|spec)/|(^|/)test_[^/]*$|([._-](test|spec)|[a-z]Tests?)\.\w+$"
)


class Exploring(Serving, Placing):
    def settle(self) -> Progress:
        """Index the code, place every anchor, and finish the background work on them."""
        tracker = self.tracker
        settled = tracker.settle(_SLICE_SECONDS, index=True)
        tracker.relink(now=True)
        deadline = time.monotonic() + _SLICE_SECONDS
        while settled and tracker.is_busy and time.monotonic() < deadline:
            time.sleep(0.01)
        done, total = tracker.indexer.progress
        return {"complete": settled and not tracker.is_busy, "done": done, "total": total}

    def graph(self, *, rescan: bool) -> Calls:
        if not self.tracker.settle(_SLICE_SECONDS, rescan=rescan, index=True):
            done, total = self.tracker.indexer.progress
            return {"complete": False, "done": 0, "total": total, "calls": []}
        graph = self.tracker.graph()
        done, total = graph.complete(time.monotonic() + _SLICE_SECONDS)
        calls = (
            [{"from": str(caller), "to": str(callee)} for caller, callee in graph.calls()]
            if done == total
            else []
        )
        return {"complete": done == total, "done": done, "total": total, "calls": calls}

    def outline(self, *, path: str) -> OutlineView:
        relative = self.caller.checkout.relative(Path(path))
        source = self._newest_text(relative) if relative else None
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
            "tagged": [
                {"tag": each.tag, "line": each.line + 1, "text": each.text} for each in outline.tagged
            ],
        }
        return redact_value(view)  # type: ignore[no-any-return]

    def blast_radius(self, *, anchor: str) -> BlastRadius:
        deadline = time.monotonic() + _TOOL_SECONDS
        asked, graph = self._asked(anchor), self._current_graph(_TOOL_SECONDS)
        targets = self._symbols_in(asked, graph)
        distances, complete = graph.callers(targets, _MAX_DEPTH, deadline)
        reached = sorted(distances, key=lambda each: (distances[each], each))
        tests = [each for each in reached if _is_test(each)]
        callers = [each for each in reached if not _is_test(each)]
        via = {memory.id: (memory, "") for memory in self._lessons_on(asked)}
        for memory, target in self._lessons_on_symbols(reached):
            via.setdefault(memory.id, (memory, f"on {target}, which reaches it"))

        def listed(found: list[Target]) -> list[CallerView]:
            return [{"name": str(each), "depth": distances[each]} for each in found[:_MAX_LISTED]]

        return {
            "anchor": str(asked),
            "callers": listed(callers),
            "tests": listed(tests),
            "lessons": self._lesson_notes(via, "blast_radius"),
            "complete": complete and max(len(callers), len(tests)) <= _MAX_LISTED,
        }

    def lessons_at(self, *, anchor: str) -> list[Note]:
        asked = self._asked(anchor)
        self.tracker.settle(_OVERVIEW_SECONDS)
        via = {memory.id: (memory, "") for memory in self._lessons_on(asked)}
        if asked.kind in ("symbol", "line") and self.tracker.locator.count:
            called = self.tracker.graph().callees(
                asked.path, self._lines_of(asked), time.monotonic() + _OVERVIEW_SECONDS
            )
            for memory, target in self._lessons_on_symbols(sorted(called)):
                via.setdefault(memory.id, (memory, f"on {target}, which this calls"))
        return self._lesson_notes(via, "lessons_at")

    def overview(self) -> CodeOverview:
        deadline = time.monotonic() + _OVERVIEW_SECONDS
        indexed = self.tracker.settle(_OVERVIEW_SECONDS, index=True)
        graph = self.tracker.graph()
        done, total = graph.complete(deadline)
        files, complete = graph.index.files, indexed and done == total
        called = (
            Counter(callee for caller, callee in graph.calls() if not _is_test(caller))
            if complete
            else Counter()
        )
        tagged = [
            (path, each) for path, file in files.items() for each in file.outline.tagged if each.tag != "NOTE"
        ]
        return {
            "files": dict(
                Counter(file.language.name for file in files.values() if file.language).most_common()
            ),
            "most_called": [
                {"name": str(each), "callers": n} for each, n in called.most_common(_OVERVIEW_ITEMS)
            ],
            "tagged": [
                f"{path}:{each.line + 1} {each.tag} {redact(each.text)}"
                for path, each in sorted(tagged)[:_OVERVIEW_ITEMS]
            ],
            "complete": complete,
        }

    def memories_at_call(self, *, path: str, line: int, column: int) -> MemoriesAtCall | None:
        source, graph, anchored = self._newest_text(path), self.tracker.graph(), self._anchored_symbols()
        words = re.finditer(r"[\w$#]+", source.lines[line]) if source and line < len(source.lines) else ()
        word = next((each for each in words if each.start() <= column <= each.end()), None)
        if not (source and word and word[0] in graph.names_for(anchored)):
            return None
        sites = [site for site in read_sites(source) if (site.line, site.column) == (line, word.end())]
        targets = (
            {callee.target for callees in graph.resolve_in(source, sites) for callee in callees}
            if sites
            else ()
        )
        ids = [memory.id for target in sorted(targets) for memory in anchored.get(target, [])]
        return {"ids": ids, "span": (line, *word.span())} if ids else None

    def _asked(self, anchor: str) -> Anchor:
        return self._resolve_anchor(require_text(anchor, "anchor", MAX_NAME_LENGTH))

    def _current_graph(self, patience: float) -> CallGraph:
        if not self.tracker.settle(patience, index=True):
            done, total = self.tracker.indexer.progress
            raise UnavailableError(
                f"the code is still being indexed ({done:,} of {total:,} files); ask again shortly"
            )
        return self.tracker.graph()

    def _symbols_in(self, asked: Anchor, graph: CallGraph) -> list[Target]:
        files = {path: file for path, file in graph.index.files.items() if covers(asked, path)}
        inside = f"{asked.symbol}." if asked.symbol else ""
        symbols = (Target(path, each.name) for path, file in files.items() for each in file.outline.symbols)
        return (
            []
            if asked.kind == "line" and not inside
            else [each for each in symbols if f"{each.name}.".startswith(inside)]
        )

    def _lines_of(self, asked: Anchor) -> range:
        if asked.line:
            return range(asked.line - 1, asked.line)
        source = self._newest_text(asked.path)
        symbols = source.named.get(asked.symbol or "") if source else None
        return range(symbols[0].span.line, symbols[-1].last_line + 1) if symbols else range(0)

    def _lessons_on(self, asked: Anchor) -> list[Memory]:
        if asked.kind != "glob" and (source := self._newest_text(asked.path)):
            lines = range(len(source.lines)) if asked.kind == "file" else self._lines_of(asked)
            placed = self._memories_on(source)
            return [memory for memory, at in placed if memory.is_lesson and share_a_line(at.lines, lines)]
        with self.engine.locked():
            lessons = [
                memory for memory in self.engine.catalog.select() if memory.is_lesson and memory.anchor
            ]
        located = self._located(lessons, drop=("gone", "elsewhere"))
        return [m for m, *_ in located if m.anchor and (m.anchor == asked or covers(asked, m.anchor.path))]

    def _anchored_symbols(self) -> dict[Target, list[Memory]]:
        with self.engine.locked():
            placed = self.engine.catalog.placed()
        found: dict[Target, list[Memory]] = {}
        for memory in placed:
            known = self.tracker.locator.known(memory)
            if known and known.best.is_found and (symbol := known.best.anchor.symbol):
                found.setdefault(Target(known.best.anchor.path, symbol), []).append(memory)
        return found

    def _lessons_on_symbols(self, targets: list[Target]) -> list[tuple[Memory, Target]]:
        anchored = self._anchored_symbols()
        return [
            (memory, target) for target in targets for memory in anchored.get(target, []) if memory.is_lesson
        ]

    def _lesson_notes(self, via: dict[str, tuple[Memory, str]], channel: str) -> list[Note]:
        [notes] = self._hand_over(
            channel, self._located([memory for memory, _ in via.values()][:MAX_RESULTS])
        )
        for note in notes:
            if reason := via[note["ulid"]][1]:
                note["via"] = reason
        return notes


def _is_test(target: Target) -> bool:
    return bool(_TEST_PATH.search(target.path)) or target.name.startswith("tests.")
