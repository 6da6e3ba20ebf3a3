"""Handing memories to an agent. Each lesson handed over is recorded as surfaced."""

from collections.abc import Collection, Iterable, Sequence
from itertools import islice

from pmb_lsp.code.anchors.location import State
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.text import clip
from pmb_lsp.engine.finding import Finding
from pmb_lsp.engine.service import Located
from pmb_lsp.rpc.views import Note

# `recall` gives the whole of a text that is cut here.
_NOTE_LENGTH = 1_000
# Never volunteered. A search that asks still finds what is gone, marked as stale.
UNSERVED: tuple[State, ...] = ("gone", "elsewhere")


class Serving(Finding):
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

    def _hand_over(
        self, channel: str, *groups: Sequence[Located], new_turn: bool = False
    ) -> list[list[Note]]:
        memories = (each.memory for group in groups for each in group)
        surface_ids = self._surface(memories, channel, new_turn=new_turn)
        return [[_note(each, surface_ids.get(each.memory.id)) for each in group] for group in groups]

    def _first(
        self, limit: int, memories: Iterable[Memory], drop: Collection[State] = UNSERVED
    ) -> list[Located]:
        chosen: list[Located] = []
        waiting = iter(memories)
        while len(chosen) < limit and (batch := list(islice(waiting, 2 * limit))):
            chosen += self._located(batch, drop=drop)
        return chosen[:limit]


def _note(located: Located, surface_id: int | None) -> Note:
    memory = located.memory
    content = clip(memory.content, _NOTE_LENGTH)
    note = Note(ulid=memory.id, content=content, kind=memory.kind, author=memory.author)
    if len(memory.content) > _NOTE_LENGTH:
        note["truncated"] = True
    if memory.anchor:
        note["anchor"] = str(memory.anchor)
    if memory.anchor and memory.anchor.inferred:
        note["inferred"] = True
    if located.stale:
        note["stale"] = located.stale
    if "rule" in memory.details:
        note["rule"] = memory.details["rule"]["pattern"]
    if surface_id:
        note["surface_id"] = surface_id
    return note


def in_project(memory: Memory, project: str) -> bool:
    """A `project` tag divides one repository's memory. What has no tag belongs to every part."""
    return not project or memory.project in ("", project.casefold())


def by_standing(memories: Iterable[Memory]) -> list[Memory]:
    return sorted(
        memories, key=lambda memory: (memory.scope == "user", not memory.pinned, -memory.importance)
    )
