"""A rules file as an editor shows it. Each call carries the editor's own text, saved or not."""

from typing import Protocol, TypedDict

from pmb_lsp.contract.rules_files import Problem
from pmb_lsp.contract.views import Action, MemoryDetail, Place
from pmb_lsp.domain.rule import Rule


class RuleLens(TypedDict):
    id: str | None  # None while the line has no lesson
    span: tuple[int, int, int]  # of its first line
    summary: str
    is_counted: bool  # its summary has figures
    pinned: bool
    shared: bool
    enforced: bool


class FileOverview(TypedDict):
    imported: bool
    summary: str  # its rules, how many are checked and broken, and its cost
    loading: list[str]  # sentences on the agents that load it
    rules: list[RuleLens]


class WaitingRule(TypedDict):
    rule: Rule
    anchor: str | None  # that it would give its lesson
    author: str | None  # None if the line's words suggest it


class RuleDetail(TypedDict):
    lesson: MemoryDetail | None
    words: str  # as the line has them
    text: str  # as agents get it
    anchor: str | None
    tokens: int  # that it takes of the file
    waiting: WaitingRule | None
    breaches: list[tuple[str, str]]  # the last few: the day in words, and the command or file
    actions: list[Action]
    can_move: bool  # out, to a shared lesson


class RulesFilesApi(Protocol):
    def is_rules_file(self, *, path: str) -> bool: ...
    def overview(self, *, path: str, text: str | None) -> FileOverview:
        """With no text, of the newest that the engine has."""

    def rules_at(self, *, path: str, text: str, line: int, with_breaches: bool) -> list[RuleDetail]: ...
    def locate(self, *, memory_id: str) -> Place | None: ...
    def problems(self, *, path: str, text: str) -> list[Problem]: ...
