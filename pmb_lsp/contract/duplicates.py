"""Memories that say nearly the same, or the opposite."""

from typing import Literal, Protocol, TypedDict

from pmb_lsp.contract.views import Action, Changed, MemoryView

# "revived": an agent's text resembles one that a person forgot or corrected.
# "merged", only in review: the engine has merged the other into it by itself.
PairKind = Literal["revived", "conflict", "duplicate", "merged"]
# Of a pair's two memories, in the order in which they are named, as the person saw them.
Revisions = tuple[int | None, int | None]


class PairView(TypedDict):
    kind: PairKind
    memory: MemoryView  # the one that a merge would archive
    other: MemoryView
    cosine: float
    why: str  # it was not merged
    actions: list[Action]


class WaitingPairs(TypedDict):
    pairs: list[PairView]  # the most pressing first
    total: int
    unchecked: int  # memories that have yet to be compared
    notice: str | None  # why none can be, if so


class MergeView(TypedDict):
    memory: MemoryView  # the archived one
    into: MemoryView
    by: str
    why: str
    at: float
    actions: list[Action]


class Merges(TypedDict):
    merges: list[MergeView]  # the newest first
    total: int


class PairsApi(Protocol):
    def waiting(self, *, offset: int, limit: int) -> WaitingPairs: ...
    def to_judge(self) -> list[PairView]: ...
    def merged_into(self, *, memory_id: str) -> list[MergeView]: ...
    def merges(self, *, offset: int, limit: int) -> Merges: ...
    def merge(
        self, *, memory_id: str, into: str, why: str | None = None, revisions: Revisions = (None, None)
    ) -> Changed: ...
    def keep_apart(
        self, *, memory_id: str, other: str, why: str | None = None, revisions: Revisions = (None, None)
    ) -> Changed: ...
