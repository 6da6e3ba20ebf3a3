"""Removes credentials from text. The database and the log call this on all that they write."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache, partial
from typing import Any, get_args

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.features import EXPRESSIONS
from pmb_lsp.domain.secrets.named import named_secrets
from pmb_lsp.domain.secrets.names import NOUN, Meaning, meaning_of
from pmb_lsp.domain.secrets.nearby import nearby_secrets
from pmb_lsp.domain.secrets.shapes import KINDS, UNLISTED_KEY
from pmb_lsp.domain.secrets.values import is_random
from pmb_lsp.domain.text import headline, well_formed

LONGEST_SECRET = 5_000  # with the name before it

_MENTIONS_AWS = re.compile(r"(?<![a-z])aws(?![a-z])|(?:akia|asia)[a-z0-9]{16}", re.IGNORECASE)
_BARE_AWS_SECRET = re.compile(
    r"(?<![\w/+.-])(?=[\w/+]{0,39}[A-Z])(?=[\w/+]{0,39}[a-z])(?=[\w/+]{0,39}\d)"
    r"[A-Za-z0-9+][A-Za-z0-9/+]{39}(?![\w/+]|\.\w)"
)
_PLACEHOLDER = re.compile(r"(\[REDACTED:[a-z-]+\])")
# Ids and digests pass the same door as text, and a user's pattern must not mangle one by chance.
_OWN_ID = re.compile(r"[0-9A-HJKMNP-TV-Z]{26}|[0-9a-f]{32}")
_FIELD_NAME = re.compile(r"[a-z_]{1,20}")
_LONG_RUN = re.compile(r"[A-Za-z0-9]{16}")
_ONE_TOKEN = re.compile(r"[\w:#/.@-]+")
_NOT_LITERAL = r"(\[(?:\\.|[^\]\\])+\]|\{\d+,?\d*\}|\\[A-Za-z]|\.[*+])"  # in a regular expression
_compiled = cache(lambda pattern: re.compile(pattern, re.ASCII))  # most patterns are never needed
_OWN_WORDS = (
    "live project person agent:codex lesson prompt hook pass 3f786850-e387-550f-dab8-36ed7e6dc881 a/b.py"
)
# A stranger's pattern must leave all of this alone.
_ORDINARY_TEXT = """\
Never use float for money. Don't round twice: the total (with VAT, 19%) is off by 1 cent!
Run `make test` before you push; if it fails, see https://example.com/docs?page=2 and ask why.

def quick_brown_fox(self, amountInCents: int = 42) -> list[str]:  # TODO: jumps over the lazy dog
\treturn [f"{x}" for x in self.items if x['size'] < 100 * 3 + 5 | ~mask & $HOME @ 2024-01-31]
FAILED tests/test_prices.py::test_total - AssertionError: internationalization
Größe, déjà vu, размер, 大小
"""
_MAX_SHARED_PATTERN_SIZE = 1_500  # RE2's instructions; at worst, each runs for every byte of a text
_MAX_SHARED_PATTERN_MEMORY = 256 * 1024  # so that a huge one is not even compiled


class _Own:
    """The user's patterns and exceptions, for this whole process."""

    patterns: Sequence[Any] = ()
    exceptions: Collection[str] = ()


def use_own_rules(patterns: Sequence[str], exceptions: Collection[str]) -> None:
    _Own.patterns, _Own.exceptions = [own_pattern(each) for each in patterns], exceptions


@cache
def own_pattern(written: str) -> Any:
    """RE2 matches in linear time, so no pattern can stall the engine."""
    pattern = _backtracking_pattern(written) if EXPRESSIONS.absence else _re2_pattern(written)
    _require_no_match(pattern, [_OWN_WORDS])
    return pattern


def shared_pattern_size(written: str) -> int:
    """Refuses a stranger's pattern if it could be slow, or would redact what is no secret."""
    pattern = _re2_pattern(written, _MAX_SHARED_PATTERN_MEMORY)
    if pattern.programsize > _MAX_SHARED_PATTERN_SIZE:
        raise _too_large(written)
    _require_no_match(pattern, [_OWN_WORDS, _ORDINARY_TEXT, *_ORDINARY_TEXT.splitlines()])
    return int(pattern.programsize)


def _re2_pattern(written: str, max_memory: int | None = None) -> Any:
    EXPRESSIONS.require()
    import re2

    options = re2.Options()
    options.log_errors, options.max_mem = False, max_memory or options.max_mem
    try:
        return re2.compile(written, options)
    except re2.error as error:
        cause = os.fsdecode(error.args[0])
        if "too large" in cause:
            raise _too_large(written) from error
        raise InvalidInputError(f"{written!r} is not a pattern in RE2's syntax: {cause}") from error


def _backtracking_pattern(written: str) -> re.Pattern[str]:
    """Without RE2, a pattern that the person chose may be slow, which is better than a leak."""
    if "[:" in written:  # Python would read it, as other letters
        raise InvalidInputError(f"{written!r} has a class such as [:alpha:], which needs google-re2")
    try:
        return re.compile(written, re.ASCII)
    except (re.error, OverflowError) as error:
        raise InvalidInputError(
            f"{written!r} is no pattern that works without google-re2: {error}"
        ) from error


def _too_large(written: str) -> InvalidInputError:
    return InvalidInputError(
        f"the pattern {written!r} is so large that it could stall; write + for a long repeat"
    )


def _require_no_match(pattern: Any, texts: Iterable[str]) -> None:
    if any(map(pattern.search, texts)):
        raise InvalidInputError(
            f"the pattern {pattern.pattern!r} matches ordinary words or ids; give it the secret's prefix"
        )


def redact(text: str, context: str = "", *, may_be_an_id: bool = False, line_mark: str = "") -> str:
    """`line_mark` is left for each line break inside a secret, so that lines can still be numbered."""
    replace, without = partial(_replace, line_mark), partial(_without, line_mark)
    text = well_formed(text)
    lowered = text.lower()
    if _any_hint().search(lowered):
        for kind in KINDS:
            if any(hint in lowered for hint in kind.hints):
                text = replace(_compiled(kind.pattern), kind.name, text, kind.is_secret)
    if _compiled(NOUN).search(lowered):
        text = without(named_secrets(text), text)
    if _LONG_RUN.search(text) and not (may_be_an_id and _ONE_TOKEN.fullmatch(text)):
        text = replace(_compiled(UNLISTED_KEY.pattern), UNLISTED_KEY.name, text, UNLISTED_KEY.is_secret)
        text = without(nearby_secrets(text), text)
    # An AWS secret has no prefix of its own, but usually travels beside its key id or the word AWS.
    may_mention_aws = "aws" in lowered or "ia" in lowered
    if _MENTIONS_AWS.search(context) or (may_mention_aws and _MENTIONS_AWS.search(lowered)):
        text = replace(_BARE_AWS_SECRET, "aws-secret", text, lambda match: is_random(match[0]))
    is_ours = _Own.patterns and (_OWN_ID.fullmatch(text) or (may_be_an_id and text in _stored_words()))
    for pattern in () if is_ours else _Own.patterns:
        parts = _PLACEHOLDER.split(text)
        parts[::2] = (replace(pattern, "own", part) for part in parts[::2])
        text = "".join(parts)
    return text


def redact_together(texts: list[str]) -> list[str]:
    context = next((mention[0] for text in texts if (mention := _MENTIONS_AWS.search(text))), "")
    return [redact(text, context) for text in texts]


def redact_value(value: Any) -> Any:
    """Redact every string inside a JSON value, before quoting can hide it."""
    if isinstance(value, str):
        return redact(value, may_be_an_id=True)
    if isinstance(value, dict):
        return {_redact_name(key): _redact_field(key, inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [redact_value(inner) for inner in value]
    return value


def redacted_start(text: str, length: int) -> str:
    """Half a secret is no longer recognised, so the text is redacted well past the cut."""
    return redact(text[: length + LONGEST_SECRET])[:length]


def redacted_headline(text: str, length: int) -> str:
    return headline(redacted_start(text, 10 * length), length)


def _redact_name(name: Any) -> Any:
    """A record whose field has lost its name cannot be read again."""
    return name if isinstance(name, str) and _FIELD_NAME.fullmatch(name) else redact_value(name)


@cache
def _stored_words() -> frozenset[str]:
    """Kinds, states and the like pass the same door as text, and the store is unreadable without them."""
    from pmb_lsp.domain import anchor, evidence, memory  # which import this module

    of_memories = (memory.Kind, memory.Scope, memory.State, anchor.AnchorKind)
    of_evidence = (evidence.CheckKind, evidence.Result, evidence.Follow, evidence.MarkSource)
    return frozenset(memory.GOAL_STATUSES).union(*map(get_args, (*of_memories, *of_evidence)))


def _redact_field(name: str, value: Any) -> Any:
    """In `{"password": ...}` only the name tells."""
    if name == "never_write" and isinstance(value, str):
        return _redact_expression(value)
    if isinstance(value, str) and meaning_of(name) is not Meaning.HARMLESS and redact(value) == value:
        assignment = f'{name}: "{value}"'
        return value if redact(assignment) == assignment else "[REDACTED:secret]"
    return redact_value(value)


def _redact_expression(written: str) -> str:
    """`password=[A-Za-z0-9]{8,}` describes a secret. Only the literal text between such parts can be one."""
    parts = _compiled(_NOT_LITERAL).split(written)
    parts[::2] = map(redact, parts[::2])
    return "".join(parts)


def _without(line_mark: str, secrets: Iterable[tuple[int, int]], text: str) -> str:
    kept, position = [], 0
    for start, end in secrets:
        if text[start:end] not in _Own.exceptions:
            kept += [text[position:start], "[REDACTED:secret]", line_mark * text.count("\n", start, end)]
            position = end
    return "".join([*kept, text[position:]])


@cache
def _any_hint() -> re.Pattern[str]:
    return re.compile("|".join(re.escape(hint) for kind in KINDS for hint in kind.hints))


def _replace(
    line_mark: str, pattern: Any, name: str, text: str, is_secret: Callable[[re.Match[str]], bool] = bool
) -> str:
    group = pattern.groupindex.get("secret", 0)

    def without_secret(match: Any) -> str:
        if not match[group] or match[group] in _Own.exceptions or not is_secret(match):
            return str(match[0])
        before, after = text[match.start() : match.start(group)], text[match.end(group) : match.end()]
        marks = line_mark * match[group].count("\n")
        return f"{before}[REDACTED:{name}]{marks}{after}"

    return str(pattern.sub(without_secret, text))
