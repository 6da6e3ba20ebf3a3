"""How a hook's command line is spelled, and which shells run it.

One line serves every shell, rather than one for each under an agent's per-system keys. Most agents have no
such keys, and on Windows one file may be run by Git Bash, by PowerShell and by cmd.
"""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pmb_lsp.agents.agent import Agent
from pmb_lsp.workspace.processes import find_program

# Follows a hook's command where a failure would refuse the call. It means the same to sh and to PowerShell.
GUARD = "; exit 0"
# Exits with 2, a refusal, if the hook did, and else with 0. Left alone, PowerShell would turn a 2 into 1.
# The sum's first term is PowerShell's test, which sh reads as 4. The second is sh's, which PowerShell reads
# as an empty variable. Only cmd reads past the `#`.
REFUSAL_GUARD = (
    "; exit $((2 * ($LASTEXITCODE -eq +2) + ${unset-2 * ($? == 2) - 4}))"
    " # & (if errorlevel 2 if not errorlevel 3 exit 2) & exit 0"
)

_POWERSHELL_OPTIONS = ("-NoProfile", "-NonInteractive", "-Command")
# PowerShell also takes typographic quotes for quotes.
_SPECIAL_IN_DOUBLE_QUOTES = re.compile(r"""["`\u201c-\u201e]|\$[^\w ']""")
_SINGLE_QUOTES = re.compile(r"['\u2018-\u201b]+")


def is_windows() -> bool:
    return os.name == "nt"


def spelled(program: str, environment: dict[str, str]) -> str:
    """The start of a line that runs the program."""
    if is_windows():  # its shells share no way to set a variable, and the launcher knows its home
        # PowerShell takes a line that begins with a quote for a string, so only the folders are quoted.
        return "/".join(map(_quoted, Path(program).as_posix().split("/")))
    settings = [f"{name}={shlex.quote(value)}" for name, value in environment.items()]
    return " ".join([*settings, shlex.quote(program)])


def misspelled(program: str) -> str | None:
    """As the first release wrote it on Windows, if that is not how it is written now."""
    path = Path(program).as_posix()
    released = f'"{path}"' if " " in path else path
    return released if is_windows() and released != spelled(program, {}) else None


def _quoted(name: str) -> str:
    if re.fullmatch(r"[\w.:~-]*", name):
        return name
    if _SPECIAL_IN_DOUBLE_QUOTES.search(name):  # cmd has no single quotes, so these are the last resort
        return "'" + _SINGLE_QUOTES.sub(r"""'"\g<0>"'""", name) + "'"
    # A `$` that ends a quoted stretch begins no variable.
    return '"' + re.sub(r"\$(\w)", r'$"\1"', name) + '"'


class HookShell(NamedTuple):
    name: str
    program: str | None  # None if it is not installed

    def command(self, line: str) -> Sequence[str] | str:
        assert self.program
        if self.name == "cmd":  # it does not read its arguments as other programs do
            return f'"{self.program}" /d /s /c "{line}"'
        return [self.program, *(_POWERSHELL_OPTIONS if self.name in ("pwsh", "powershell") else ["-c"]), line]


def hook_shells(agent: Agent) -> Iterator[HookShell]:
    """Those that run the agent's hooks on this machine."""
    if not is_windows():
        yield HookShell(agent.unix_shell, find_program(agent.unix_shell) or f"/bin/{agent.unix_shell}")
        return
    for names in agent.windows_shells:
        shells = [HookShell(name, _git_bash() if name == "bash" else find_program(name)) for name in names]
        yield next((shell for shell in shells if shell.program), shells[-1])


def _git_bash() -> str | None:
    """Where Claude Code looks for it. A `bash` on the PATH is usually WSL's."""
    git = find_program("git")
    beside_git = [folder / "bin" / "bash.exe" for folder in Path(git).parents[1:3]] if git else []
    files = [Path(os.environ.get("CLAUDE_CODE_GIT_BASH_PATH", "")), *beside_git]
    return next((str(file) for file in files if file.is_absolute() and file.is_file()), None)
