"""The first argument of every use case: the engine, who is asking, and the tracker of their checkout."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from pmb_lsp.code.anchors.location import FOUND, State
from pmb_lsp.code.anchors.resolver import AnchorResolver
from pmb_lsp.code.files import saved_source
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.author import is_agent
from pmb_lsp.domain.errors import NotFoundError, RefusedError
from pmb_lsp.domain.evidence import Turn
from pmb_lsp.domain.memory import Memory
from pmb_lsp.engine.checkout.tracker import Tracker
from pmb_lsp.engine.state.catalog import Catalog
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.engine.state.visibility import visible_to
from pmb_lsp.engine.state.workbench import Work
from pmb_lsp.exchange.rules_files.finding import RulesFile, find_rules_files
from pmb_lsp.workspace.checkout import Checkout, head_commit

# How long a request waits for lost code to be searched for: an agent's prompt, and a person's question.
BRIEFLY, PATIENTLY = 0.8, 30
# Never volunteered. A search that asks still finds what is gone, marked as stale.
UNSERVED: tuple[State, ...] = ("gone", "elsewhere", "waiting")


class Located(NamedTuple):
    memory: Memory  # with its anchor where the code is now
    state: State = "here"
    stale: str | None = None


@dataclass(frozen=True)
class Request:
    """Made anew for each request or job, so what it caches cannot grow old."""

    engine: Engine
    tracker: Tracker
    connection: int
    checkout: Checkout
    author: str
    conversation: str | None  # only an agent has one
    enter: Callable[["Request", Checkout], "Request"]  # starts the jobs of another checkout
    key: str | None = None  # the request's idempotency key
    rival_turns: tuple[int, ...] = ()  # hooked turns, if the caller is in one of several
    subagent: str = ""  # whose hook is calling, if not that of the conversation's own agent
    is_rehearsal: bool = False  # a change is planned, and refused if it would be, but not made
    is_in_selection: bool = False  # which reads the shared files before and after all its changes
    git_name: str | None = None  # a selection asks git once, for all the files that it signs
    public_rules_files: frozenset[str] = frozenset()  # of a token's request: those whose lessons it may read

    def moved_to(self, checkout: Checkout) -> "Request":
        """The same request in another worktree of the repository. Call it outside the lock."""
        return self if checkout == self.checkout else self.enter(self, checkout)

    def at_anchor(self, written: object) -> "Request":
        """In the worktree that holds an anchor, if its path is absolute."""
        path = Path(written.strip().partition("::")[0] if isinstance(written, str) else "")
        there = self.checkout.worktree_of(path) if path.is_absolute() else None
        return self.moved_to(there or self.checkout)

    @property
    def catalog(self) -> Catalog:
        """The memories as this checkout has them. Take it and use it with the lock held."""
        return self.engine.checkouts.catalog(self.checkout.root)

    def is_shared(self, memory_id: str) -> bool:
        """This checkout has a file for it."""
        with self.engine.locked():
            return self.engine.checkouts.file_of(self.checkout.root, memory_id) is not None

    def is_enforced(self, memory_id: str) -> bool:
        with self.engine.locked():
            return memory_id in self.engine.enforcements

    def memory(self, memory_id: str) -> Memory:
        with self.engine.locked():
            return self.catalog.get(memory_id)

    def memories(self, kinds: Iterable[str] | None = None, state: str = "live") -> list[Memory]:
        """Newest first."""
        with self.engine.locked():
            return self.catalog.select(kinds, state)

    def trial_standings(self, memories: Iterable[Memory]) -> dict[str, str]:
        """By id, of those that a trial has judged. Not for use in a transaction."""
        with self.engine.locked():
            return {each.id: label for each in memories if (label := self.engine.ledger.trial_standing(each))}

    def require_person(self, to: str) -> None:
        if is_agent(self.author):
            raise RefusedError(f"only a person can {to}")

    def resolve_anchor(self, written: str, *, lasting: bool = True, seen: str | None = None) -> Anchor:
        """An editor means its own unsaved text. Others mean the disk, unless only an editor has the code.

        `seen` is the file's text when the person chose the place. The anchor is followed from there.
        """
        engine, checkout = self.engine, self.checkout

        def own_text(path: str) -> Source | None:
            if seen is not None:
                return Source(path, seen)
            with self.engine.locked():
                is_open = self.engine.sources.is_open_in(self.connection, checkout, path)
            return self.newest_text(path) if is_open else saved_source(checkout, path)

        try:
            anchor = AnchorResolver(checkout, own_text, engine.resolving, lasting).resolve(written)
        except NotFoundError:
            with self.engine.locked():
                if not self.engine.sources.unsaved(checkout):
                    raise
            anchor = AnchorResolver(checkout, self.newest_text, engine.resolving, lasting).resolve(written)
        return replace(anchor, fingerprint=anchor.fingerprint and anchor.fingerprint | {"commit": self._head})

    @property
    def root(self) -> str:
        return str(self.checkout.root)

    def agent_turns_at(self, moment: float) -> list[Turn]:
        with self.engine.locked():
            return [t for t in self.engine.records.turns.open_at(self.root, moment) if is_agent(t.actor)]

    def work_in(self, turn_id: int, moment: float) -> Work:
        """What is known of an open turn. Its changes are counted from the first call."""
        with self.engine.locked():
            return self.engine.workbench.work_in(turn_id, self.tracker.listing, moment)

    @cached_property
    def is_visible(self) -> Callable[[Memory], bool]:
        return visible_to(self.engine, self.checkout.root, self.author, self.public_rules_files)

    @cached_property
    def rules_files(self) -> dict[str, RulesFile]:
        """By path. Ask outside the lock."""
        paths = self.tracker.listing.paths(may_lag=True)
        return find_rules_files(self.checkout, paths.wanted, paths.all)

    @cached_property
    def _head(self) -> str:
        return head_commit(self.checkout)

    def newest_text(self, path: str) -> Source | None:
        with self.engine.locked():
            buffer = self.engine.sources.buffer(self.connection, self.checkout, path)
        return buffer or saved_source(self.checkout, path)

    def text_at(self, written: str) -> Source | None:
        """For a path as a client wrote it, which may be absolute or lead outside."""
        path = self.checkout.relative(Path(written))
        return self.newest_text(path) if path else None

    def locate(
        self, memories: Sequence[Memory], *, drop: Collection[State] = (), patience: float = BRIEFLY
    ) -> list[Located]:
        locations = self.tracker.locate(memories, patience)
        found = (
            Located(replace(memory, anchor=at.anchor), at.state, at.stale)
            if (at := locations.get(memory.id))
            else _unplaced(memory)
            for memory in memories
        )
        # A person's lesson holds with or without the code that an agent put it on.
        freed = (
            Located(replace(each.memory, anchor=None))
            if each.memory.has_annotated_anchor and each.state not in FOUND
            else each
            for each in found
        )
        return [each for each in freed if each.state not in drop]


def _unplaced(memory: Memory) -> Located:
    if memory.is_waiting and memory.state == "live":
        return Located(memory, "waiting", f"it waits for {memory.anchor}, which is not in this checkout")
    return Located(memory)
