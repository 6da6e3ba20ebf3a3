"""Moving memory in and out. Records are those of docs/transfer.md, and have been checked by their reader."""

from typing import Any, Literal, NotRequired, Protocol, TypedDict

# `kept` leaves a memory here as it is, against the record. `deleted` and `refused` keep a record out.
Outcome = Literal["added", "updated", "unchanged", "kept", "refused", "deleted"]


class Taken(TypedDict):
    outcome: Outcome
    id: str  # here, which is another if its text was known
    why: str | None
    wordings: list[tuple[int, int]]  # those whose numbers differ here: theirs, and ours or 0
    written_by: NotRequired[str]  # the agent that changed its page


class VaultReport(TypedDict):
    complete: bool
    done: int
    total: int
    folder: str
    pages: int
    kept: list[str]  # pages that a person wrote or edited, and that would have been replaced or removed


class TransferApi(Protocol):
    def take_memories(self, *, records: list[dict[str, Any]], kin: list[str], dry_run: bool) -> list[Taken]:
        """`kin` are ids from the same store as these, so neither their duplicates nor their corrections."""

    def take_records(self, *, section: str, records: list[dict[str, Any]], dry_run: bool) -> int:
        """Any other section's. It says how many brought something new."""

    def editing_agent(self, *, path: str) -> str | None:
        """The agent whose words the uncommitted lines of this file may be."""

    def write_vault(self, *, folder: str, part: str, begin: bool) -> VaultReport:
        """Go on for a moment with the "code" or the "memories"."""
