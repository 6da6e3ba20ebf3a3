"""The languages in which a command line can be written."""

import re
from typing import Literal

Shell = Literal["posix", "powershell", "cmd"]

_PROGRAMS: dict[Shell, str] = {
    "posix": r"(?:git)?(?:ba|z|da|k|fi)?sh",
    "powershell": r"pwsh(?:-preview)?|powershell",
    "cmd": r"cmd",
}


def shell_named(program: str) -> Shell | None:
    """The language of a shell, given its name or its path."""
    name = re.split(r"[/\\]", program)[-1].lower().removesuffix(".exe")
    return next((shell for shell, names in _PROGRAMS.items() if re.fullmatch(names, name)), None)
