"""Removes credentials from text. The database and the log call this on all that they write."""

import os
import re
from collections.abc import Callable, Collection, Sequence
from functools import cache, lru_cache
from typing import Any

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.secrets import KINDS, SECRET_NAME
from pmb_lsp.domain.text import well_formed

LONGEST_SECRET = 5_000  # with the name before it

_MENTIONS_AWS = re.compile(r"(?<![a-z])aws(?![a-z])|(?:akia|asia)[a-z0-9]{16}", re.IGNORECASE)
_BARE_AWS_SECRET = re.compile(
    r"(?<![\w/+.-])(?=[\w/+]{0,39}[A-Z])(?=[\w/+]{0,39}[a-z])(?=[\w/+]{0,39}\d)"
    r"[A-Za-z0-9+][A-Za-z0-9/+]{39}(?![\w/+]|\.\w)"
)
_PLACEHOLDER = re.compile(r"(\[REDACTED:[a-z-]+\])")
# Ids and digests pass the same door as text, and a user's pattern must not mangle one by chance.
_OWN_ID = re.compile(r"[0-9A-HJKMNP-TV-Z]{26}|[0-9a-f]{32}")
_OWN_WORDS = (
    "live project person agent:codex lesson prompt hook pass 3f786850-e387-550f-dab8-36ed7e6dc881 a/b.py"
)


class _Own:
    """The user's patterns and exceptions, for this whole process."""

    patterns: Sequence[Any] = ()
    exceptions: Collection[str] = ()


def use_own_rules(patterns: Sequence[str], exceptions: Collection[str]) -> None:
    _Own.patterns, _Own.exceptions = [own_pattern(each) for each in patterns], exceptions


@cache
def own_pattern(written: str) -> Any:
    """RE2 matches in linear time, so no pattern can stall the engine."""
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        pattern = re2.compile(written, options)
    except re2.error as error:
        raise InvalidInputError(
            f"{written!r} is not a pattern in RE2's syntax: {os.fsdecode(error.args[0])}"
        ) from error
    if pattern.search(_OWN_WORDS):
        raise InvalidInputError(
            f"the pattern {written!r} matches ordinary words or ids; give it the secret's prefix"
        )
    return pattern


def redact(text: str, context: str = "") -> str:
    text = well_formed(text)
    lowered = text.lower()
    if _any_hint().search(lowered):
        for kind in KINDS:
            if any(hint in lowered for hint in kind.hints):
                text = _replace(_compiled(kind.pattern), kind.name, text, kind.is_secret)
    # An AWS secret has no prefix of its own, but usually travels beside its key id or the word AWS.
    if _MENTIONS_AWS.search(context) or (
        ("aws" in lowered or "ia" in lowered) and _MENTIONS_AWS.search(lowered)
    ):
        text = _replace(_BARE_AWS_SECRET, "aws-secret", text)
    for pattern in () if _OWN_ID.fullmatch(text) else _Own.patterns:
        parts = _PLACEHOLDER.split(text)
        parts[::2] = (_replace(pattern, "own", part) for part in parts[::2])
        text = "".join(parts)
    return text


def redact_together(texts: list[str]) -> list[str]:
    context = next((mention[0] for text in texts if (mention := _MENTIONS_AWS.search(text))), "")
    return [redact(text, context) for text in texts]


def redact_value(value: Any) -> Any:
    """Redact every string inside a JSON value, before quoting can hide it."""
    if isinstance(value, str):
        return redact(value)
    if isinstance(value, dict):
        return {redact(key): _redact_field(key, inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [redact_value(inner) for inner in value]
    return value


def redacted_start(text: str, length: int) -> str:
    """Half a secret is no longer recognised, so the text is redacted well past the cut."""
    return redact(text[: length + LONGEST_SECRET])[:length]


def _redact_field(name: str, value: Any) -> Any:
    """In `{"password": ...}` only the name tells."""
    if isinstance(value, str) and _names_a_secret(name) and redact(value) == value:
        assignment = f'{name}: "{value}"'
        return value if redact(assignment) == assignment else "[REDACTED:secret]"
    return redact_value(value)


@lru_cache(maxsize=1_024)
def _names_a_secret(name: str) -> bool:
    return bool(_compiled(rf"(?:{SECRET_NAME}|(?i:authorization))\Z").search(name))


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


@cache
def _any_hint() -> re.Pattern[str]:
    return re.compile("|".join(re.escape(hint) for kind in KINDS for hint in kind.hints))


def _replace(pattern: Any, name: str, text: str, is_secret: Callable[[re.Match[str]], bool] = bool) -> str:
    group = pattern.groupindex.get("secret", 0)

    def without_secret(match: Any) -> str:
        if not match[group] or match[group] in _Own.exceptions or not is_secret(match):
            return str(match[0])
        before, after = text[match.start() : match.start(group)], text[match.end(group) : match.end()]
        return f"{before}[REDACTED:{name}]{after}"

    return str(pattern.sub(without_secret, text))
