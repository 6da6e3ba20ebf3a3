"""A memory as an export holds it. Every other format is read into this one."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import AfterValidator, ConfigDict, Field, with_config
from typing_extensions import TypedDict

from pmb_lsp.domain.anchor import AnchorKind
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.memory import GOAL_KINDS, GOAL_STATUSES, Kind, Scope
from pmb_lsp.domain.rule import Rule, read_rule
from pmb_lsp.domain.text import MAX_TEXT_LENGTH

Id = Annotated[str, Field(pattern="^[0-7][0-9A-HJKMNP-TV-Z]{25}$")]
Moment = Annotated[float, Field(gt=-30_610_224_001, lt=253_370_764_800)]  # the years 1000 to 9998
Count = Annotated[int, Field(ge=0, lt=2**31)]
Name = Annotated[str, Field(min_length=1, max_length=4_096, pattern=r"^[^\x00]*$")]
_Sketch = Annotated[str, Field(pattern="^[0-9a-f]*:[0-9a-f]*$")]
_Pair = Annotated[list[int], Field(min_length=2, max_length=2)]


def _require_inside(path: str) -> str:
    if path.startswith("/") or ".." in path.split("/"):
        raise ValueError("a path must be inside the repository")
    return path


_Path = Annotated[Name, AfterValidator(_require_inside)]
_CommitId = Annotated[str, Field(pattern="^[0-9a-f]*$")]


class _Sighting(TypedDict):
    path: _Path
    name: str
    sketch: _Sketch
    since: float
    twins: list[tuple[str, str, float]]
    surveyed_at: float
    buried: bool


class _LineMark(TypedDict):
    digest: int
    neighbours: _Pair
    copies: int
    bare: _Pair
    sketch: _Sketch


class _Fingerprint(TypedDict):
    sighting: _Sighting
    line: _LineMark
    commit: NotRequired[_CommitId]


class _Anchor(TypedDict):
    kind: AnchorKind
    path: _Path
    symbol: Name | None
    line: Count | None
    fingerprint: _Fingerprint | None
    inferred: bool


def _read_rule(fields: dict[str, Any]) -> Rule:
    """Keys that this version does not know are passed over, as everywhere in an export."""
    known = {key: value for key, value in fields.items() if key in Rule.__annotations__}
    try:
        return read_rule(known)
    except InvalidInputError as error:
        raise ValueError(str(error)) from error


_Rule = Annotated[dict[str, Any], AfterValidator(_read_rule)]


class _ProposedRule(TypedDict):
    rule: _Rule
    author: Name


class _Annotations(TypedDict, total=False):
    when: list[str]
    commands: list[str]
    anchor: bool


class _BranchPlace(TypedDict):
    id: Id
    name: Name
    commit: Count


class _BranchStatus(_BranchPlace):
    status: Literal["pending", "in_progress", "blocked", "done", "cancelled"]
    progress: Annotated[int | float, Field(ge=0, le=100)]


@with_config(ConfigDict(extra="allow", allow_inf_nan=False))
class _Details(TypedDict, total=False):
    """Those that the engine computes with. Triggers are checked later, and the rest is carried as it is."""

    subject: str
    attribute: str
    value: str
    status: str
    progress: Annotated[int | float, Field(ge=0, le=100)]
    due_at: Moment | None
    annotated: _Annotations
    rule: _Rule
    proposed_rule: _ProposedRule
    allowed: list[str]
    file_version: str
    file_seen: _CommitId
    removal_seen: _CommitId
    when_needed: bool
    on_request: bool
    rules_file: Name
    heading: Annotated[str, Field(max_length=MAX_TEXT_LENGTH)]
    glob: Name
    on_branch: _BranchPlace
    branch_statuses: list[_BranchStatus]
    merged_into: Id
    apart_from: list[Id]


class Revision(TypedDict):
    # Redaction can make a text longer than it was allowed to be.
    content: Annotated[str, Field(pattern=r"\S", max_length=4 * MAX_TEXT_LENGTH)]
    state: Literal["live", "forgotten", "superseded", "archived", "merged"]
    scope: Scope
    anchor: _Anchor | None
    pinned: bool
    importance: Annotated[float, Field(ge=0, le=1)]
    details: _Details
    revision: Count
    wording: Count
    action: Name
    reason: str | None
    revised_by: Name
    revised_at: Moment


class _Memory(Revision):
    id: Id
    kind: Kind
    author: Name
    session: Name | None
    parent_id: Id | None
    timestamp: Moment
    earlier: list[Revision]
    trail: list[_Sighting]


def _require_consistent(memory: _Memory) -> _Memory:
    revisions = [*memory["earlier"], memory]
    numbers = [each["revision"] for each in revisions]
    if numbers != sorted(set(numbers)):
        raise ValueError("its revisions' numbers must rise")
    is_goal = memory["kind"] in GOAL_KINDS
    needed = {"subject", "attribute", "value"} if memory["kind"] == "keyed_fact" else set()
    for details in (each["details"] for each in revisions):
        if missing := ({"status", "progress", "due_at"} if is_goal else needed) - details.keys():
            raise ValueError(f"the details of a {memory['kind']} need {', '.join(sorted(missing))}")
        if not is_goal and "branch_statuses" in details:
            raise ValueError("only a goal has branch_statuses")
        if is_goal and details["status"] not in GOAL_STATUSES:
            raise ValueError(f"a goal's status must be one of: {', '.join(GOAL_STATUSES)}")
    return memory


MemoryRecord = Annotated[_Memory, AfterValidator(_require_consistent)]


def new_record(
    memory_id: str, kind: str, content: str, author: str, at: float, **more: Any
) -> dict[str, Any]:
    """A memory with one revision, for a format that keeps no others."""
    return {
        "id": memory_id,
        "kind": kind,
        "author": author,
        "session": None,
        "parent_id": None,
        "timestamp": at,
        "content": content,
        "state": "live",
        "scope": "project",
        "anchor": None,
        "pinned": False,
        "importance": 0.5,
        "details": {},
        "revision": 1,
        "wording": 1,
        "action": "import",
        "reason": None,
        "revised_by": author,
        "revised_at": at,
        "earlier": [],
        "trail": [],
        **more,
    }


def revised(record: dict[str, Any], action: str, at: float, **changes: Any) -> dict[str, Any]:
    before = {name: record[name] for name in Revision.__annotations__}
    step = {"action": action, "reason": None, "revised_at": at, "revision": record["revision"] + 1}
    return record | step | changes | {"earlier": [*record["earlier"], before]}
