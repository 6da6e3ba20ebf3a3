"""Adds and removes one named item of a top-level YAML list, with the same three functions as `jsonc`.

PyYAML keeps no comments, so it only finds the place, and checks what the edited text means.
"""

import json
import re
from textwrap import indent
from typing import Any

import yaml

from pmb_lsp.domain.errors import InvalidInputError

_UNFOLDED = 1_000_000  # columns


def get(text: str, keys: tuple[str, ...]) -> Any:
    """The item, without its name."""
    group, name = keys
    item = next((each for each in _load(text, group)[group] if _is_named(each, name)), None)
    return item and {key: value for key, value in item.items() if key != "name"}


def put(text: str, keys: tuple[str, ...], value: Any) -> str:
    """The item comes first, where no comment can be taken to be about it."""
    group, name = keys
    text, item = remove(text, keys), {"name": name, **value}
    settings = _load(text, group)
    lines = yaml.safe_dump([item], sort_keys=False, allow_unicode=True, width=_UNFOLDED)
    key, items = _nodes(text, group)
    if isinstance(items, yaml.SequenceNode) and items.flow_style:
        at = items.start_mark.index + 1
        added = json.dumps(item, ensure_ascii=False) + (", " if items.value else "")
    elif key and items:
        at = _next_line(text, key.end_mark.index)
        added = indent(lines, " " * (_column_of_dashes(text, items) if items.value else 2))
    else:
        at, added = len(text), f"{group}:\n{indent(lines, '  ')}"
    gap = "\n" if added.endswith("\n") and text[at - 1 : at] not in ("", "\n") else ""
    edited = text[:at] + gap + added + text[at:]
    return _checked(edited, settings | {group: [item, *settings[group]]}, keys)


def remove(text: str, keys: tuple[str, ...]) -> str:
    group, name = keys
    settings = _load(text, group)
    index = next((index for index, each in enumerate(settings[group]) if _is_named(each, name)), None)
    if index is None:
        return text
    key, items = _nodes(text, group)
    if not (key and items):  # it comes through a merge key
        raise _too_tangled(keys)
    del settings[group][index]
    start, end = items.value[index].start_mark.index, _end_of(items.value[index])
    if isinstance(items, yaml.SequenceNode) and items.flow_style:
        return _checked(text[:start] + re.sub(r"\A\s*, ?", "", text[end:]), settings, keys)
    start = text.rfind("\n", 0, text.rfind("-", 0, start)) + 1
    if not settings[group] and text[key.end_mark.index : start].strip() == ":":
        start = key.start_mark.index
    return _checked(text[:start] + text[_next_line(text, end) :], settings, keys)


def _load(text: str, group: str) -> dict[str, Any]:
    """The settings, in which a missing group is an empty list."""
    try:
        settings = yaml.safe_load(text) or {}
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InvalidInputError(
            " ".join(str(error).replace('in "<unicode string>", ', "at ").split())
        ) from error
    if not (isinstance(settings, dict) and isinstance(items := settings.get(group) or [], list)):
        raise InvalidInputError(f"it must be a mapping, in which {group} is a list")
    return settings | {group: list(items)}


def _is_named(item: object, name: str) -> bool:
    return isinstance(item, dict) and item.get("name") == name


def _nodes(text: str, group: str) -> tuple[yaml.Node, yaml.Node] | tuple[None, None]:
    root = yaml.compose(text, yaml.SafeLoader)
    pairs = root.value if isinstance(root, yaml.MappingNode) else []
    return next(((key, items) for key, items in pairs if key.value == group), (None, None))


def _column_of_dashes(text: str, items: yaml.Node) -> int:
    dash = text.rfind("-", 0, items.value[0].start_mark.index)
    return dash - text.rfind("\n", 0, dash) - 1


def _end_of(node: yaml.Node) -> int:
    """A block's own end lies past the comments that follow it."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        last = node.value[-1]
        return _end_of(last[1] if isinstance(node, yaml.MappingNode) else last)
    return int(node.end_mark.index)


def _next_line(text: str, index: int) -> int:
    return text.find("\n", index - 1) + 1 or len(text)


def _checked(text: str, expected: dict[str, Any], keys: tuple[str, ...]) -> str:
    try:
        if _load(text, keys[0]) == expected:
            return text
    except InvalidInputError as error:
        raise _too_tangled(keys) from error
    raise _too_tangled(keys)


def _too_tangled(keys: tuple[str, ...]) -> InvalidInputError:
    return InvalidInputError(f"{'.'.join(keys)} cannot be edited without changing other settings")
