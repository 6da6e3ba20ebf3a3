"""The live memories, by their words, entities and conversations."""

from array import array
from dataclasses import replace

from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.memory import Memory
from pmb_lsp.recall.ageing import pace
from pmb_lsp.recall.conversations import Conversations, conversation_of
from pmb_lsp.recall.entities import EntityGraph
from pmb_lsp.recall.wording import WordIndex, stretches
from pmb_lsp.vectors.rows import Rows

GONE, LESSON, OTHER = range(3)
_MAX_LEARNED = 96


class SearchIndex:
    """It must see each memory before anything else that shares its `rows`."""

    def __init__(self) -> None:
        self.rows = Rows()
        self.words = WordIndex()
        self.learned = WordIndex()  # other words that have led to each memory
        self.entities = EntityGraph()
        self.conversations = Conversations()
        # By row.
        self.memories: list[Memory] = []
        self.groups, self.times, self.paces = array("b"), array("d"), array("f")
        self._written: dict[str, Anchor | None] = {}
        self._callers: dict[str, list[str]] = {}

    def track(self, memory: Memory) -> None:
        before = self._live(memory.id)
        if before and self._written.get(memory.id) == memory.anchor:
            self._put(replace(memory, anchor=before.anchor))
        else:
            if memory.anchor or memory.id in self._written:
                self._written[memory.id] = memory.anchor
            self._callers.pop(memory.id, None)
            self._put(memory)

    def move(self, memory_id: str, anchor: Anchor) -> None:
        """Index a memory under the place that its code has moved to."""
        memory = self._live(memory_id)
        if (
            memory
            and memory.anchor
            and (memory.anchor.path, memory.anchor.symbol) != (anchor.path, anchor.symbol)
        ):
            self._put(replace(memory, anchor=anchor))

    def link(self, memory_id: str, callers: list[str]) -> None:
        if (memory := self._live(memory_id)) and self._callers.get(memory_id, []) != callers:
            self._callers[memory_id] = callers
            self._put(memory)

    def learn(self, memory_id: str, wording: int, stems: list[str]) -> list[str] | None:
        """Let these stems find this wording of a memory. Returns all that it has, if any was new."""
        memory = self._live(memory_id)
        if memory is None or memory.wording != wording:
            return None
        row = self.rows.of(memory_id)
        known = self.learned.terms_of(row)
        if not (new := [stem for stem in stems if stem not in known]):
            return None
        kept = [*known, *new][-_MAX_LEARNED:]
        self.learned.put(row, [kept])
        return kept

    def _live(self, memory_id: str) -> Memory | None:
        row = self.rows.find(memory_id)
        return None if row is None or self.groups[row] == GONE else self.memories[row]

    def _put(self, memory: Memory) -> None:
        row = self.rows.of(memory.id)
        if row == len(self.memories):
            self.memories.append(memory)
            for column in (self.groups, self.times, self.paces):
                column.append(0)
            self.conversations.append(conversation_of(memory))
        if memory.state != "live" or memory.wording != self.memories[row].wording:
            self.learned.remove(row)
        self.memories[row], self.groups[row] = memory, GONE
        self.words.remove(row)
        self.entities.remove(memory.id)
        if memory.state == "live":
            self.groups[row] = LESSON if memory.is_lesson else OTHER
            self.times[row], self.paces[row] = memory.occurred_at, pace(memory)
            self.words.put(row, stretches(memory))
            self.entities.add(memory)
            self.entities.link(memory.id, self._callers.get(memory.id, ()))
