"""How an agent's file says to run pmb-lsp, and how to know that command again."""

import os
import re
import shlex
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from pmb_lsp.workspace.home import child_environment, home_folder
from pmb_lsp.workspace.launcher import launcher_path
from pmb_lsp.workspace.processes import find_program

PROGRAM = "pmb-lsp"
# For each of our folders: our variable, the platform's, and where it is on Linux without either.
_FOLDERS = (
    ("PMB_LSP_HOME", "XDG_DATA_HOME", ".local/share/pmb-lsp"),
    ("PMB_LSP_CACHE", "XDG_CACHE_HOME", ".cache/pmb-lsp"),
)
FOLDER_VARIABLES = [variable for folder in _FOLDERS for variable in folder[:2]]

_OUR_PROGRAM = r"""(?:^|[/\\\s"'])pmb[-_]lsp(?:\.exe|\.cmd)?"""


@dataclass(frozen=True, slots=True)
class Invocation:
    program: str
    environment: dict[str, str] = field(default_factory=dict, hash=False)

    def shell_line(self, *arguments: str) -> str:
        if os.name == "nt":  # its shells share no way to set a variable, and the launcher knows its home
            program = Path(self.program).as_posix()
            return " ".join([f'"{program}"' if " " in program else program, *arguments])
        settings = [f"{name}={shlex.quote(value)}" for name, value in self.environment.items()]
        return " ".join([*settings, shlex.join([self.program, *arguments])])


SHARED = Invocation(PROGRAM)


def personal() -> Invocation:
    """For a file that only this user has. Some agents strip the environment, so moved folders are named."""
    folders = child_environment()
    moved = {
        ours: folders[ours]
        for ours, platforms, usual in _FOLDERS
        if (os.environ.get(ours) or os.environ.get(platforms))
        and not (sys.platform == "linux" and Path(folders[ours]) == Path.home() / usual)
    }
    return Invocation(str(launcher_path(home_folder())), moved)


def is_home_moved() -> bool:
    return "PMB_LSP_HOME" in personal().environment


def program_on_path() -> str | None:
    return find_program(PROGRAM)


def runs_our_server(words: Iterable[object]) -> bool:
    """Directly, or through uvx, `python -m` or the like. pmb-ai's command may name a folder like us."""
    program, *arguments = [*map(str, words)] or [""]
    if re.search(_OUR_PROGRAM + "$", program):
        return True
    is_peer = re.search(r"(?:^|[/\\])pmb(?:-mcp|-ai)?(?:\.exe)?$", program)
    return not is_peer and bool(re.search(_OUR_PROGRAM + r"\s+mcp\b", " ".join([program, *arguments])))


def runs_our_hook(line: object) -> bool:
    return bool(re.search(_OUR_PROGRAM + r"""["']?\s+hook\s""", str(line)))
