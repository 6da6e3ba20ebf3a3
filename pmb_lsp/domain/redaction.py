"""Removes credentials from text. The database and the log call this on all that they write."""

import re
from typing import Any

from pmb_lsp.domain.text import well_formed

# A key starts a word, or follows an escape: \n in JSON, %20 in a URL, a colour code in a terminal.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-Fa-f]{2})|(?<=[\d\[]m))"
# pytest and others shorten a long value to its start and its end.
_CUT = r"(?:\.\.\.[\w+/=-]+)?"
_MENTIONS_AWS = re.compile(r"(?<![a-z])aws(?![a-z])|(?:akia|asia)[a-z0-9]{16}", re.IGNORECASE)
_BARE_AWS_SECRET = re.compile(
    r"(?<![\w/+.-])(?=[\w/+]{0,39}[A-Z])(?=[\w/+]{0,39}[a-z])(?=[\w/+]{0,39}\d)"
    r"[A-Za-z0-9+][A-Za-z0-9/+]{39}(?![\w/+]|\.\w)"
)

# Name, hints, pattern. A pattern runs only on text that holds one of its hints, in any case.
# What comes before a group named `secret` is context, and is kept.
_SECRETS = (
    ("anthropic-key", ("sk-ant-",), rf"{_START}sk-ant-[\w-]{{4,}}{_CUT}"),
    (
        "openai-key",
        ("sk-",),
        # Capitals or a long unbroken run tell a key from a name such as sk-learn-preprocessing-v2.
        rf"{_START}sk-(?:(?:proj|svcacct|admin)-[\w-]{{4,}}"
        rf"|(?=[\w-]{{0,40}}?(?:[A-Z]|[a-z0-9]{{16}}))[\w-]{{20,}}){_CUT}",
    ),
    (
        "stripe-key",
        ("k_live_", "k_test_", "whsec_"),
        rf"{_START}(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{{8,}}[\w+/=]*{_CUT}",
    ),
    (
        "github-token",
        ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"),
        rf"{_START}(?:gh[pousr]_[A-Za-z0-9]{{8,}}\w*|github_pat_\w{{16,}}){_CUT}",
    ),
    ("aws-key-id", ("akia", "asia"), rf"{_START}(?:AKIA|ASIA)[A-Z0-9]{{16,}}"),
    (
        "aws-secret",
        ("secret", "token"),
        r"(?i:secret[_ -]?(?:access[_ -]?)?key|aws[_ -]?secret|session[_ -]?token)"
        r"(?:[\s\\\"'`:=>]|is\b){1,64}(?P<secret>[A-Za-z0-9/+]{40,}=*)",
    ),
    (
        "private-key",
        ("private key-----",),
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?=[\s\S]{0,200}?[A-Za-z0-9+/]{32})"
        r"[\s\S]*?(?:-----END [A-Z ]{0,20}KEY-----|\Z)",
    ),
    # A port and a path are no password, though an @ may follow them.
    ("password", ("://",), r"://[^\s/:@]{0,128}:(?!\d+/)(?P<secret>[^\s\[$<{][^\s\"']{0,255})(?=@[\w\[])"),
)
_RULES = [
    (hint, re.compile(pattern, re.ASCII), f"[REDACTED:{name}]")
    for name, hints, pattern in _SECRETS
    for hint in hints
]


def redact(text: str, context: str = "") -> str:
    text = well_formed(text)
    lowered = text.lower()
    for hint, pattern, placeholder in _RULES:
        if hint in lowered:
            text = _replace(pattern, placeholder, text)
            lowered = text.lower()
    # An AWS secret has no prefix of its own, but usually travels beside its key id or the word AWS.
    if ("aws" in lowered and _MENTIONS_AWS.search(lowered)) or (context and _MENTIONS_AWS.search(context)):
        text = _replace(_BARE_AWS_SECRET, "[REDACTED:aws-secret]", text)
    return text


def redact_together(texts: list[str]) -> list[str]:
    context = next((mention[0] for text in texts if (mention := _MENTIONS_AWS.search(text))), "")
    return [redact(text, context) for text in texts]


def redact_value(value: Any) -> Any:
    """Redact every string inside a JSON value, before quoting can hide it."""
    if isinstance(value, str):
        return redact(value)
    if isinstance(value, dict):
        return {redact(key): redact_value(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [redact_value(inner) for inner in value]
    return value


def _replace(pattern: re.Pattern[str], placeholder: str, text: str) -> str:
    group = pattern.groupindex.get("secret", 0)
    return pattern.sub(lambda match: text[match.start() : match.start(group)] + placeholder, text)
