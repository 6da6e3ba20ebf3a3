"""Which kinds of display are on: defaults that suit the client, under the user's own choices."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

from lsprotocol import types

_ZED_WITH_LENSES = (0, 234)  # an earlier one only lists them in a menu, with outdated titles
_FIELDS = {name: name for name in ("lenses", "hovers", "rules", "hints")} | {"inlayHints": "inlay_hints"}


@dataclass(frozen=True, slots=True)
class Preferences:
    lenses: bool = True
    hovers: bool = True
    rules: bool = True
    hints: bool = False
    inlay_hints: bool = False

    @classmethod
    def suiting(cls, client: types.ClientInfo | None, *, has_asked_for_lenses: bool) -> Self:
        """Zed draws lenses and inlay hints only if its user asks, and one of the two is enough."""
        if not client or client.name.partition(" ")[0] != "Zed":  # also "Zed Preview" and "Zed Nightly"
            return cls()
        version = tuple(map(int, re.findall(r"\d{1,9}", client.version or "")[:2]))
        lenses = version >= _ZED_WITH_LENSES
        return cls(lenses=lenses, hints=True, inlay_hints=not (lenses and has_asked_for_lenses))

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
