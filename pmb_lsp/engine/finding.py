"""Finding the memories that bear on a query or a prompt."""

from collections.abc import Callable
from typing import NamedTuple

from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.redaction import redact
from pmb_lsp.engine.service import Service
from pmb_lsp.recall.search import MAX_QUERY_LENGTH, RELEVANT, Found

MAX_RESULTS = 100

Search = Callable[[Callable[[Memory], bool]], list[Found]]


class Relevant(NamedTuple):
    """What may be volunteered for a prompt, best first."""

    lessons: list[Found]
    others: list[Found]
    semantic: bool


class Finding(Service):
    def _search_for(self, query: str) -> tuple[Search, bool]:
        """A search that can be run with several filters on one encoding, and whether it has vectors."""
        query = redact(query[:MAX_QUERY_LENGTH])
        self.tracker.relink()
        cosines = self.engine.cosines(query) if query.strip() else None

        def search(admits: Callable[[Memory], bool]) -> list[Found]:
            with self.engine.locked():
                return self.engine.index.search(query, cosines, admits, MAX_RESULTS)

        return search, cosines is not None or self.engine.vectors.state == "ready"

    def _relevant_to(self, prompt: str) -> Relevant:
        search, semantic = self._search_for(prompt)
        lessons, others = (
            [each for each in search(admits) if each.relevance >= RELEVANT]
            for admits in (lambda memory: memory.is_lesson, lambda memory: not memory.is_lesson)
        )
        return Relevant(lessons, others, semantic)
