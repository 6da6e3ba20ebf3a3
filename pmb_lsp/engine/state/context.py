"""What an agent has seen and been told in a conversation, as far as that is never stored."""

import math
import threading
import time
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from pmb_lsp.domain.evidence import Remark
from pmb_lsp.domain.memory import Memory
from pmb_lsp.engine.state.loaded_rules import LoadedRules
from pmb_lsp.store.calls import Cause
from pmb_lsp.store.conversations import Flag
from pmb_lsp.store.surfacings import DELIVERY_SECONDS
from pmb_lsp.workspace.checkout import Checkout

_MAX_WORDS = 5_000


class UnsurePrompt(NamedTuple):
    """Its turn's stop will say whether a person typed it."""

    turn_id: int
    text: str
    digest: str


class Heard(NamedTuple):
    """Something that the person said in this turn, which its agent may word as a lesson."""

    remark: Remark
    lesson_id: str | None = None  # that it was kept as, or repeats


class Call(NamedTuple):
    """Something calls for a lesson."""

    lesson: Memory
    cause: Cause
    why: str  # for the person
    remark: str = ""  # for the agent
    held_back: str | None = None  # why it is not told


@dataclass(slots=True)
class Whereabouts:
    """An agent's way through the worktrees of a repository."""

    began_in: Checkout  # where its MCP server runs
    reported: Checkout  # around the folder that its hooks last gave
    current: Checkout
    worked_in: set[Checkout]


@dataclass(slots=True)
class Opening:
    """Copilot runs the hooks of a start and of its first prompt at once, and both would tell what is owed."""

    lock: threading.Lock = field(default_factory=threading.Lock)  # taken before the engine's
    reply_id: int = 0  # of the last of them
    is_handed_over: threading.Event = field(default_factory=threading.Event)


@dataclass(slots=True)
class Context:
    """What one agent or subagent of a conversation has seen and been told."""

    in_play: deque[str] = field(default_factory=lambda: deque(maxlen=20))
    words: set[str] = field(default_factory=set)  # the terms of its prompts and paths
    owed: dict[str, Call] = field(default_factory=dict)  # by lesson, for the next reply that has room
    retold: set[str] = field(default_factory=set)  # the lessons that it has heard it broke, in this turn
    recorded: set[tuple[object, ...]] = field(default_factory=set)  # the calls that are in the store
    losses: set[tuple[float, float]] = field(default_factory=set)  # the stretches of it that are gone
    whereabouts: Whereabouts | None = None
    loaded: LoadedRules | None = None  # from its rules files
    is_new_here: bool = False  # it has just moved to a checkout, whose standing lessons may differ
    # Since it began, or last lost some of its context:
    since: float = 0
    has_standing: bool = False  # of a subagent. The store knows this of a conversation's own agent
    told: dict[str, tuple[int, float]] = field(default_factory=dict)  # each wording, and until when it counts
    folders: set[str] = field(default_factory=set)
    chosen: dict[str, set[str]] = field(default_factory=dict)  # the lessons that each broad trigger may bring
    offered_fixes: set[str] = field(default_factory=set)
    # Of a conversation's own agent:
    opening: Opening = field(default_factory=Opening)
    prompted: list[Call] = field(default_factory=list)  # what its last prompt called for
    persons_changes: int = 0  # the engine's count when its standing lessons were last chosen
    stashed_in: set[Path] = field(default_factory=set)  # the checkouts whose work it has put in a git stash
    unsure_prompt: UnsurePrompt | None = None
    heard: list[Heard] = field(default_factory=list)
    tied: set[str] = field(default_factory=set)  # the lessons that those remarks have been stored with
    owes_reminder: bool = False  # to record a lasting correction
    notices: list[str] = field(default_factory=list)  # for the person, with the next reply
    transcript_read: int | None = None  # how many of its bytes have been searched for the person's notes
    # What the store could not be told, since its disk was full, say:
    unrecorded_flags: dict[Flag, bool] = field(default_factory=dict)
    has_unrecorded_loss: bool = False
    has_heard_of_fault: bool = False

    def hear(self, terms: Iterable[str]) -> None:
        if len(self.words) < _MAX_WORDS:
            self.words.update(terms)

    def expect(self, lessons: Iterable[tuple[str, int]]) -> None:
        """These are on their way, and count as told for a moment: hooks of parallel tool calls overlap."""
        self.told.update((key, (wording, time.time() + DELIVERY_SECONDS)) for key, wording in lessons)

    def confirm(self, ids: Iterable[str]) -> None:
        self.told.update([(key, (self.told[key][0], math.inf)) for key in ids if key in self.told])

    def present(self) -> set[tuple[str, int]]:
        return {(key, wording) for key, (wording, until) in self.told.items() if until > time.time()}

    def confirmed(self) -> dict[str, int]:
        return {key: wording for key, (wording, until) in self.told.items() if until == math.inf}

    def with_confirmed(self, stored: Iterable[tuple[str, int]]) -> set[tuple[str, int]]:
        """Two worktrees may word a lesson differently, and an agent goes by the wording it heard last."""
        confirmed = self.confirmed()
        has_moved = self.whereabouts and len(self.whereabouts.worked_in) > 1
        return {*confirmed.items(), *(each for each in stored if not (has_moved and each[0] in confirmed))}

    def lose(self, at: float) -> None:
        self.since, self.has_standing, self.unrecorded_flags = at, False, {}
        self.told, self.chosen, self.folders, self.offered_fixes = {}, {}, set(), set()
        self.loaded = self.loaded and self.loaded.as_at_start()
