"""Finding a program to start, and setting up a process's own streams and priority."""

import os
import sys
from pathlib import Path
from typing import BinaryIO


def find_program(name: str) -> str | None:
    """Never one in the current folder, which may be a stranger's repository. Windows looks there first."""
    suffixes = (".exe", ".cmd", ".bat") if sys.platform == "win32" else ("",)
    folders = filter(os.path.isabs, os.get_exec_path())
    files = (Path(folder, name + suffix) for folder in folders for suffix in suffixes)
    return next((str(file) for file in files if os.access(file, os.X_OK) and file.is_file()), None)


def claim_stdin() -> BinaryIO:
    """A private copy of stdin. On Windows, importing numpy hangs while another thread reads the real one."""
    source = os.fdopen(os.dup(0), "rb")
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    return source


def lower_priority() -> None:
    if sys.platform == "win32":
        import psutil

        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(10)
