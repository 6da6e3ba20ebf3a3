"""What a rules file's front matter says about when its rules apply."""

import re
from typing import NamedTuple

from pmb_lsp.exchange.texts import FRONT_MATTER

# Cursor's front matter is not YAML: its globs are unquoted, and start with a star.
_GLOBS = re.compile(r"^(?:globs|paths|applyTo|fileMatchPattern):(.*(?:\n[ \t]*- .*)*)", re.MULTILINE)
# As Cursor and Continue, Windsurf, Kiro and Copilot each say it.
_ALWAYS = re.compile(
    r"""^(?:alwaysApply:[ \t]*["']?(?i:true)|trigger:[ \t]*["']?always_on|inclusion:[ \t]*["']?always"""
    r"""|applyTo:[ \t]*["']?\*\*(?:/\*)?)["']?[ \t]*(?:#.*)?$""",
    re.MULTILINE,
)
_GLOB = re.compile(r"(?:\{[^{}]*\}|\[[^\[\]\"',/*]+\]|[^\s,\"'\[\]])+")


class Activation(NamedTuple):
    """When a file's rules apply. With nothing set, they hold wherever the file does."""

    globs: tuple[str, ...] = ()  # as written; one that starts with ! leaves files out
    always: bool = False
    on_request: bool = False  # only when a person or an agent asks for the file
    description: str = ""


def activation_of(path: str, text: str) -> Activation:
    """`path` tells which tool's file it is."""
    match = FRONT_MATTER.match(re.sub(r"\r\n?", "\n", text))
    front = match[1] if match else ""
    if _ALWAYS.search(front):
        return Activation(always=True)
    return Activation(tuple(glob for glob in _GLOB.findall(" ".join(_GLOBS.findall(front))) if glob != "-"))
