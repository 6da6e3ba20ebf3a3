"""What is wrong in a rules file."""

from typing import Literal, TypedDict

ProblemKind = Literal["file", "symbol", "task", "include", "glob", "contradiction", "repeat", "size"]


class RelatedPlace(TypedDict):
    path: str  # from the checkout's root
    range: tuple[int, int, int, int]
    message: str


class Problem(TypedDict):
    kind: ProblemKind
    range: tuple[int, int, int, int]  # a line and column, twice; from 0, in code points
    message: str
    related: RelatedPlace | None  # the other line of a contradiction or a repeat
    replacement: str | None  # for the text in the range, where a near match exists
