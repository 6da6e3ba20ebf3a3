"""The JSON shapes that the engine answers with. Front ends pass most of them on, so they are public."""

from typing import Any, NotRequired, TypedDict

from pmb_lsp.domain.rule import Rule
from pmb_lsp.vectors.model import ModelState


class MemoryView(TypedDict):
    id: str
    content: str
    kind: str
    author: str
    corrected_by: str | None  # who wrote its present text, if its author did not
    scope: str
    branch: str | None  # of work in progress that has not merged; HEAD for a detached head
    state: str
    anchor: str | None
    inferred: bool
    pinned: bool
    importance: float
    session: str | None
    timestamp: float
    parent_id: str | None
    details: dict[str, Any]
    when: list[str]
    commands: list[str]
    always: bool
    revision: int
    standing: NotRequired[str]  # of a lesson, where its evidence says something


class InferredTriggers(TypedDict):
    """What a lesson's text names. Nobody gave these."""

    commands: list[str]
    files: list[str]  # globs


class EarlierRule(TypedDict):
    rule: Rule
    anchor: str | None


class ListedMemory(MemoryView):
    """Its anchor is where its code is now."""

    inferred_triggers: InferredTriggers
    stale: str | None
    elsewhere: bool
    rule_text: str | None  # its rule in words
    enforced: bool
    enforced_earlier: EarlierRule | None  # what stays enforced until a person reviews somebody's change
    summary: str | None  # a lesson's evidence, as on its lens
    status: str | None  # of a lesson: stale, harmful, dead, useful or unverified
    trial: str | None  # of a lesson: running, paused, or offered since a difference was observed


class RevisionView(MemoryView):
    action: str
    reason: str | None
    revised_by: str
    revised_at: float
    rule_text: str | None
    enforced: bool  # it is the newest, and its rule is enforced


class Action(TypedDict):
    label: str
    command: str  # of the language server
    argument: dict[str, Any]
    asks: NotRequired[str]  # the field that the person must type: text, rule, anchor, commands or when
    confirm: NotRequired[str]  # a sentence that the person must agree to first


class Done(TypedDict):
    """Part of the answer to every change."""

    done: str  # all that it did
    undo: Action | None


class Offer(TypedDict):
    message: str
    action: Action


class ActionableMemory(ListedMemory):
    actions: list[Action]  # in the order of a menu


class MemoryDetail(ActionableMemory):
    evidence: list[str]
    shared: bool
    subfacts: list[MemoryView]


class ReviewEntry(ActionableMemory):
    reasons: list[str]


class Changed(MemoryView, Done):
    also: str | None  # a sentence on what the change did to other memories


class Deleted(Done):
    ids: list[str]  # its own, then those that went with it
    also: str | None
    unreachable: list[str]  # where copies may remain


class ItemError(TypedDict):
    index: int
    error: str


class BatchResult(TypedDict):
    warning: NotRequired[str]
    missed: NotRequired["list[Note]"]
    ok: bool
    n: int
    ids: list[str | None]
    errors: list[ItemError]
    rules: NotRequired[dict[str, str]]  # by id, what each rule would catch


class KeyedFactResult(TypedDict):
    new_ulid: str
    superseded_ulids: list[str]
    key: str


class KeyedFactView(TypedDict):
    key: str
    value: str | None
    ulid: str | None
    valid_from: float | None
    valid_to: float | None


class GoalView(TypedDict):
    ulid: str
    title: str
    status: str
    progress: float
    due_at: float | None
    branch: NotRequired[str]


class Note(TypedDict):
    """A memory as an agent is given it."""

    ulid: str
    content: str
    kind: str
    author: str
    corrected_by: NotRequired[str]
    branch: NotRequired[str]
    anchor: NotRequired[str]
    stale: NotRequired[str]
    standing: NotRequired[str]  # a trial's verdict
    inferred: NotRequired[bool]
    after_web: NotRequired[bool]
    from_shared_file: NotRequired[bool]
    rule: NotRequired[str]
    via: NotRequired[str]
    truncated: NotRequired[bool]
    surface_id: NotRequired[int]


class RecallResult(TypedDict):
    ulid: str
    event_type: str
    content: str
    metadata: dict[str, Any]
    timestamp: float
    score: float
    signals: dict[str, float]
    confidence: NotRequired[float]
    why: NotRequired[str]
    branch: NotRequired[str]
    standing: NotRequired[str]  # a trial's verdict
    stale: NotRequired[str]
    surface_id: NotRequired[int]


class Recalled(TypedDict):
    results: list[RecallResult]
    confidence: float
    semantic: bool
    reranked: NotRequired[bool]
    notice: NotRequired[str]


class Prepared(TypedDict):
    lessons: list[Note]
    project_context: list[Note]
    recent_activity: list[Note]
    open_goals: list[GoalView]
    standing_lessons: NotRequired[str]  # at a conversation's first call
    notice: NotRequired[str]


class SessionBrief(TypedDict):
    decisions: list[Note]
    done: list[Note]
    lessons: list[Note]
    failures: list[Note]
    goals: list[GoalView]


class ProjectOverview(TypedDict):
    key_facts: list[Note]
    lessons: list[Note]
    decisions: list[Note]
    open_goals: list[GoalView]


class ToldLesson(TypedDict):
    id: str
    content: str
    why: str
    state: str
    standing: str | None  # a trial's verdict
    follow: str | None
    follow_source: str | None


class ToldView(TypedDict):
    """What an agent was handed at one moment."""

    id: int
    agent: str
    conversation: str
    at: float
    channel: str
    subagent: str  # its id, if the text went to one
    text: str
    lessons: list[ToldLesson]


class TurnReason(TypedDict):
    turn: int
    at: float
    agent: str
    told: bool
    why: str


class WhyView(TypedDict):
    """Why a lesson was told in each turn, or was not."""

    id: str
    content: str
    turns: list[TurnReason]  # newest first


class Place(TypedDict):
    path: str  # absolute
    line: int  # from 0


class Annotation(TypedDict):
    """A memory on a file. Each span is a line from 0, and a start and an end in code points."""

    id: str
    revision: int
    kind: str
    headline: str
    summary: str | None
    pinned: bool
    shared: bool
    enforced: bool
    inferred: bool
    whole_file: bool  # it is on the file or a glob, not on a place in it
    rules_file: str | None  # that it was imported from
    stale: str | None
    spans: list[tuple[int, int, int]]


class ViolationView(TypedDict):
    id: str
    message: str
    standing: str | None  # a trial's verdict
    range: tuple[int, int, int, int]  # a line and column, twice


class MemoriesAtCall(TypedDict):
    ids: list[str]
    span: tuple[int, int, int]


class Progress(TypedDict):
    complete: bool
    done: int
    total: int


class Calls(Progress):
    calls: list[dict[str, str]]


class CallerView(TypedDict):
    name: str
    depth: int


class BlastRadius(TypedDict):
    anchor: str
    callers: list[CallerView]
    tests: list[CallerView]
    lessons: list[Note]
    complete: bool


class CodeOverview(TypedDict):
    files: dict[str, int]
    most_called: list[dict[str, Any]]
    tagged: list[str]
    complete: bool


class OutlineView(TypedDict):
    language: str
    symbols: list[dict[str, Any]]
    imports: list[dict[str, Any]]
    tagged: list[dict[str, Any]]


class Change(TypedDict):
    count: int
    missing_model: tuple[str, str] | None  # its name and back end, while the engine wants it and lacks it
    indexing: tuple[int, int]  # files done, of how many
    settings_problems: list[str]


class Status(TypedDict):
    pid: int
    version: str
    memories: int
    semantic: bool
    model: ModelState
    notice: str | None  # what is wrong in the settings, or else the search's notice
    search_notice: str | None
    missing: list[str]  # what this install cannot do, and why
    unindexed: int
    workspace: str
    store: str
    in_process: bool


class SharedView(MemoryView):
    file: str  # from the repository's root
    shared: bool


class SharingChanged(SharedView, Changed):
    pass


class Sharing(TypedDict):
    lessons: list[SharedView]
    problems: list[str]  # files that were skipped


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


class Match(TypedDict):
    id: str
    content: str  # as it will read once redacted


class StoredSecrets(TypedDict):
    memories: list[Match]
    other_records: int  # such as commands, their output, and imported messages
