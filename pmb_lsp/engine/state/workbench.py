"""What is known of work in progress, and never stored. After a restart, less can be judged."""

import threading
from collections import defaultdict, deque
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from pmb_lsp.code.changes import Snapshot
from pmb_lsp.code.files import Stamp
from pmb_lsp.code.listing import Listing
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.engine.state.arrivals import Arrivals
from pmb_lsp.engine.state.context import Context
from pmb_lsp.engine.state.rules_watch import RulesWatch
from pmb_lsp.engine.state.shared_folder import SharedFolder
from pmb_lsp.store.branches import Branch
from pmb_lsp.workspace.checkout import Checkout
from pmb_lsp.workspace.refs import Refs

MAX_TURNS = 64  # a turn whose stop never comes is never concluded
_MAX_CONVERSATIONS = 200
_MAX_COMMANDS = 200

_MAX_FILES = 50
_MAX_VERSIONS = 30  # an editor may save at every pause


@dataclass(slots=True)
class Work:
    """An agent's turn in one checkout. It outlasts the turn, since the agent may be made to go on."""

    checkout: Checkout
    snapshot: Snapshot
    edited: set[str] = field(default_factory=set)  # as its hooks reported
    branch: str | None = None  # that was checked out at the last of those edits
    commands: deque[tuple[float, str]] = field(default_factory=lambda: deque(maxlen=_MAX_COMMANDS))
    recorded: bool = False  # the agent has written a memory, or the journal has for it
    concluded: bool = False
    is_shared: bool = False  # others have worked in the checkout meanwhile, or may have

    @property
    def root(self) -> Path:
        return self.checkout.root


class Announcement(NamedTuple):
    """A hook has said that its agent is about to call one of our tools."""

    at: float
    conversation: str
    checkout: Checkout
    call: str | None  # the agent's own id for it


@dataclass(slots=True)
class DuplicateCheck:
    wanted: threading.Event = field(default_factory=threading.Event)  # somebody waits for it
    failure: str = ""


@dataclass(slots=True)
class BranchWatch:
    lock: threading.Lock = field(default_factory=threading.Lock)  # guards these; never inside the engine's
    seen: object = None  # the state of the refs and the work when all branches were last followed
    refs: tuple[int, Refs] | None = None  # after their stamp
    followed: set[Branch] = field(default_factory=set)  # the branches that are in step with those refs
    unmerged: set[tuple[str, str, bool]] = field(default_factory=set)


class Version(NamedTuple):
    """A text that a file had on disk."""

    source: Source
    saved_at: float
    by_person: bool
    head: str = ""  # the commit that was checked out


@dataclass(slots=True)
class EditedFile:
    versions: list[Version]  # from the newest that a run has seen
    stamp: Stamp | None = None
    unsaved: str | None = None

    def add(self, version: Version) -> None:
        self.versions.append(version)
        del self.versions[1:-_MAX_VERSIONS]


@dataclass(slots=True)
class Edits:
    files: dict[str, EditedFile] = field(default_factory=dict)

    @property
    def shows_a_person(self) -> bool:
        return any(
            file.unsaved is not None or any(each.by_person for each in file.versions)
            for file in self.files.values()
        )

    def file(self, first: Source) -> EditedFile:
        """One that is new here starts from this text."""
        file = self.files.pop(first.path, None) or EditedFile([Version(first, 0, by_person=False)])
        self.files[first.path] = file
        if len(self.files) > _MAX_FILES:
            del self.files[next(iter(self.files))]
        return file


class Workbench:
    def __init__(self) -> None:
        self.turns: dict[tuple[int, Path], Work] = {}  # by turn and checkout
        self.arrivals = Arrivals()
        self.announcements: deque[Announcement] = deque(maxlen=_MAX_CONVERSATIONS)
        self.edits: dict[Path, Edits] = {}  # by checkout
        self.editing = threading.Lock()  # taken before the engine's lock, never inside it
        self.concluding = threading.Lock()  # likewise
        self.judging = threading.Lock()  # likewise
        self.erasing = threading.Lock()  # likewise
        self.sharing = threading.RLock()  # likewise
        self.following = threading.RLock()  # of rules files; likewise
        # When which conversation's hooks reported an edit of which file.
        self.touches: deque[tuple[float, str, Path]] = deque(maxlen=2_000)
        self.kept: deque[tuple[float, str]] = deque(maxlen=10)  # when each correction became which lesson
        self.shared_folders: defaultdict[Path, SharedFolder] = defaultdict(SharedFolder)
        self.rules_watches: defaultdict[Path, RulesWatch] = defaultdict(RulesWatch)
        self.pasts: dict[str, object] = {}  # what each rule found in imported conversations
        self.duplicate_check = DuplicateCheck()
        self.branches = BranchWatch()
        self._contexts: dict[tuple[str, str], Context] = {}

    def work_in(self, turn_id: int, listing: Listing, moment: float) -> Work:
        """The turn that has been silent longest makes room for a new one."""
        checkout = listing.checkout
        if (work := self.turns.pop((turn_id, checkout.root), None)) is None:
            earlier = [each.snapshot for each in self.turns.values() if each.root == checkout.root]
            work = Work(checkout, Snapshot(listing, moment, earlier[-1] if earlier else None))
        self.turns[turn_id, checkout.root], work.concluded = work, False
        if len(self.turns) > MAX_TURNS:
            del self.turns[next(iter(self.turns))]
        return work

    def works_of(self, turn_id: int) -> list[Work]:
        return [work for (each, _), work in self.turns.items() if each == turn_id]

    def context(self, conversation: str, subagent: str = "") -> Context:
        key = (conversation, subagent)
        self._contexts[key] = context = self._contexts.pop(key, None) or Context()
        if len(self._contexts) > _MAX_CONVERSATIONS:
            del self._contexts[next(iter(self._contexts))]
        return context

    def clear(self, root: Path) -> None:
        """Of a checkout that has been removed."""
        self.edits.pop(root, None)
        self.shared_folders.pop(root, None)
        self.rules_watches.pop(root, None)
        for key in [each for each, work in self.turns.items() if work.root == root]:
            del self.turns[key]
