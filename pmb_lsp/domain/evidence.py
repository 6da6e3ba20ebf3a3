"""What was observed about lessons: where they were shown, and how the work went."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

CheckKind = Literal["test", "build", "lint", "deploy"]
Result = Literal["pass", "fail", "unknown"]
Follow = Literal["followed", "ignored", "not_applicable"]
# The last two were breaches that enforcement stopped: a tool call, and the end of a turn.
ChanceOutcome = Literal["kept", "broken", "refused", "sent_back"]
MarkSource = Literal["person", "rule", "agent", "inference"]  # the most trusted first

_WORST_FIRST = ("ignored", "followed", "not_applicable")

# The subject of what concerns no one lesson: the baseline, and a trial of all memory.
ALL_MEMORY = ""
# Channels that show nothing to an agent: a person's mark on its own, and an edit of the lesson's code.
MARKED, EDITED = "editor", "edited"
LOADED = "rules_file"  # the channel of a lesson that the agent has loaded by itself


@dataclass(frozen=True, slots=True)
class Check:
    """One finished run of a test, build, lint or deploy command."""

    kind: CheckKind
    runner: str
    selection: str  # what narrowed the run; empty when it covered everything
    result: Result


@dataclass(frozen=True, slots=True)
class Run:
    """A check as one source reported it."""

    check: Check
    source: str
    command: str
    exit_code: int | None
    excerpt: str | None  # None if the source sees no output
    at: float  # when it finished
    seconds: float | None = None
    error: str | None = None


@dataclass(frozen=True, slots=True)
class Turn:
    id: int
    conversation: str
    actor: str
    started_at: float
    ended_at: float | None
    result: Result  # unknown too if there is a doubt about it


@dataclass(frozen=True, slots=True)
class Mark:
    status: Follow
    source: MarkSource
    turn_id: int | None = None  # the turn that a rule or an inference judged


def deciding_mark(marks: Sequence[Mark]) -> Mark | None:
    """A person's or an agent's latest mark counts. Of a rule's or an inference's marks, the worst does."""
    for source in get_args(MarkSource):
        if own := [mark for mark in marks if mark.source == source]:
            by_word = source in ("person", "agent")
            return own[-1] if by_word else min(own, key=lambda mark: _WORST_FIRST.index(mark.status))
    return None


@dataclass(frozen=True, slots=True)
class Surfacing:
    """One showing of a lesson, with its marks in the order that they were made."""

    id: int
    memory_id: str
    wording: int
    channel: str
    turn_id: int | None
    at: float
    until: float | None = None  # when it left the agent's context
    marks: tuple[Mark, ...] = ()

    @property
    def is_to_a_subagent(self) -> bool:
        """It was never in the context of the conversation's own agent."""
        return self.until == self.at

    def is_present_in(self, turn: Turn) -> bool:
        outlasts = self.until is None or self.until > turn.started_at
        return self.turn_id == turn.id or (self.at <= turn.started_at and outlasts)


@dataclass(frozen=True, slots=True)
class Draw:
    """A conversation's lot in a trial."""

    subject: str
    wording: int
    withheld: bool
    turn_id: int | None
    at: float
    rule: str = ""  # the digest of the rule whose breaches are the outcome. Without one, checks are
    closed_at: float | None = None  # a later breach no longer counts


@dataclass(frozen=True, slots=True)
class Catch:
    """A line that broke a lesson's rule."""

    memory_id: str
    wording: int
    at: float


class Chance(NamedTuple):
    """One occasion to keep or break a lesson's rule."""

    memory_id: str
    wording: int
    rule: str  # its digest
    outcome: ChanceOutcome
    turn_id: int | None  # None if it was found in a transcript
    at: float
    told: bool | None = None  # whether the agent had the lesson then, if that is known


@dataclass(frozen=True, slots=True)
class Conversation:
    """All that was observed in one conversation, oldest first."""

    turns: Sequence[Turn]
    surfacings: Sequence[Surfacing] = ()
    draws: Sequence[Draw] = ()
    catches: Sequence[Catch] = ()
    chances: Sequence[Chance] = ()


class Finding(NamedTuple):
    """One yes or no that a conversation adds to a subject's totals."""

    subject: str
    wording: int
    measure: str
    final: bool  # false while its turn is open, and it may still change
    positive: bool
    at: float
    rule: str = ""  # a digest, if it is about the lesson's rule


class Total(NamedTuple):
    wording: int
    measure: str
    final: bool
    positive: int
    n: int
    rule: str = ""


class Remark(NamedTuple):
    """A person's own words, in which they may have corrected an agent."""

    conversation: str
    at: float
    words: str
    message: str | None = None  # its message in a transcript, if it was read there


class Repeats(NamedTuple):
    """How often a person had to say a lesson again."""

    n: int
    last_at: float
