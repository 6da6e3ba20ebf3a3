"""Which kinds of display are on: defaults that suit the client, under the user's own choices."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

_FIELDS = {name: name for name in ("lenses", "hovers", "rules", "hints")} | {"inlayHints": "inlay_hints"}


@dataclass(frozen=True, slots=True)
class Preferences:
    lenses: bool = True
    hovers: bool = True
    rules: bool = True
    hints: bool = False
    inlay_hints: bool = False

    @classmethod
    def suiting(cls, client_name: str) -> Self:
        """Zed only lists lenses in a menu, with outdated titles. It draws inlay hints if its user asks."""
        is_zed = client_name.partition(" ")[0] == "Zed"  # also "Zed Preview" and "Zed Nightly"
        return cls(lenses=not is_zed, hints=is_zed, inlay_hints=is_zed)

    def overridden_by(self, display: object, complain: Callable[[str], None]) -> Self:
        if not display:  # Lua writes an empty object as an empty array
            return self
        if not isinstance(display, dict):
            complain('the setting display must be an object, such as {"lenses": false}')
            return self
        chosen = {}
        for name, value in display.items():
            if name not in _FIELDS:
                complain(f"there is no setting display.{name}; there are {', '.join(_FIELDS)}")
            elif isinstance(value, bool):
                chosen[_FIELDS[name]] = value
            elif value is not None:
                complain(f"the setting display.{name} must be true or false")
        return replace(self, **chosen)
