"""What is remembered."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Container, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, TypedDict

from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.redaction import redact
from pmb_lsp.domain.rule import Rule

Kind = Literal[
    "lesson",
    "failure",
    "decision",
    "fact",
    "preference",
    "summary",
    "activity",
    "goal",
    "plan",
    "milestone",
    "keyed_fact",
]
Scope = Literal["project", "user"]
# A memory that is deleted, or moved to the other scope, leaves an empty one in its place.
State = Literal["live", "forgotten", "superseded", "archived", "merged", "deleted", "moved"]

LESSON_KINDS = ("lesson", "failure")
GOAL_KINDS = ("goal", "plan")
EVENT_KINDS = ("activity", "milestone", "summary")
# Work in progress, which stays with its branch.
WORK_KINDS = ("decision", *GOAL_KINDS, *EVENT_KINDS)
OPEN_STATUSES = ("pending", "in_progress", "blocked")
GOAL_STATUSES = (*OPEN_STATUSES, "done", "cancelled")
# The `source` in the details of what nobody asked to have recorded.
AUTOWRITE, CORRECTION = "autowrite", "correction"
# The action by which an agent adds triggers to a lesson that is not its to change.
ANNOTATE = "annotate"
# The action by which the engine notes that a memory's branch has merged, or has another name.
FOLLOW_BRANCH = "follow branch"

_LONGEST_RULE = (
    3_000  # characters: the 2,000 that a rules file gives a rule, and its headings once it is shared
)
# The action by which the engine makes a shared lesson's newest revision say what some checkout has.
CHECKOUT = "checkout"
# The action that forgets a rule which no rules file holds any more.
RETIRE = "retire"
# The action by which a lesson takes what its line in a rules file now says.
FOLLOW_LINE = "follow line"
# Who proposes the rule that a lesson had, once its line has come to mean something else.
EARLIER_WORDS = "its line's earlier wording"
# The details by which a revision is tied to a shared file.
FILE_DETAILS = ("file_version", "file_seen", "removal_seen")


class Annotations(TypedDict, total=False):
    """Those of a lesson's triggers that an agent added, where it may only add. They narrow nothing."""

    when: list[str]
    commands: list[str]
    anchor: bool


class BranchPlace(TypedDict):
    id: str
    name: str
    commit: int  # which of the branch's own commits carries the work to the default branch, from 0


class BranchStatus(BranchPlace):
    """How far a goal of the whole project has got on one unmerged branch."""

    status: str
    progress: float


class ProposedRule(TypedDict):
    rule: Rule
    author: str


_TAG_SEPARATORS = re.compile(r"[\s._/\\:-]+")
_GAP_BESIDE_A_LETTER = re.compile(r"(?<!\d) | (?!\d)")


class Details(TypedDict, total=False):
    """What only some memories have. An import may carry other keys, which are kept and never read."""

    project: str  # a tag that divides one repository's memory
    source: str  # what made it, if nobody asked for it to be recorded
    after_web: bool  # its agent had read from the web
    # Of a lesson.
    when: list[str]  # tasks or symptoms in which it matters; searched, never told
    commands: list[str]  # the starts of the shell commands that it concerns
    always: bool  # it is told when a conversation starts
    when_needed: bool  # it is not told at a start merely for having no anchor
    on_request: bool  # it is volunteered only for a prompt that its `when` describes
    annotated: Annotations
    rule: Rule
    proposed_rule: ProposedRule  # which does nothing until a person accepts it
    allowed: list[str]  # keys of the lines that may break the rule
    from_shared_file: bool
    file_version: str  # a digest of the shared file that this revision describes
    file_seen: str  # the commit that was checked out when the person saw that version
    removal_seen: str  # likewise, when they saw that its file was gone
    # Of an imported rule.
    rules_file: str
    heading: str  # which begins its text
    glob: str
    # Of work in progress, until it merges.
    on_branch: BranchPlace
    # Of a goal.
    status: str
    progress: float
    due_at: float | None
    branch_statuses: list[BranchStatus]  # the last to be set comes last
    # Of a keyed fact.
    subject: str
    attribute: str
    value: str
    # Of an event.
    activity_kind: str
    chain_name: str
    outcome: str | None
    checkout: str  # where it happened
    # Of a near-duplicate.
    merged_into: str
    apart_from: list[str]


@dataclass(frozen=True, slots=True, kw_only=True)
class Draft:
    """A memory before it is stored."""

    kind: Kind
    content: str
    occurred_at: float
    scope: Scope = "project"
    anchor: Anchor | None = None
    pinned: bool = False
    importance: float = 0.5
    session: str | None = None
    parent_id: str | None = None
    details: Details = field(default_factory=Details)

    @property
    def identity(self) -> str:
        """A digest of the text, for finding its duplicates. The values of one keyed fact share theirs."""
        if self.kind == "keyed_fact":
            return key_identity(self.details["subject"], self.details["attribute"])
        return text_identity(self.content)

    @property
    def heading(self) -> str:
        return self.details.get("heading", "")

    @property
    def words(self) -> str:
        """Its text without the headings that it was imported with."""
        return without_heading(self.content, self.heading)

    @property
    def is_told_whole(self) -> bool:
        """A rule of a file may end in its exception, so to cut it short would widen it."""
        is_from_a_file = "rules_file" in self.details or self.details.get("from_shared_file")
        return bool(self.is_lesson and is_from_a_file and len(self.words) <= _LONGEST_RULE)

    @property
    def project(self) -> str:
        return project_key(str(self.details.get("project", "")))

    @property
    def branch(self) -> BranchPlace | None:
        return self.details.get("on_branch") if self.scope == "project" else None

    @property
    def branch_places(self) -> Sequence[BranchPlace]:
        """The branches whose merge would change it: its own, or those that gave a goal another status."""
        if self.scope != "project":
            return ()
        return [self.branch] if self.branch else self.details.get("branch_statuses", ())

    @property
    def branch_id(self) -> str | None:
        return self.branch["id"] if self.branch else None

    @property
    def branch_name(self) -> str | None:
        return self.branch["name"] if self.branch else None

    @property
    def is_lesson(self) -> bool:
        return self.kind in LESSON_KINDS

    @property
    def chosen_anchor(self) -> Anchor | None:
        """The anchor that somebody gave it. One that was inferred from its text limits nothing."""
        return self.anchor if self.anchor and not self.anchor.inferred else None

    @property
    def has_annotated_anchor(self) -> bool:
        """An agent added its anchor, which then counts as inferred."""
        return bool(self.anchor and self.anchor.inferred and self.details.get("annotated", {}).get("anchor"))

    @property
    def is_placed(self) -> bool:
        """It is on one place in this repository, which can move or vanish."""
        return (
            self.anchor is not None
            and self.anchor.kind not in ("glob", "waiting")
            and self.scope == "project"
        )

    @property
    def is_waiting(self) -> bool:
        """Its shared file names code that no checkout has had yet."""
        return self.anchor is not None and self.anchor.kind == "waiting"

    @property
    def is_on_code(self) -> bool:
        """Somebody put it on one file, or on a part of one."""
        return self.chosen_anchor is not None and self.chosen_anchor.kind != "glob"


@dataclass(frozen=True, slots=True, kw_only=True)
class Memory(Draft):
    """A stored memory as one of its revisions describes it, usually the newest."""

    id: str
    author: str
    state: State = "live"
    revision: int = 1
    wording: int = 1  # the revision that last changed the text
    # Who wrote that text, if its author did not. The store works it out from `wording`.
    corrected_by: str | None = field(default=None, compare=False)
    action: str = "record"
    reason: str | None = None
    revised_by: str
    revised_at: float

    @property
    def is_as_recorded(self) -> bool:
        """Nobody has changed it, though the engine may have inferred an anchor."""
        return self.revision == 1 or (self.revision, self.action) == (2, "infer")

    @property
    def is_open_goal(self) -> bool:
        return self.kind in GOAL_KINDS and self.details["status"] in OPEN_STATUSES

    def as_on(self, branch_ids: Container[str | None]) -> "Memory":
        """With the status that a goal has on these branches."""
        for each in reversed(self.details.get("branch_statuses", [])):
            if each["id"] in branch_ids:
                status = Details(status=each["status"], progress=each["progress"])
                return replace(self, details=self.details | status)
        return self


def with_status(goal: Draft, status: str, progress: float, place: BranchPlace | None) -> Details:
    """The goal's new details. A status that a branch gives a project's goal stays on that branch."""
    details = goal.details.copy()
    others = [each for each in details.pop("branch_statuses", []) if not place or each["id"] != place["id"]]
    if place and not goal.branch and goal.scope == "project":
        if (status, progress) != (details["status"], details["progress"]):
            others.append({**place, "status": status, "progress": progress})
    else:
        details |= {"status": status, "progress": progress}
        if status not in OPEN_STATUSES:  # a later merge must not reopen it
            others = []
    return details | {"branch_statuses": others} if others else details


def without_heading(content: str, heading: str | None) -> str:
    return content.removeprefix(f"{heading}: ") if heading else content


def without_branch(details: Details) -> Details:
    widened = details.copy()
    widened.pop("on_branch", None)
    return widened


def project_key(tag: str) -> str:
    """`Shop.Api`, `shop-api` and `ShopApi` are one tag, but `v1.1` is not `v11`, nor `C++` `C#`."""
    folded = unicodedata.normalize("NFKC", tag).casefold()
    return _GAP_BESIDE_A_LETTER.sub("", _TAG_SEPARATORS.sub(" ", folded)) or folded


def plain(text: str) -> str:
    return " ".join(redact(text).split())


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", plain(text)).casefold()


def text_identity(text: str) -> str:
    return _digest(_folded(text))


def fact_key(subject: str, attribute: str) -> str:
    return "::".join(_folded(part) for part in (subject, attribute))


def key_identity(subject: str, attribute: str) -> str:
    return _digest("keyed_fact", fact_key(subject, attribute))


def keyed_body(subject: str, attribute: str, value: str) -> tuple[str, Details]:
    """A keyed fact's text and details, redacted together: the key may be what marks the value a secret."""
    label = redact(f"{subject} {attribute}: ")
    content = redact(label + value)
    return content, {"subject": subject, "attribute": attribute, "value": content.removeprefix(label)}


def _digest(*parts: object) -> str:
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=16).hexdigest()
