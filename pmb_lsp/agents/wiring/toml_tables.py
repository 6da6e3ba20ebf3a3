"""Adds and removes one table of a TOML file, with the same three functions as `jsonc`."""

import re
import tomllib
from typing import Any

import tomlkit

from pmb_lsp.domain.errors import InvalidInputError


def get(text: str, keys: tuple[str, ...]) -> Any:
    group, name = keys
    try:
        tables = tomllib.loads(text).get(group, {})
    except (ValueError, RecursionError) as error:
        hint = "; it has a no-break space, which TOML does not take for a space" if "\xa0" in text else ""
        raise InvalidInputError(f"{error}{hint}") from error
    if not isinstance(tables, dict):
        raise InvalidInputError(f"{group} must be a table")
    return tables.get(name)


def put(text: str, keys: tuple[str, ...], value: Any) -> str:
    group, name = keys
    if get(text, keys) is not None:
        text = remove(text, keys)
    gap = "" if not text else "\n" if text.endswith("\n") else "\n\n"
    expected = _with(text, keys, value)
    if _means(edited := text + gap + tomlkit.dumps({group: {name: value}}), expected):
        return edited
    document: Any = tomlkit.parse(text)  # the group is an inline table, which no header can extend
    document[group][name] = tomlkit.inline_table()
    document[group][name].update(value)
    return _checked(tomlkit.dumps(document), expected, keys)


def remove(text: str, keys: tuple[str, ...]) -> str:
    group, name = keys
    expected = _with(text, keys, None)
    # tomlkit would take along the comments that follow a table, and they are about the next one.
    header = rf"""^[ \t]*\[{group}\.["']?{name}["']?(?:\..*)?\].*\n?"""
    through_last_setting = r"(?:(?:[ \t]*(?:#.*|\r)?\n)*[ \t]*[^\s#\[].*\n?)*"
    if _means(edited := re.sub(rf"(?m)(?:^\n)?{header}{through_last_setting}", "", text), expected):
        return edited
    document: Any = tomlkit.parse(text)
    del document[group][name]
    return _checked(tomlkit.dumps(document), expected, keys)


def _with(text: str, keys: tuple[str, ...], value: Any) -> dict[str, Any]:
    group, name = keys
    settings = tomllib.loads(text)
    tables = settings.get(group, {}) | {name: value}
    return settings | {group: {key: each for key, each in tables.items() if each is not None}}


def _means(text: str, expected: dict[str, Any]) -> bool:
    try:
        return {key: {} for key in expected} | tomllib.loads(text) == expected
    except tomllib.TOMLDecodeError:
        return False


def _checked(text: str, expected: dict[str, Any], keys: tuple[str, ...]) -> str:
    if not _means(text, expected):
        raise InvalidInputError(f"{'.'.join(keys)} cannot be edited without changing other settings")
    return text
