"""Keeps a memory's text as text: in a page, in its front matter, in a link and in a file's name."""

import hashlib
import json
import re
from unicodedata import category, normalize

from pmb_lsp.domain.text import headline, printable

_NAME_BYTES = 100
_LABEL_LENGTH = 100
# Code stays as it is, unless a plugin would run it or a search for links would find one in it.
_CODE = r"(?<!`)`(?![\s$=])(?:(?!\[\[|<%)[^`\\\n])+`(?!`)"
_ACTIVE = re.compile(
    rf"({_CODE})|[\\`\[<*$|^~]|&(?=#?\w+;)|#(?<!\w#)|_(?![^\W_])|_(?<![^\W_]_)|%(?=%)|=(?==)|:(?=:)(?<![\w.]:)"
    r"|(?<=\n)[>+=-]"
)
_NEEDS_NO_QUOTES = re.compile(
    r"(?!(?:true|false|null|yes|no|on|off)$)[a-z_]{2,}|[0-7][0-9A-Z]{25}(?<!\d{26})|[\d-]{10}T[\d:]{8}Z"
)
_NUMBERED = re.compile(r"^(\d+)([.)](?:\s|$))", re.MULTILINE)
_ESCAPED = re.compile(rf"({_CODE})|\\([!-/:-@\[-`{{-~])")
_NOT_IN_A_NAME = re.compile(r'[\\/:*?"<>|#^\[\]%$`]')
_WINDOWS_DEVICE = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)", re.IGNORECASE)


def escaped(text: str) -> str:
    inert = _ACTIVE.sub(lambda match: match[1] or f"\\{match[0]}", f"\n{printable(text).strip()}")
    return _NUMBERED.sub(r"\1\\\2", inert[1:])


def unescaped(body: str) -> str:
    return _ESCAPED.sub(lambda match: match[1] or match[2], body.strip())


def scalar(value: object) -> str:
    """JSON is YAML, once the characters that YAML forbids are escaped too."""
    if isinstance(value, str) and _NEEDS_NO_QUOTES.fullmatch(value):
        return value
    written = json.dumps(value, ensure_ascii=False)
    if written.isprintable():
        return written
    return "".join(each if each.isprintable() else f"\\U{ord(each):08x}" for each in written)


def link(path: str, label: str = "") -> str:
    shown = " ".join(re.sub(r"[\[\]|<>\\$]|%%", " ", headline(label, _LABEL_LENGTH).replace("`", "")).split())
    return f"[[{path.removesuffix('.md')}{shown and '|' + shown}]]"


def name_for(text: str, memory_id: str) -> str:
    """Its first words, which Obsidian shows as the title, and the end of its id."""
    start = normalize("NFC", text[: 2 * _NAME_BYTES])
    words = re.sub(r"[^\w -]", lambda sign: sign[0] if category(sign[0])[0] == "M" else " ", start)
    whole = " ".join(words.split())
    short = whole[:60].encode()[:_NAME_BYTES].decode(errors="ignore")
    if short != whole and " " in short:
        short = short.rpartition(" ")[0]
    return f"{short} ({memory_id[-8:].lower()})".lstrip(" -")


def safe_part(part: str) -> str:
    """A source file's or folder's name as every system and Obsidian take it."""
    safe = "".join(each if each.isprintable() else "_" for each in _NOT_IN_A_NAME.sub("_", part))
    safe = re.sub(r"^[. ]|[. ]$", "_", safe).encode()[: 2 * _NAME_BYTES].decode(errors="ignore")
    safe = f"_{safe}" if _WINDOWS_DEVICE.match(safe) else safe
    return safe if safe == part else f"{safe} ({digest(part)[:6]})"


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=6).hexdigest()
