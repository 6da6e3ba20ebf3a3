"""The ends of a call."""

import re
from typing import NamedTuple

_TEST_PATH = re.compile(r"(^|/)((tests?|__tests__|spec)/|test_[^/]*$)|([._-](test|spec)|[a-z]Tests?)\.\w+$")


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


def is_test(target: Target) -> bool:
    return bool(_TEST_PATH.search(target.path)) or target.name.startswith("tests.")
