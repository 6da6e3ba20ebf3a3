"""Edits JSON with comments in place: whatever an edit does not name keeps its every character."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.nesting import MAX_DEPTH

Keys = Sequence[str | int]

_GAP = re.compile(r"(?:[ \t\r\n]+|//[^\r\n]*|/\*.*?\*/)*", re.DOTALL)
# Atomic, or a comment would stretch over the code between it and the line's next one.
_REST_OF_LINE = re.compile(r"(?>[ \t]*/\*.*?\*/)*[ \t]*(?://[^\r\n]*)?(?=[\r\n])")
_SCALARS = json.JSONDecoder()


@dataclass(slots=True)
class _Node:
    start: int
    end: int = 0
    value: Any = None
    children: list["_Node"] = field(default_factory=list)
    # As a child of its parent:
    key: str | int = 0
    key_start: int = 0
    comma: int | None = None


def load(text: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):  # far quicker, and Claude Code's file can be megabytes
        if isinstance(plain := json.loads(text), dict):
            return plain
    settings: dict[str, Any] = _parse(text).value if _skip(text, 0) < len(text) else {}
    return settings


def get(text: str, keys: Sequence[str]) -> Any:
    """The value at these keys, or None."""
    found: Any = load(text)
    for depth, key in enumerate(keys):
        if not isinstance(found, dict):
            raise InvalidInputError(f'"{keys[depth - 1]}" must be an object')
        if key not in found:
            return None
        found = found[key]
    return found


def put(text: str, keys: Keys, value: Any) -> str:
    """Set a value, making the objects that lead to it. An index past an array's end appends."""
    if _skip(text, 0) == len(text):
        text += "{}\n" if text.endswith("\n") or not text else "\n{}\n"
    trail = _follow(text, keys)
    node, missing = trail[-1], keys[len(trail) - 1 :]
    unit = _indent_unit(text, trail[0])
    if not missing:
        return text[: node.start] + _render(value, unit, _indent_at(text, node.key_start)) + text[node.end :]
    for key in reversed(missing[1:]):
        value = {key: value} if isinstance(key, str) else [value]
    return _append(text, node, missing[0], value, unit)


def remove(text: str, keys: Keys) -> str:
    """Take a value out, with the containers that held nothing else, even the outermost."""
    *parents, node = _follow(text, keys)
    while len(parents) > 1 and _holds_only(text, parents[-1], node):
        node = parents.pop()
    siblings = parents[-1].children
    cuts = [(_start_of_gap(text, node), node.end)]
    if node.comma is not None:
        cuts.append((node.comma, node.comma + 1))
    elif len(siblings) > 1 and (comma := siblings[-2].comma) is not None:
        cuts.insert(0, (comma, comma + 1))
    for start, end in reversed(cuts):
        text = text[:start] + text[end:]
    return "" if re.fullmatch(r"\s*\{\s*\}\s*", text) else text


def _append(text: str, parent: _Node, key: str | int, value: Any, unit: str | None) -> str:
    label = f"{json.dumps(key)}: " if isinstance(key, str) else ""
    last = parent.children[-1] if parent.children else None
    after = parent.start + 1 if last is None else last.end if last.comma is None else last.comma + 1
    line_end = _REST_OF_LINE.match(text, after)
    outer = _indent_at(text, parent.start)
    if unit is None or (last and not line_end):
        added = (" " if last else "") + label + _render(value, None, "")
    else:
        on_its_own_line = last and "\n" in text[parent.start : last.key_start]
        indent = _indent_at(text, last.key_start) if last and on_its_own_line else outer + unit
        added = f"\n{indent}{label}{_render(value, unit, indent)}" + ("" if line_end else f"\n{outer}")
        after = line_end.end() if line_end else after
    if last is None:
        return text[:after] + added + text[after:]
    if last.comma is not None:
        return f"{text[:after]}{added},{text[after:]}"
    return f"{text[: last.end]},{text[last.end : after]}{added}{text[after:]}"


def _render(value: Any, unit: str | None, indent: str) -> str:
    return json.dumps(value, indent=unit).replace("\n", f"\n{indent}")


def _indent_unit(text: str, root: _Node) -> str | None:
    """None for a file that is written on one line."""
    if not root.children:
        return "  "
    return _indent_at(text, root.children[-1].key_start) if "\n" in text[root.start : root.end] else None


def _indent_at(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _start_of_gap(text: str, node: _Node) -> int:
    """Where the space before a member begins. Its line break stays if anything else is on its line."""
    start = len(text[: node.key_start].rstrip(" \t"))
    alone = re.compile(r"[ \t]*,?[ \t]*[\r\n]").match(text, node.end)
    return start - 1 if alone and text[start - 1] == "\n" else start


def _holds_only(text: str, parent: _Node, child: _Node) -> bool:
    around = text[parent.start + 1 : child.key_start] + text[child.end : parent.end - 1]
    return not around.strip(", \t\r\n")


def _follow(text: str, keys: Keys) -> list[_Node]:
    """The nodes from the root along the keys, as far as they exist. Of two equal keys, the last counts."""
    trail = [_parse(text)]
    for key in keys:
        if not isinstance(trail[-1].value, dict if isinstance(key, str) else list):
            expected = "an object" if isinstance(key, str) else "a list"
            raise _fault(text, trail[-1].start, f'"{trail[-1].key}" must be {expected}')
        if not (found := [child for child in trail[-1].children if child.key == key]):
            break
        trail.append(found[-1])
    return trail


def _parse(text: str) -> _Node:
    root = _value(text, _skip(text, 0), 0)
    if not isinstance(root.value, dict):
        raise _fault(text, root.start, "expected an object, in { }")
    if (rest := _skip(text, root.end)) < len(text):
        raise _fault(text, rest, "there is more text after the closing }")
    return root


def _value(text: str, start: int, depth: int) -> _Node:
    if depth > MAX_DEPTH:
        raise _fault(text, start, "it is nested too deeply")
    if not (closer := {"{": "}", "[": "]"}.get(text[start : start + 1])):
        return _scalar(text, start)
    node, position = _Node(start), _skip(text, start + 1)
    while not text.startswith(closer, position):
        if node.children and node.children[-1].comma is None:
            raise _fault(text, position, f"expected a comma or {closer}")
        key, value_start = _key(text, position) if closer == "}" else (len(node.children), position)
        child = _value(text, value_start, depth + 1)
        child.key, child.key_start = key, position
        position = _skip(text, child.end)
        if text.startswith(",", position):
            child.comma, position = position, _skip(text, position + 1)
        node.children.append(child)
    members = {child.key: child.value for child in node.children}
    node.end, node.value = position + 1, members if closer == "}" else list(members.values())
    return node


def _key(text: str, start: int) -> tuple[str, int]:
    if not text.startswith('"', start):
        raise _fault(text, start, "expected a key in double quotes")
    key = _scalar(text, start)
    if not text.startswith(":", colon := _skip(text, key.end)):
        raise _fault(text, colon, "expected a colon")
    return key.value, _skip(text, colon + 1)


def _scalar(text: str, start: int) -> _Node:
    try:
        value, end = _SCALARS.raw_decode(text, start)
    except ValueError as error:
        problem = "a string is not closed, or has a bad escape" if text.startswith('"', start) else ""
        raise _fault(text, start, problem or "expected a value") from error
    return _Node(start, end, value)


def _skip(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _fault(text: str, position: int, problem: str) -> InvalidInputError:
    line, column = text.count("\n", 0, position) + 1, position - text.rfind("\n", 0, position)
    if position >= len(text):
        problem += ", but the file ends"
    elif problem.startswith("expected"):
        problem += f", not {text[position]!r}"
    return InvalidInputError(f"line {line}, column {column}: {problem}")
