"""The ends of a call."""

from typing import NamedTuple


class Target(NamedTuple):
    path: str
    name: str  # a symbol's qualified name, or nothing for the module itself

    def __str__(self) -> str:
        return f"{self.path}::{self.name}"


class Callee(NamedTuple):
    target: Target
    # False where the call only leads to the target: through a wrapper, or by constructing that class.
    direct: bool
    caller: Target | None = None  # if not the site's own: applying a decorator makes its wrapper a caller
