"""How much a value looks like a secret, whatever it is called."""

import re
from enum import IntEnum

from pmb_lsp.domain.secrets.randomness import randomness

JUDGED_LENGTH = 100  # the start of a value is enough to tell


class Look(IntEnum):
    """Each is more like a secret than the one before."""

    PLACEHOLDER = 0  # $TOKEN, <your key>, None, /run/secrets/db, form.password
    WORDS = 1  # swordfish, same-origin, SHA-256, 2024-05-01
    LABEL = 2  # blue-500, my_pass1, 123456
    MIXED = 3  # hunter2, P@ssword
    DIGEST = 4  # hexadecimal or a UUID, as many keys are, but commits and ids too
    RANDOM = 5


_STANDS_FOR_ANOTHER = re.compile(
    r"\$[{(]|\{[{%]|%[({]|\[REDACTED:|\w+://|(?:\.{1,2}|~)/|/[a-z]+/|[A-Z]:\\|\.\.\.|\*{3}|#[\da-fA-F]{3,8}\Z"
)
_PLACEHOLDER = re.compile(
    r"[$<{\[(=/]|%(?:\d*[sdrv]\b|[A-Z_]+%)|[*-]+[a-z_.-]*\d*\W*\Z|[A-Z]+(?:_[A-Z\d]+)+\Z|\W*\Z"
    r"|(?i:your|.*x{4}|(?:x+|true|false|null|none|nil|undefined|required|optional|string|redacted)\W*\Z)"
)
_EXPRESSION = re.compile(r"[&!*@]?[A-Za-z_]\w*(?:[(\[<]|(?:\.|::|->|\?\.)[A-Za-z_])")
# Names of standards and versions hold digits, and often follow the name of a secret.
_STANDARD = re.compile(
    r"(?<![a-z\d])(?:(?:sha|md|blake|base|b|utf|aes|rsa|ed|hs|rs|es|argon|pbkdf|oauth|tls|pkcs|iso|rfc|crc"
    r"|x|v|u?int|u|i|f|float|uuid|bytes)[-_]?\d+(?:[a-z]{1,2}\b)?|[a-z]\d\d?[a-z](?![a-z\d]))",
    re.IGNORECASE,
)
# As in AES-256-GCM.
_CIPHER = re.compile(rf"{_STANDARD.pattern}(?:[-_/][a-z]{{2,5}}\d{{0,3}}){{1,3}}", re.IGNORECASE)
_QUANTITY = re.compile(r"(?!\d{6,}\Z)\d[\d.:/+-]*[A-Za-z-]*")
_HEXADECIMAL = re.compile(r"[\da-fA-F-]+")
_SHORTEST_RANDOM = 10
_RARE_WORD_BITS = 10  # by its letters alone, a word such as `algorithms` is slightly more random than not


def look_of(value: str, *, quoted: bool = False) -> Look:
    value = value[:JUDGED_LENGTH]
    if len(value) < 4 or _STANDS_FOR_ANOTHER.match(value):
        return Look.PLACEHOLDER
    expression = None if quoted else _EXPRESSION.match(value)
    if _CIPHER.fullmatch(value):
        return Look.WORDS
    if is_random(value) and not (expression and _is_written(expression[0][:-1])):
        return Look.DIGEST if _HEXADECIMAL.fullmatch(value) else Look.RANDOM
    if expression or _PLACEHOLDER.match(value):
        return Look.PLACEHOLDER
    rest = _STANDARD.sub("", value)
    if _QUANTITY.fullmatch(value) or not re.search(r"[\d!@#$%^&*]", rest.rstrip("!")):
        return Look.WORDS
    is_mixed = re.search(r"[A-Za-z]{3}[\d!@#$%^&*]|[\d!@#$%^&*][A-Za-z]{3}|[A-Za-z]\d+[A-Za-z]", rest)
    return Look.MIXED if is_mixed and not re.match(r"[a-z]{2,}[-_][a-z]", rest) else Look.LABEL


def is_random(value: str) -> bool:
    value = value[:JUDGED_LENGTH]
    if len(value) < _SHORTEST_RANDOM or not value.isascii() or re.search(r"[\s\\]", value):
        return False
    if _HEXADECIMAL.fullmatch(value):
        return bool(re.search(r"\d[a-fA-F]|[a-fA-F]\d|\d{20}", value))
    margin = _RARE_WORD_BITS if re.fullmatch(r"[A-Z]?[a-z]+|[A-Z]+", value) else 0
    return randomness(_STANDARD.sub("a", value) if re.search(r"[-_./]", value) else value) > margin


def _is_written(name: str) -> bool:
    return len(name) >= 3 and randomness(name) < 3
