"""What is known of one checkout's rules files and their lessons. It is never stored."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pmb_lsp.domain.memory import Memory
from pmb_lsp.workspace.files import FileStamp

News = Literal["lessons", "mended", "retired"]


class RuleLesson(NamedTuple):
    """A lesson that came from a rules file."""

    newest: Memory
    versions: tuple[Memory, ...]  # the last revision with each text that its line has had, oldest first
    line: Memory  # the one of those that this checkout's file last had
    is_detached: bool = False  # it was reworded in the store, shared, merged or made user-wide
    is_rejected: bool = False  # somebody forgot it
    outlives_its_line: bool = False  # it is pinned, or was restored
    own_triggers: tuple[str, ...] = ()  # those that were set or removed in the store

    @property
    def id(self) -> str:
        return self.newest.id

    @property
    def path(self) -> str:
        return self.line.details["rules_file"]

    @property
    def follows(self) -> bool:
        return not (self.is_detached or self.is_rejected)


@dataclass(slots=True)
class RulesWatch:
    stamps: dict[str, FileStamp | None] | None = (
        None  # by path, of missing files too. None until they are read
    )
    read_at: float = 0
    lessons: list[RuleLesson] = field(default_factory=list)  # in the order of their lines
    with_a_line: set[str] = field(default_factory=set)  # of those lessons
    restated: dict[tuple[str, str], RuleLesson] = field(default_factory=dict)  # by a copy's text and glob
    typed: set[str] = field(default_factory=set)  # the lessons of lines added since the engine started
    differing: dict[str, Memory] = field(default_factory=dict)  # here, from their newest revisions
    mended_for_team: set[str] = field(default_factory=set)  # lessons whose shared files got their headings
    has_files_to_reread: bool = False  # which only an earlier version has read
    faults: dict[str, str] = field(default_factory=dict)  # by path
    news: dict[str, News] = field(default_factory=dict)  # by lesson, since the last import
