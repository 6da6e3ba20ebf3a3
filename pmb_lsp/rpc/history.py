"""What a front end can ask about past conversations, and about importing."""

from typing import Protocol, TypedDict


class Origin(TypedDict):
    conversation: str
    agent: str
    text: str  # the words around the moment when the memory was written


class PassageView(TypedDict):
    source: str
    path: str
    line: int
    content: str
    score: float


class HistoryApi(Protocol):
    def search_history(self, *, query: str) -> list[PassageView]: ...
    def origin(self, *, memory_id: str) -> Origin | None: ...
