"""The whole export. It is checked to its end before any of it is stored."""

from collections import Counter
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, NotRequired, cast

from pydantic import AfterValidator, ConfigDict, Field, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.evidence import ChanceOutcome, CheckKind, Follow, MarkSource, Result
from pmb_lsp.domain.memory import Scope
from pmb_lsp.exchange.archive.memories import Count, Id, MemoryRecord, Moment, Name
from pmb_lsp.exchange.records import Sections

FORMAT, VERSION = "pmb-lsp", 1
_adapter = cache(TypeAdapter)


class _Deleted(TypedDict):
    id: Id
    scope: Scope
    revision: Count
    revised_by: Name
    revised_at: Moment
    digests: Annotated[list[Annotated[str, Field(pattern="^[0-9a-f]{32}$")]], Field(min_length=1)]


class _DeletionKey(TypedDict):
    scope: Scope
    key: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class _Proposal(TypedDict):
    memory_id: Id
    revision: Count
    text: str | None
    why: str
    author: Name
    at: Moment


class _Share(TypedDict):
    # Its file's path, which cannot lead out of the folder.
    name: Annotated[str, Field(pattern=r"^([^./\\]([^/\\\x00]*[^/\\\x00:])?/)*[^./\\][^/\\\x00]*$")]
    file_id: NotRequired[str]
    memory_id: Id


_Commit = Annotated[str, Field(pattern="^[0-9a-f]{40,64}$")]


class _Branch(TypedDict):
    id: Id
    name: Name
    tip: _Commit
    commits: list[_Commit]
    merged: Count
    is_gone: bool


class _Check(TypedDict):
    source: Name
    command: str
    exit_code: Annotated[int, Field(gt=-(2**63), lt=2**63)] | None
    excerpt: str | None
    kind: CheckKind
    runner: str
    selection: str
    result: Result
    seconds: float | None
    error: str | None
    at: Moment


class _Turn(TypedDict):
    actor: Name
    agent_turn: str | None
    started_at: Moment
    ended_at: Moment
    ending: Name
    result: Result
    doubt: Name | None
    checks: list[_Check]


class _Mark(TypedDict):
    status: Follow
    source: MarkSource
    author: Name
    note: str | None
    turn: Count | None  # its place in the conversation's turns
    at: Moment


class _Showing(TypedDict):
    memory_id: Id
    revision: Count
    wording: Count
    turn: Count | None
    channel: Name
    at: Moment
    until: Moment | None
    marks: list[_Mark]


class _Catch(TypedDict):
    memory_id: Id
    place: str
    wording: Count
    at: Moment


class _Chance(TypedDict):
    memory_id: Id
    wording: Count
    rule: Name  # its digest
    outcome: ChanceOutcome
    turn: Count | None
    at: Moment
    told: NotRequired[bool | None]


class _Draw(TypedDict):
    memory_id: Id | None
    wording: Count
    withheld: bool
    probability: Annotated[float, Field(ge=0, le=1)]
    turn: Count | None
    at: Moment
    rule: NotRequired[Name | Literal[""]]  # the digest of the rule whose breaches are the outcome
    closed_at: NotRequired[Moment | None]


class _Conversation(TypedDict):
    id: Name
    turns: list[_Turn]
    showings: list[_Showing]
    catches: list[_Catch]
    draws: list[_Draw]
    chances: NotRequired[list[_Chance]]


def _require_known_turns(conversation: _Conversation) -> _Conversation:
    showings = conversation["showings"]
    named = [each["turn"] for each in showings] + [each["turn"] for each in conversation["draws"]]
    named += [each["turn"] for each in conversation.get("chances", ())]
    for turn in named + [mark["turn"] for each in showings for mark in each["marks"]]:
        if turn is not None and turn >= len(conversation["turns"]):
            raise ValueError(f"it has no turn {turn}")
    return conversation


class _Trial(TypedDict):
    memory_id: Id | None
    started_at: Moment
    stopped_at: Moment | None


class _Fix(TypedDict):
    error: str
    places: list[str]
    commands: list[str]
    at: Moment


class _Message(TypedDict):
    key: str
    speaker: Name
    at: Moment
    text: str


class _Transcript(TypedDict):
    id: Name
    agent: Name
    path: Name | Literal[""]
    messages: list[_Message]


@with_config(ConfigDict(allow_inf_nan=False))
class _Export(TypedDict, total=False):
    memories: list[MemoryRecord]
    deleted: list[_Deleted]
    deletion_keys: list[_DeletionKey]
    proposals: list[_Proposal]
    shares: list[_Share]
    branches: list[_Branch]
    conversations: list[Annotated[_Conversation, AfterValidator(_require_known_turns)]]
    checks: list[_Check]
    trials: list[_Trial]
    fixes: list[_Fix]
    transcripts: list[_Transcript]


def checked(document: object, path: Path) -> Sections:
    """Without the keys that this version does not know."""
    sections = cast(Sections, validated(_Export, document, path))
    ids = Counter(each["id"] for each in sections.get("memories", ()))
    if len(ids) < ids.total():
        raise InvalidInputError(f"cannot import {path}: two memories have the id {ids.most_common(1)[0][0]}")
    return sections


def validated(shape: Any, value: object, path: Path) -> Any:
    try:
        return _adapter(shape).validate_python(value)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in first["loc"])
        cause = first["msg"].removeprefix("Value error, ")
        raise InvalidInputError(f"cannot import {path}: at {place.lstrip('.')}: {cause}") from error
