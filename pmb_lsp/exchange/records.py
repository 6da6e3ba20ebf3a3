"""What every reader gives back, whatever the format."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

AGENT, TOOL = "agent", "tool"  # speakers, beside people

Record = dict[str, Any]


class Message(NamedTuple):
    key: str  # the same each time that its source is read
    speaker: str
    at: float
    text: str


@dataclass(frozen=True, slots=True)
class Conversation:
    id: str
    agent: str
    messages: list[Message]


@dataclass(frozen=True, slots=True)
class Note:
    """A lesson as it was read."""

    content: str
    source: str  # "correction" or "review"
    conversation: str
    said: Message  # which holds it
    path: str = ""
    hunk: str = ""  # a diff that ends at the line which it is about


@dataclass(slots=True)
class ImportBatch:
    conversations: list[Conversation] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    skipped: int = 0  # torn, unknown or non-JSON records


class Part(NamedTuple):
    """What is imported in one go: a file, or one conversation of a file that holds many."""

    path: Path
    name: str = ""
    folder: str | None = None  # where the agent worked


def file_stamp(part: Part) -> str:
    status = part.path.stat()
    return f"{status.st_size}:{status.st_mtime_ns}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Format:
    name: str
    parts_of: Callable[[Path], list[Part]]  # none, if the file is of another format
    read: Callable[[Part], ImportBatch]
    usual_files: Callable[[Mapping[str, str]], Iterable[Path]] = lambda homes: ()  # given the environment
    stamp: Callable[[Part], str] = file_stamp  # changes when the part does
