"""What a front end can ask about past conversations."""

from typing import NotRequired, Protocol, TypedDict


class Origin(TypedDict):
    conversation: str
    agent: str
    text: str  # the words around the moment when the memory was written


class PassageView(TypedDict):
    source: str  # "markdown" or "conversation"
    path: str
    content: str
    score: float
    line: NotRequired[int]  # in Markdown; the rest are of a conversation
    conversation: NotRequired[str]
    agent: NotRequired[str]
    speaker: NotRequired[str]
    timestamp: NotRequired[float]


class TranscriptsApi(Protocol):
    def search_history(self, *, query: str) -> list[PassageView]: ...
    def origin(self, *, memory_id: str) -> Origin | None: ...
