"""Zed's tasks, which stand in for palette commands."""

import os
import re
import shlex
import sys
from pathlib import Path
from typing import Any

from pmb_lsp.agents.wiring import jsonc
from pmb_lsp.agents.wiring.text_file import TextFile
from pmb_lsp.domain.errors import InvalidInputError

_PREFIX = "pmb: "
# No file name or selection is on a command line: `pick` reads Zed's variables from its environment.
# Zed lists a task that has run before with its old cursor, so the one that depends on it names it.
_CLOSING = {
    "add a lesson at $ZED_FILENAME:$ZED_ROW": "pick add",
    "edit a lesson": "pick edit",
    "forget a lesson": "pick forget",
    "restore a forgotten lesson": "pick restore",
    "pin or unpin a lesson": "pick pin",
    "mark a lesson followed or ignored": "pick mark",
}
_STAYING = {
    "search memory": "pick search",
    "review lessons": "pick review",
    "go to a lesson's code": "pick jump",
    "what the agent was told": "pick told",
    "impact report": "impact",
    "run tests": "pick test",
}
# jsonc edits only an object, and indents like its last key.
_OPENING, _ENDING = '{"tasks": ', '\n  ,"last": 0}'


def tasks_file() -> Path:
    if sys.platform == "win32":
        return Path(os.environ["APPDATA"], "Zed", "tasks.json")
    moved = None if sys.platform == "darwin" else os.environ.get("XDG_CONFIG_HOME")
    return Path(moved or Path.home() / ".config", "zed", "tasks.json")


def has_tasks(file: TextFile) -> bool:
    return f'"{_PREFIX}' in (file.text or "")


def add_tasks(file: TextFile, launcher: Path) -> None:
    """Appends to the user's own tasks, and keeps every character of those."""
    text = file.text or ""
    if _holds_nothing(text):
        text += "[]\n" if text.endswith("\n") or not text else "\n[]\n"
    wrapped = _OPENING + text + _ENDING
    if not isinstance(theirs := jsonc.get(wrapped, ["tasks"]), list):
        raise InvalidInputError("expected a list of tasks, in [ ]")
    for index, task in enumerate(_tasks(launcher), start=len(theirs)):
        wrapped = jsonc.put(wrapped, ["tasks", index], task)
    file.replace_with(file.encode(wrapped.removeprefix(_OPENING).removesuffix(_ENDING)))


def _holds_nothing(text: str) -> bool:
    return not re.sub(r"//.*|/\*[\s\S]*?\*/", "", text).strip()


def _tasks(launcher: Path) -> list[dict[str, Any]]:
    # Zed hands the command to the user's shell, which on Windows is PowerShell.
    program = f'& "{launcher}"' if os.name == "nt" else shlex.quote(str(launcher))
    return [
        {
            "label": _PREFIX + label,
            "command": f"{program} {arguments}",
            "hide": "on_success" if label in _CLOSING else "never",
            "show_command": False,
        }
        for label, arguments in (_CLOSING | _STAYING).items()
    ]
