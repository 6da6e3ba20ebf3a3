"""A shared lesson's file. Whoever can commit can write one, so it is bounded data that can set nothing."""

import hashlib
import os
import re
from pathlib import Path
from typing import NamedTuple

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.redaction import redact
from pmb_lsp.domain.text import require_text
from pmb_lsp.exchange.texts import FRONT_MATTER, read_intact

FOLDER = ".pmb-lsp/lessons"
MAX_FILES = 1_000
MAX_TEXT = 4_000
_MAX_BYTES = 32_000
_FIELDS = ("author", "anchor", "rule", "language")


class SharedLesson(NamedTuple):
    text: str
    author: str = ""
    anchor: str = ""
    rule: str = ""
    language: str = ""

    @property
    def digest(self) -> str:
        return hashlib.blake2b(ascii(self).encode(), digest_size=8).hexdigest()


def files_in(root: Path) -> list[Path]:
    """Links are not followed: one could lead to any file of this machine."""
    folder = root / FOLDER
    if not folder.is_dir() or os.path.realpath(folder) != str(folder):
        return []
    with os.scandir(folder) as entries:
        return sorted(
            Path(e.path) for e in entries if e.name.endswith(".md") and e.is_file(follow_symlinks=False)
        )


def read(file: Path) -> SharedLesson:
    from pmb_lsp.exchange.front_matter import FrontMatterError, load_front_matter

    text = read_intact(file, _MAX_BYTES)
    front, body = (found[1], text[found.end() :]) if (found := FRONT_MATTER.match(text)) else ("", text)
    try:
        fields = load_front_matter(front.replace("\xa0", " "))
    except FrontMatterError as error:
        raise InvalidInputError(f"its front matter is not YAML at line {error.line + 2}: {error}") from error
    if not isinstance(fields, dict) or not all(isinstance(fields.get(name, ""), str) for name in _FIELDS):
        raise InvalidInputError(f"its front matter must be lines of `name: text`, for {', '.join(_FIELDS)}")
    known = (redact(fields.get(name, "").strip())[:1_000] for name in _FIELDS)
    return SharedLesson(redact(require_text(body, "its text", MAX_TEXT)), *known)


def rendered(lesson: SharedLesson) -> str:
    import yaml

    fields = {name: getattr(lesson, name) for name in _FIELDS if getattr(lesson, name)}
    front = yaml.safe_dump(fields, allow_unicode=True, sort_keys=False, width=1_000)
    return f"---\n{front}---\n\n{lesson.text}\n"


def name_for(text: str, memory_id: str) -> str:
    """Readable, and never the same for two people's lessons."""
    words = "-".join(re.findall(r"[a-z0-9]+", text.lower())[:6])[:48]
    return f"{words or 'lesson'}-{memory_id[-6:].lower()}.md"
