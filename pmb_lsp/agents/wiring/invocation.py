"""How an agent's file says to run pmb-lsp, and how to know that command again."""

import os
import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from pmb_lsp.rpc.launcher import launcher_path
from pmb_lsp.workspace.home import child_environment, home_folder

PROGRAM = "pmb-lsp"
# Each of our folders, and the platform's variable that moves it too.
FOLDER_VARIABLES = {"PMB_LSP_HOME": "XDG_DATA_HOME", "PMB_LSP_CACHE": "XDG_CACHE_HOME"}

_OUR_PROGRAM = r"""(?:^|[/\\\s"'])pmb[-_]lsp(?:\.exe|\.cmd)?"""


@dataclass(frozen=True, slots=True)
class Invocation:
    program: str
    environment: dict[str, str] = field(default_factory=dict)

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
    moved = [
        ours for ours, other in FOLDER_VARIABLES.items() if os.environ.get(ours) or os.environ.get(other)
    ]
    return Invocation(str(launcher_path(home_folder())), {name: folders[name] for name in moved})


def names_our_program(words: Iterable[object]) -> bool:
    return any(re.search(_OUR_PROGRAM + r"(?:$|\s+mcp\b)", str(word)) for word in words)


def runs_our_hook(line: object) -> bool:
    return bool(re.search(_OUR_PROGRAM + r"""["']?\s+hook\s""", str(line)))
