"""What a rules file's front matter says about when its rules apply, in each tool's own terms."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from pmb_lsp.exchange.texts import FRONT_MATTER, FrontMatterError, load_front_matter

EVERY_FILE = ("*", "**", "**/*")

# As Cursor, Windsurf and Continue, then Claude Code and Cline, Copilot, and Kiro name them.
_GLOB_KEYS = ("globs", "paths", "applyto", "filematchpattern")
_FIELD = re.compile(r"^[\"']?(\w[\w-]*)[\"']?[ \t]*:(?!//)", re.MULTILINE)
_COMMENT = re.compile(r"(?<!\S)#.*")
_TAG = re.compile(r"(?:^|- |[\[,])\s*!", re.MULTILINE)  # to YAML; here it is a negated glob without quotes
_BETWEEN_COMMAS = re.compile(r"(?:\{(?:[^{}]|\{[^{}]*\})*\}|[^,\n])+")
_NOTHING = ("", "null", "~", "none", "undefined")


class Activation(NamedTuple):
    """When a file's rules apply. With nothing set, they hold wherever the file does."""

    globs: tuple[str, ...] = ()  # as written; one that starts with ! leaves files out
    always: bool = False
    on_request: bool = False  # only when a person or an agent asks for the file
    description: str = ""


def activation_of(path: str, text: str) -> Activation:
    """`path` tells which tool's file it is."""
    fields = fields_in(text)
    description = " ".join(text_of(fields, "description").split())
    # Windsurf and Kiro name the mode, and then ignore the fields of the other modes.
    mode = (text_of(fields, "trigger") or text_of(fields, "inclusion")).lower()
    if mode in ("manual", "model_decision", "auto"):
        return Activation(on_request=True, description=description)
    globs = tuple(glob for key in _GLOB_KEYS for glob in globs_in(fields.get(key, "")))
    is_for_every_file = "applyto" in fields and globs and all(each in EVERY_FILE for each in globs)
    if (
        mode in ("always", "always_on")
        or text_of(fields, "alwaysapply").lower() == "true"
        or is_for_every_file
    ):
        return Activation(always=True, description=description)
    on_request = not globs and (mode in ("glob", "filematch") or _waits_without_globs(f"/{path}", fields))
    return Activation(globs, on_request=on_request, description=description)


def fields_in(text: str) -> dict[str, Any]:
    """By their names in lower case. Each is read alone, since Cursor writes some that are not YAML."""
    match = FRONT_MATTER.match(re.sub(r"\r\n?", "\n", text.lstrip("\ufeff")))
    _, *parts = _FIELD.split(match[1] if match else "")
    return {name.lower(): _value(written) for name, written in zip(parts[::2], parts[1::2], strict=True)}


def text_of(fields: dict[str, Any], key: str) -> str:
    value = fields.get(key)
    return value.strip() if isinstance(value, str) and value.strip().lower() not in _NOTHING else ""


def _waits_without_globs(path: str, fields: dict[str, Any]) -> bool:
    if "/.claude/" in path:  # Claude Code loads every rule that has no paths
        return False
    if "/.clinerules/" in path or "/.cline/" in path:
        return fields.get("paths") == []
    if "/.cursor/rules/" in path or "/.github/instructions/" in path:
        return bool(fields)
    # Continue's `regex` looks into files, which an anchor cannot.
    return text_of(fields, "alwaysapply").lower() == "false" or bool(fields.get("regex"))


@lru_cache(maxsize=1_024)
def _value(written: str) -> Any:
    bare = _COMMENT.sub("", written).strip()
    if _TAG.search(bare) or bare.startswith("{"):
        return bare
    try:
        return load_front_matter(f"value: {written}")["value"]
    except FrontMatterError:
        return bare  # such as `*.go`, or a description with a colon


def globs_in(value: Any) -> list[str]:
    if isinstance(value, list):
        return [glob for each in value for glob in globs_in(each)]
    written = value.strip() if isinstance(value, str) else ""
    if written.startswith("[") and written.endswith("]"):
        written = written[1:-1]
    entries = (each.strip().removeprefix("- ").strip(" \t\"'") for each in _BETWEEN_COMMAS.findall(written))
    return [glob for each in entries for glob in _split_at_spaces(each) if glob.lower() not in _NOTHING]


def _split_at_spaces(entry: str) -> list[str]:
    """`*.ts *.tsx` is two globs, and `Order Service/**` is one."""
    entry = re.sub(r",\s+", ",", entry)
    return entry.split() if all("*" in word for word in entry.split()) else [entry]
