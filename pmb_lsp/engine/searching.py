"""Answering a question that someone asks."""

from contextlib import AbstractContextManager

from pmb_lsp.domain.items import require_number
from pmb_lsp.domain.memory import LESSON_KINDS
from pmb_lsp.domain.redaction import redact
from pmb_lsp.engine.finding import MAX_RESULTS
from pmb_lsp.engine.presenting import memory_view, words_only_notice
from pmb_lsp.engine.service import Located
from pmb_lsp.engine.serving import Serving, by_standing, in_project
from pmb_lsp.recall.confidence import PLAUSIBLE
from pmb_lsp.recall.query import Query, within_limit
from pmb_lsp.recall.search import Found, Search
from pmb_lsp.rpc.views import Note, Recalled, RecallResult

_SPARE = 20  # in place of those whose code is on another branch
_METADATA = ("kind", "author", "scope", "anchor", "pinned", "importance", "session", "parent_id")


class Searching(Serving):
    def recall(self, *, query: str, top_k: int, project: str = "") -> Recalled:
        top_k = _bounded(top_k, "top_k")
        with self._asking(query) as (search, semantic):
            found = search.best(top_k + _SPARE, lambda memory: in_project(memory, project))
        scored = {each.memory.id: each for each in found}
        chosen = self._first(top_k, (each.memory for each in found), drop=["elsewhere"])
        surface_ids = self._surface((each.memory for each in chosen), "recall")
        recalled = Recalled(
            results=[
                _result(each, scored[each.memory.id], surface_ids.get(each.memory.id)) for each in chosen
            ],
            confidence=round(max((scored[each.memory.id].relevance for each in chosen), default=0), 3),
            semantic=semantic,
        )
        if not semantic and (notice := words_only_notice(self.engine)):
            recalled["notice"] = notice
        return recalled

    def find_lessons(self, *, query: str, limit: int, project: str) -> list[Note]:
        limit = _bounded(limit, "limit")
        if query.strip():
            with self._asking(query) as (search, _):
                found = search.best(limit + _SPARE, lambda each: in_project(each, project), lessons_only=True)
            lessons = [each.memory for each in found if each.relevance >= PLAUSIBLE or each.reasons.words]
        else:
            with self.engine.locked():
                lessons = by_standing(
                    m for m in self.engine.catalog.select(LESSON_KINDS) if in_project(m, project)
                )
        return self._hand_over("find_lessons", self._first(limit, lessons, drop=["elsewhere"]))[0]

    def _asking(self, question: str) -> AbstractContextManager[tuple[Search, bool]]:
        query = Query(redact(within_limit(question)))
        return self._searching(query, query.text)


def _bounded(limit: int, name: str) -> int:
    return int(require_number(min(limit, MAX_RESULTS), name, 1, MAX_RESULTS))


def _result(located: Located, found: Found, surface_id: int | None) -> RecallResult:
    view = memory_view(located.memory)
    result = RecallResult(
        ulid=view["id"],
        event_type=view["kind"],
        content=view["content"],
        metadata=view["details"] | {name: value for name, value in view.items() if name in _METADATA},
        timestamp=view["timestamp"],
        score=round(found.score, 4),
        signals={signal: round(share, 3) for signal, share in found.signals.items()},
        confidence=round(found.relevance, 3),
        why=found.why,
    )
    if located.stale:
        result["stale"] = located.stale
    if surface_id:
        result["surface_id"] = surface_id
    return result
