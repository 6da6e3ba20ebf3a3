"""What was observed about lessons: where they were shown, and how the work went."""

from dataclasses import dataclass
from typing import Literal

CheckKind = Literal["test", "build", "lint", "deploy"]
Result = Literal["pass", "fail", "unknown"]
Follow = Literal["followed", "ignored", "not_applicable"]


@dataclass(frozen=True, slots=True)
class Check:
    """One finished run of a test, build, lint or deploy command."""

    kind: CheckKind
    runner: str
    selection: str  # what narrowed the run; empty when it covered everything
    result: Result


@dataclass(frozen=True, slots=True)
class Surfacing:
    """One showing of a lesson, with the first turn from then on whose result is known."""

    id: int
    revision: int
    conversation: str | None
    at: float
    follow: Follow | None
    judged_turn: int | None
    passed: bool | None


@dataclass(frozen=True, slots=True)
class JudgedTurn:
    conversation: str
    started_at: float
    passed: bool
    had_lesson: bool
