"""Paths as a command line spells them. They have forward slashes, and may begin with a Windows drive."""

import os
import posixpath
import re

_DRIVE = re.compile(r"[A-Za-z]:[/\\]")


def is_absolute(path: str) -> bool:
    return path.startswith("/") or bool(_DRIVE.match(path))


def join(folder: str, *paths: str) -> str:
    for path in paths:
        folder = path if is_absolute(path) else posixpath.join(folder, path)
    return folder


def on_this_system(path: str) -> str | None:
    """None if it is on a drive, and this system has none. On Windows, Git Bash writes `C:/` as `/c/`."""
    if os.name == "nt":
        return re.sub(r"^/([A-Za-z])(?:/|$)", r"\1:/", path)
    return None if _DRIVE.match(path) else path
