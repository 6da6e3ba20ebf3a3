"""Finding memories for an agent and handing them over. Each lesson handed over is recorded as surfaced."""

from collections.abc import Callable, Iterable, Sequence

from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.redaction import redact
from pmb_lsp.domain.text import clip
from pmb_lsp.engine.service import Service
from pmb_lsp.recall.search import MAX_QUERY_LENGTH, Found
from pmb_lsp.rpc.views import Note

# `recall` gives the whole of a text that is cut here.
_NOTE_LENGTH = 1_000
MAX_RESULTS = 100

Search = Callable[[Callable[[Memory], bool]], list[Found]]


class Serving(Service):
    def _search_for(self, query: str) -> tuple[Search, bool]:
        """A search that can be run with several filters on one encoding, and whether it has vectors."""
        query = redact(query[:MAX_QUERY_LENGTH])
        cosines = self.engine.cosines(query) if query.strip() else None

        def search(admits: Callable[[Memory], bool]) -> list[Found]:
            with self.engine.locked():
                return self.engine.index.search(query, cosines, admits, MAX_RESULTS)

        return search, cosines is not None or self.engine.vectors.state == "ready"

    def _surface(self, memories: Iterable[Memory], channel: str, *, new_turn: bool = False) -> dict[str, int]:
        """Surface ids by memory. A person who browses has no conversation, and surfaces nothing."""
        engine, conversation = self.engine, self.caller.conversation
        lessons = [memory for memory in memories if memory.is_lesson]
        if conversation is None or not (lessons or new_turn):
            return {}

        def write() -> dict[str, int]:
            engine.end_idle_turns()
            if new_turn:
                engine.turns.begin(conversation, self.caller.author, str(self.caller.checkout.root))
            if turn_id := engine.turns.open_in_conversation(conversation):
                engine.turns.touch(turn_id)
            return {each.id: engine.surfacings.add(each, channel, conversation, turn_id) for each in lessons}

        return engine.commit(self.caller.key, write)

    def _notes(self, memories: Sequence[Memory], surface_ids: dict[str, int]) -> list[Note]:
        return [self._note(memory, surface_ids.get(memory.id)) for memory in memories]

    def _note(self, memory: Memory, surface_id: int | None) -> Note:
        note = Note(
            ulid=memory.id, content=clip(memory.content, _NOTE_LENGTH), kind=memory.kind, author=memory.author
        )
        if len(memory.content) > _NOTE_LENGTH:
            note["truncated"] = True
        if memory.anchor:
            note["anchor"] = str(memory.anchor)
        if stale := self._staleness(memory):
            note["stale"] = stale
        if surface_id:
            note["surface_id"] = surface_id
        return note


def in_project(memory: Memory, project: str) -> bool:
    """A `project` tag divides one repository's memory. What has no tag belongs to every part."""
    return not project or str(memory.details.get("project", project)).casefold() == project.casefold()


def by_standing(memories: Iterable[Memory]) -> list[Memory]:
    return sorted(
        memories, key=lambda memory: (memory.scope == "user", not memory.pinned, -memory.importance)
    )
