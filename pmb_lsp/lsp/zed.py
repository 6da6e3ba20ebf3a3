"""Greets Zed and offers it tasks in place of palette commands, since its extension can do neither."""

import asyncio
import os
import re
import shlex
import sys
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from pmb_lsp import __version__
from pmb_lsp.agents.wiring import jsonc
from pmb_lsp.agents.wiring.text_file import TextFile
from pmb_lsp.domain.errors import InvalidInputError, PmbError
from pmb_lsp.lsp.messages import ask, tell
from pmb_lsp.lsp.server import MemoryServer
from pmb_lsp.workspace.files import private_folder
from pmb_lsp.workspace.home import home_folder
from pmb_lsp.workspace.launcher import launcher_path, newest_install
from pmb_lsp.workspace.zed_windows import note_worktree

_ADD, _NEVER = "Add tasks", "Never ask again"
# Zed restarts a server once it has found a toolchain, and leaves the first one's question on the screen.
_SETTLING_SECONDS = 5

_PREFIX = "pmb: "
# No file name or selection is on a command line: `pick` reads Zed's variables from its environment.
# Zed lists a task that has run before with its old cursor, so the one that depends on it names it.
_CLOSING = {
    "add a lesson at $ZED_FILENAME:$ZED_ROW": "pick add",
    "edit a lesson": "pick edit",
    "choose when a lesson is given": "pick triggers",
    "give a lesson a rule, or enforce it": "pick rule",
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
    "why a lesson was told, or not": "pick why",
    "impact report": "impact",
    "run tests": "pick test",
}
# jsonc edits only an object, and indents like its last key.
_OPENING, _ENDING = '{"tasks": ', '\n  ,"last": 0}'


async def greet_zed(server: MemoryServer, extension: dict[str, Any], root: Path | None) -> None:
    if (version := extension.get("version")) != __version__:
        server.tell_once(
            f"This server is version {__version__} and Zed's extension is {version}. "
            "Install both from one clone, then run `editor: restart language server`."
        )
    try:
        if root and isinstance(worktree := extension.get("worktree"), int):
            await asyncio.to_thread(note_worktree, worktree, root)
        await asyncio.sleep(_SETTLING_SECONDS)
        folder = private_folder(home_folder() / "zed")
        # Each open folder has a server, and only one of them should ask.
        with FileLock(folder / "asking.lock", blocking=False):
            await _offer_tasks(server, declined=folder / "no-tasks")
    except Timeout:
        return
    except OSError as error:
        server.tell_once(f"cannot use the memory in {home_folder()}: {error}")


async def _offer_tasks(server: MemoryServer, declined: Path) -> None:
    path = tasks_file()
    try:
        if declined.exists() or has_tasks(TextFile.read(path)):
            return
        question = "Add tasks for adding, editing and searching lessons to your tasks.json?"
        if (answer := await ask(server, question, [_ADD, _NEVER])) == _NEVER:
            declined.touch()
        elif answer:
            newest_install(home_folder())  # writes the launcher, if no engine has yet
            add_tasks(TextFile.read(path), launcher_path(home_folder()))
            tell(server, 'Added. Run "task: spawn" and type "pmb".')
    except (PmbError, OSError) as error:
        advice = "Fix that, and restart the language server."
        server.tell_once(f"No tasks were added to {path}: {error}. {advice}")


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
    if not re.sub(r"//.*|/\*[\s\S]*?\*/", "", text).strip():  # at most comments
        text += "[]\n" if text.endswith("\n") or not text else "\n[]\n"
    wrapped = _OPENING + text + _ENDING
    if not isinstance(theirs := jsonc.get(wrapped, ["tasks"]), list):
        raise InvalidInputError("expected a list of tasks, in [ ]")
    for index, task in enumerate(_tasks(launcher), start=len(theirs)):
        wrapped = jsonc.put(wrapped, ["tasks", index], task)
    file.replace_with(file.encode(wrapped.removeprefix(_OPENING).removesuffix(_ENDING)))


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
