"""An attribute that is computed at its first use.

Before Python 3.12, `functools.cached_property` has one lock for all instances of a class. Work on a long file
would then hold up every thread that reads another.
"""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

_Value = TypeVar("_Value")


class derived(Generic[_Value]):  # noqa: N801 - it is used as `property` is
    def __init__(self, compute: Callable[[Any], _Value]) -> None:
        self._compute = compute

    def __get__(self, instance: object, owner: type | None = None) -> _Value:
        value: _Value = vars(instance).setdefault(self._compute.__name__, self._compute(instance))
        return value
