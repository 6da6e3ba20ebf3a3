"""The code and the lessons that calls lead to from one place."""

import re
import time

from pmb_lsp.code.anchors.globs import covers
from pmb_lsp.code.anchors.regions import share_a_line
from pmb_lsp.code.calls.graph import CallGraph
from pmb_lsp.code.calls.targets import Target, is_test
from pmb_lsp.code.syntax.sites import read_sites
from pmb_lsp.contract.views import (
    BlastRadius,
    CallerView,
    MemoriesAtCall,
    Note,
)
from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.errors import UnavailableError
from pmb_lsp.domain.items import MAX_NAME_LENGTH
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.text import require_text
from pmb_lsp.engine.finding import MAX_RESULTS
from pmb_lsp.engine.placing import Placing
from pmb_lsp.engine.serving import UNSERVED, Serving

_TOOL_SECONDS = 20
_MAX_DEPTH = 6
_MAX_LISTED = 50
_LOOKUP_SECONDS = 3


class Reaching(Serving, Placing):
    def blast_radius(self, *, anchor: str) -> BlastRadius:
        deadline = time.monotonic() + _TOOL_SECONDS
        asked, graph = self._asked(anchor), self._current_graph(_TOOL_SECONDS)
        targets = self._symbols_in(asked, graph)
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
            "lessons": self._lesson_notes("blast_radius", asked, reached, "reaches it"),
            "complete": complete and max(len(callers), len(tests)) <= _MAX_LISTED,
        }

    def lessons_at(self, *, anchor: str) -> list[Note]:
        asked = self._asked(anchor)
        self.tracker.settle(_LOOKUP_SECONDS)
        called: set[Target] = set()
        if asked.kind in ("symbol", "line") and self.tracker.locator.count:
            deadline = time.monotonic() + _LOOKUP_SECONDS
            called = self.tracker.graph().callees(asked.path, self._lines_of(asked), deadline)
        return self._lesson_notes("lessons_at", asked, sorted(called), "this calls")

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
        return self._resolve_anchor(require_text(anchor, "anchor", MAX_NAME_LENGTH), lasting=False)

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
        located = self._located(lessons, drop=UNSERVED)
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

    def _lesson_notes(self, channel: str, asked: Anchor, related: list[Target], relation: str) -> list[Note]:
        """The lessons on the asked code, then those on related symbols, which say how they got here."""
        via = {memory.id: (memory, "") for memory in self._lessons_on(asked)}
        anchored = self._anchored_symbols()
        for target in related:
            for memory in anchored.get(target, []):
                if memory.is_lesson:
                    via.setdefault(memory.id, (memory, f"on {target}, which {relation}"))
        [notes] = self._hand_over(
            channel,
            self._located([memory for memory, _ in via.values() if self._is_visible(memory)][:MAX_RESULTS]),
        )
        for note in notes:
            if reason := via[note["ulid"]][1]:
                note["via"] = reason
        return notes
