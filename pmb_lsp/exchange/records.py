"""What every reader gives back, whatever the format."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pmb_lsp.domain.acts import Act

AGENT, TOOL = "agent", "tool"  # speakers, beside people
SEPARATOR = ": "  # after each heading of an item

Record = dict[str, Any]
Sections = dict[str, list[Record]]  # an export's lists of records, by their keys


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
    acts: Sequence[Act] = ()  # its subagents' too


@dataclass(frozen=True, slots=True)
class StatedLesson:
    """A lasting rule that someone stated in a message."""

    content: str
    source: str  # "correction" or "review"
    conversation: str
    said: Message  # which holds it
    path: str = ""
    hunk: str = ""  # a diff that ends at the line which it is about


class MarkdownItem(NamedTuple):
    """A rule of a rules file, or an item of a list."""

    heading: str  # all that stands above it
    words: str
    kind: str = "lesson"
    always: bool = False  # its rules file says that it always applies
    on_request: bool = False  # its rules file says that it applies only when asked for
    lines: range = range(0)  # where it stands in its file, from 0
    folders: tuple[str, ...] = ()  # the folders or globs that its headings name
    # Of a rule, once its file has a place in the repository:
    path: str = ""
    glob: str = ""  # empty if it holds everywhere
    when: str = ""  # the task that its file describes

    @property
    def text(self) -> str:
        return f"{self.heading}{SEPARATOR}{self.words}" if self.heading else self.words


@dataclass(slots=True)
class ImportBatch:
    """All that one part holds. Each format fills in its own fields."""

    conversations: list[Conversation] = field(default_factory=list)
    notes: list[StatedLesson] = field(default_factory=list)
    skipped: int = 0  # torn, unknown or non-JSON records
    replies: Sequence[Message] = ()  # what a person said in answer to an agent's work
    items: Sequence[MarkdownItem] = ()
    sections: Sections = field(default_factory=dict)
    made_by: str = ""  # a git name, if the source gives one
    settings: Mapping[str, Any] = field(default_factory=dict)  # by key, and not yet checked
    problems: list[str] = field(default_factory=list)  # what was passed over, and why


class Part(NamedTuple):
    """What is imported in one go: a file or a vault, one conversation of a file, or a folder's database."""

    path: Path
    name: str = ""  # of that conversation or database
    folder: str | None = None  # where the agent worked


def file_stamp(part: Part) -> str:
    status = part.path.stat()
    return f"{status.st_size}:{status.st_mtime_ns}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Format:
    name: str
    noun: str = "conversation"  # for messages
    holds: Literal["conversations", "rules", "memories"] = "conversations"
    may_be_a_folder: bool = False
    parts_of: Callable[[Path], list[Part]]  # none, if the file is of another format
    read: Callable[[Part], ImportBatch]
    usual_files: Callable[[Mapping[str, str]], Iterable[Path]] = lambda homes: ()  # given the environment
    stamp: Callable[[Part], str] = file_stamp  # changes when the part does
