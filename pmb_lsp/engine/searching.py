"""Answering a question that someone asks."""

from pmb_lsp.code.placement import place
from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.items import MAX_NAME_LENGTH, require_number
from pmb_lsp.domain.memory import LESSON_KINDS, Memory
from pmb_lsp.domain.redaction import redact
from pmb_lsp.domain.text import clip, require_text
from pmb_lsp.engine.presenting import memory_view, words_only_notice
from pmb_lsp.engine.serving import MAX_RESULTS, Serving, by_standing, in_project
from pmb_lsp.recall.documents import search_markdown
from pmb_lsp.recall.fusion import SIGNALS
from pmb_lsp.recall.search import MAX_QUERY_LENGTH, PLAUSIBLE, Found
from pmb_lsp.rpc.views import Note, PassageView, Recalled, RecallResult

_MAX_PASSAGES = 5
_PASSAGE_LENGTH = 1_500
_METADATA = ("kind", "author", "scope", "anchor", "pinned", "importance", "session", "parent_id")


class Searching(Serving):
    def recall(self, *, query: str, top_k: int, project: str = "") -> Recalled:
        top_k = _bounded(top_k, "top_k")
        search, semantic = self._search_for(query)
        found = search(lambda memory: in_project(memory, project))[:top_k]
        if len(found) < top_k:
            found += self._unmatched(found, project)[: top_k - len(found)]
        surface_ids = self._surface((each.memory for each in found), "recall")
        recalled = Recalled(
            results=[_result(each, surface_ids.get(each.memory.id)) for each in found],
            confidence=round(max((each.relevance for each in found), default=0), 3),
            semantic=semantic,
        )
        if not semantic and (notice := words_only_notice(self.engine)):
            recalled["notice"] = notice
        return recalled

    def find_lessons(self, *, query: str, limit: int, project: str) -> list[Note]:
        limit = _bounded(limit, "limit")
        if query.strip():
            search, _ = self._search_for(query)
            found = search(lambda memory: memory.is_lesson and in_project(memory, project))
            lessons = [each.memory for each in found if each.relevance >= PLAUSIBLE or each.signals["bm25"]]
        else:
            with self.engine.locked():
                lessons = by_standing(
                    m for m in self.engine.catalog.select(LESSON_KINDS) if in_project(m, project)
                )
        return self._notes(lessons[:limit], self._surface(lessons[:limit], "find_lessons"))

    def lessons_at(self, *, anchor: str) -> list[Note]:
        asked = self._resolve_anchor(require_text(anchor, "anchor", MAX_NAME_LENGTH))
        with self.engine.locked():
            catalog = self.engine.catalog
            nearby = (
                catalog.anchored_within(asked) if asked.kind == "glob" else catalog.anchored_to(asked.path)
            )
        lessons = [each for each in nearby if each.is_lesson and self._overlaps(each, asked)][:MAX_RESULTS]
        return self._notes(lessons, self._surface(lessons, "lessons_at"))

    def search_history(self, *, query: str) -> list[PassageView]:
        return [
            {
                "source": "markdown",
                "path": passage.path,
                "line": passage.line,
                "content": clip(redact(passage.text), _PASSAGE_LENGTH),
                "score": round(score, 3),
            }
            for passage, score in search_markdown(
                self.caller.checkout, query[:MAX_QUERY_LENGTH], _MAX_PASSAGES
            )
        ]

    def _unmatched(self, found: list[Found], project: str) -> list[Found]:
        """The newest of the rest, with a score of 0: recall always fills its `top_k`."""
        taken = {each.memory.id for each in found}
        with self.engine.locked():
            rest = [m for m in self.engine.catalog.select() if m.id not in taken and in_project(m, project)]
        return [Found(memory, 0.0, dict.fromkeys(SIGNALS, 0.0), 0.0) for memory in rest[:MAX_RESULTS]]

    def _overlaps(self, lesson: Memory, asked: Anchor) -> bool:
        if lesson.anchor is None or {asked.kind, lesson.anchor.kind} & {"file", "glob"}:
            return True
        if (source := self._newest_text(asked.path)) is None:
            return False
        first, second = (place(anchor, source).lines for anchor in (asked, lesson.anchor))
        return max(first.start, second.start) < min(first.stop, second.stop)


def _bounded(limit: int, name: str) -> int:
    return int(require_number(min(limit, MAX_RESULTS), name, 1, MAX_RESULTS))


def _result(found: Found, surface_id: int | None) -> RecallResult:
    view = memory_view(found.memory)
    result = RecallResult(
        ulid=view["id"],
        event_type=view["kind"],
        content=view["content"],
        metadata=view["details"] | {name: value for name, value in view.items() if name in _METADATA},
        timestamp=view["timestamp"],
        score=round(found.score, 4),
        signals={signal: round(share, 3) for signal, share in found.signals.items()},
    )
    if surface_id:
        result["surface_id"] = surface_id
    return result
