"""The place in a repository that a memory is about."""

from dataclasses import dataclass
from typing import Any, Literal

# A shared file's anchor is `waiting` until its code is found. Its path is then all that was written.
AnchorKind = Literal["file", "line", "symbol", "glob", "waiting"]


@dataclass(frozen=True, slots=True)
class Anchor:
    kind: AnchorKind
    path: str  # relative to the checkout's root, with forward slashes; the pattern of a glob
    symbol: str | None = None  # for a line, the symbol that holds it
    line: int | None = None  # from 1, as it was when the anchor was made
    # Digests that recognise the code again. Never the code itself, which may hold a secret.
    fingerprint: dict[str, Any] | None = None
    inferred: bool = False  # from the memory's text; nobody gave it

    @property
    def portable(self) -> str:
        """As it is written for another checkout, in which a line's number would point at other code."""
        return f"{self.path}::{self.symbol}" if self.symbol else self.path

    def __str__(self) -> str:
        if self.kind == "line":
            return f"{self.path}:{self.line}"
        return self.portable if self.kind == "symbol" else self.path
