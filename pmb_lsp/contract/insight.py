"""What the dashboard shows. Every answer is bounded, however many memories there are."""

from typing import Protocol, TypedDict

from pmb_lsp.contract.impact import LessonImpact, NextStep, TrialView
from pmb_lsp.contract.views import ActionableMemory, ListedMemory, ReviewEntry


class Rate(TypedDict):
    passed: int
    n: int
    low: float  # the 95% Wilson interval
    high: float


class Day(TypedDict):
    date: str
    counts: dict[str, int]  # by shelf


class Summary(TypedDict):
    counts: dict[str, int]  # by shelf
    days: list[Day]
    turns: Rate  # agents' turns with a known result
    baseline: Rate
    trials: list[TrialView]


class Shelf(TypedDict):
    memories: list[ActionableMemory]
    counts: dict[str, int]  # of every shelf


class MeasuredLesson(ActionableMemory):
    impact: LessonImpact


class Lessons(TypedDict):
    lessons: list[MeasuredLesson]
    total: int
    min_n: int  # below this many conversations, a difference is not shown
    caveat: str
    next_steps: list[NextStep]  # for all lessons, not only this page's


class EntityView(TypedDict):
    name: str
    kind: str  # file, symbol or term
    memories: int


class Neighbourhood(TypedDict):
    focus: EntityView | None
    entities: list[EntityView]
    links: list[tuple[str, str, int]]  # two names, and how many of the memories read name both
    memories: list[ListedMemory]  # the newest that name the focus, or with none, anything


class Latency(TypedDict):
    name: str
    calls: int
    median_ms: float
    p95_ms: float
    slowest_ms: float


class Measurements(TypedDict):
    started_at: float
    cpu_seconds: float
    resident_bytes: int
    helpers_resident_bytes: int
    disk_bytes: dict[str, int]
    model: str | None
    code_files: int
    latencies: list[Latency]


class InsightApi(Protocol):
    def summary(self) -> Summary: ...
    def shelf(self, *, name: str, offset: int, limit: int) -> Shelf: ...
    def lessons(self, *, offset: int, limit: int) -> Lessons: ...
    def to_review(self, *, offset: int, limit: int) -> list[ReviewEntry]: ...
    def neighbourhood(self, *, focus: str) -> Neighbourhood: ...
    def due_for_archive(self, *, days: int) -> int:
        """How many entries would be archived at once if `activity.archive_days` were this."""

    def measurements(self) -> Measurements: ...
