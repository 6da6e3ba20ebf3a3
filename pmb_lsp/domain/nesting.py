"""How deep data from outside may be. Parsers and redaction recurse, and some crash rather than raise."""

from typing import Any

from pmb_lsp.domain.errors import InvalidInputError

MAX_DEPTH = 100
TOO_DEEP = f"is nested too deeply: the limit is {MAX_DEPTH} levels"


def require_shallow(value: dict[str, Any], name: str) -> None:
    level: list[Any] = [value]
    for _ in range(MAX_DEPTH):
        members = (each.values() if isinstance(each, dict) else each for each in level)
        level = [member for each in members for member in each if isinstance(member, dict | list)]
        if not level:
            return
    raise InvalidInputError(f"{name} {TOO_DEEP}")
