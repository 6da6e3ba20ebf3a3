"""A lesson's checkable rule, as it is kept in the lesson's details."""

from collections.abc import Mapping
from typing import TypedDict

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.text import require_text

_MAX_PATTERN_LENGTH = 1_000


class Rule(TypedDict):
    pattern: str
    language: str | None  # None for every language in which the pattern parses


def read_rule(written: object) -> Rule:
    """A pattern alone, or an object with `pattern` and `language`."""
    fields = written if isinstance(written, Mapping) else {"pattern": written}
    if unknown := fields.keys() - {"pattern", "language"}:
        raise InvalidInputError(f"a rule has only a pattern and a language, not {min(unknown)[:40]!r}")
    language = fields.get("language")
    return Rule(
        pattern=require_text(fields.get("pattern"), "the rule's pattern", _MAX_PATTERN_LENGTH),
        language=None if language is None else require_text(language, "the rule's language", 40).lower(),
    )
