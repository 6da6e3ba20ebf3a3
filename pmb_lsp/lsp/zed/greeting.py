"""Acts on the initialization option `zed`, which the extension sends."""

import asyncio
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from pmb_lsp import __version__
from pmb_lsp.agents.wiring.text_file import TextFile
from pmb_lsp.domain.errors import PmbError
from pmb_lsp.lsp.messages import ask, tell
from pmb_lsp.lsp.server import MemoryServer
from pmb_lsp.lsp.zed.tasks import add_tasks, has_tasks, tasks_file
from pmb_lsp.workspace.files import private_folder
from pmb_lsp.workspace.home import home_folder
from pmb_lsp.workspace.launcher import launcher_path, newest_install
from pmb_lsp.workspace.zed_windows import note_worktree

_ADD, _NEVER = "Add tasks", "Never ask again"
# Zed restarts a server once it has found a toolchain, and leaves the first one's question on the screen.
_SETTLING_SECONDS = 5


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
        server.tell_once(
            f"No tasks were added to {path}: {error}. Fix that, and restart the language server."
        )
