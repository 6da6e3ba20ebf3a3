"""Ranks memories for a query, and judges whether each is really about it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.memory import Memory
from pmb_lsp.recall.bm25 import Bm25Index
from pmb_lsp.recall.entities import EntityGraph, anchored_code, named_code
from pmb_lsp.recall.fusion import Ranking, fuse
from pmb_lsp.recall.words import terms

MAX_QUERY_LENGTH = 8_000
# Below this relevance a memory is not volunteered: a loose match does an agent more harm than silence.
RELEVANT = 0.4
# Below this it is left out even for someone who asked for lessons.
PLAUSIBLE = 0.3

_FULL_COVERAGE = 0.4
_VECTOR_WEIGHT = 0.5
_GRAPH_WEIGHT = 0.1


@dataclass(frozen=True, slots=True)
class Found:
    memory: Memory
    score: float
    signals: dict[str, float]
    relevance: float  # from 0 to 1, and unlike the score comparable between queries


class SearchIndex:
    """The live memories, by their words and entities."""

    def __init__(self) -> None:
        self._memories: dict[str, Memory] = {}
        self._written: dict[str, Anchor | None] = {}
        self._callers: dict[str, list[str]] = {}
        self._words = Bm25Index()
        self._entities = EntityGraph()

    def track(self, memory: Memory) -> None:
        before = self._memories.get(memory.id)
        if before and self._written.get(memory.id) == memory.anchor:
            self._put(replace(memory, anchor=before.anchor))
        else:
            self._written[memory.id] = memory.anchor
            self._callers.pop(memory.id, None)
            self._put(memory)

    def move(self, memory_id: str, anchor: Anchor) -> None:
        """Index a memory under the place that its code has moved to."""
        memory = self._memories.get(memory_id)
        if (
            memory
            and memory.anchor
            and (memory.anchor.path, memory.anchor.symbol) != (anchor.path, anchor.symbol)
        ):
            self._put(replace(memory, anchor=anchor))

    def link(self, memory_id: str, callers: list[str]) -> None:
        if (memory := self._memories.get(memory_id)) and self._callers.get(memory_id, []) != callers:
            self._callers[memory_id] = callers
            self._put(memory)

    def _put(self, memory: Memory) -> None:
        self._memories.pop(memory.id, None)
        self._words.remove(memory.id)
        self._entities.remove(memory.id)
        if memory.state == "live":
            self._memories[memory.id] = memory
            self._words.add(memory.id, terms(f"{memory.content} {memory.anchor or ''}"))
            self._entities.add(memory)
            self._entities.link(memory.id, self._callers.get(memory.id, ()))

    def search(
        self, query: str, cosines: Mapping[str, float] | None, admits: Callable[[Memory], bool], limit: int
    ) -> list[Found]:
        query_terms = terms(query)
        words = self._words.match(query_terms)
        neighbours = self._entities.match(query)
        # A few accidental matches, as in a query in another language, must not get a full vote.
        coverage = max(words.scores.values(), default=0) / (words.full_score or 1)
        rankings = {
            "bm25": Ranking(words.scores, min(1, (coverage / _FULL_COVERAGE) ** 2)),
            "vector": Ranking(cosines or {}, _VECTOR_WEIGHT if cosines else 0),
            "graph": Ranking(neighbours, _GRAPH_WEIGHT * min(1, max(neighbours.values(), default=0))),
        }
        hits = fuse(rankings, lambda key: key in self._memories and admits(self._memories[key]))
        code, distinct_terms = named_code(query), set(query_terms)
        found = []
        for hit in hits[:limit]:
            memory = self._memories[hit.id]
            relevance = _relevance(
                cosine=(cosines or {}).get(hit.id),
                shared=self._words.shared_terms(hit.id, distinct_terms),
                asked=len(distinct_terms),
                names_its_code=bool(code & anchored_code(memory)),
            )
            found.append(Found(memory, hit.score, hit.signals, relevance))
        return found


def _relevance(*, cosine: float | None, shared: int, asked: int, names_its_code: bool) -> float:
    if cosine is None:
        # Words alone: one shared word is chance, unless it is half of the query.
        relevance = max(
            0.25 * min(shared, 3) if shared > 1 and asked <= 12 * shared else 0, shared / (asked or 1)
        )
    else:
        relevance = max(cosine + 0.08 * min(shared, 3), 0.6 * shared / asked if shared > 1 else 0)
    return min(1.0, max(relevance, 0.7 if names_its_code else 0.0))
