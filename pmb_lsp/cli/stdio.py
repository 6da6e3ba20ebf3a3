"""What a server on stdio owes its client: a clean stream, and not to outlive it."""

import os
import sys
import threading
import time
from typing import BinaryIO

from pmb_lsp.workspace.processes import claim_stdin

_POLL_SECONDS = 0.5
_LAUNCHERS = ("uv", "uvx", "pipx", "pmb-lsp", "timeout")
_SHELLS = ("sh", "bash", "zsh", "dash", "cmd")


def claim_stdio() -> tuple[BinaryIO, BinaryIO]:
    """Private copies of stdin and stdout. From now on, whatever prints, native code too, goes to stderr."""
    source, sink = claim_stdin(), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return source, sink


def exit_with(pid: int) -> None:
    """Exit when a process does. End of input is not enough: another child may hold the pipe open."""
    threading.Thread(target=_watch, args=[pid], daemon=True).start()


def _watch(pid: int) -> None:
    import psutil

    try:
        watched = [psutil.Process(pid)]
    except psutil.NoSuchProcess:
        return  # an id from another machine or container
    try:
        # A launcher between us and the client would live on without it.
        while _only_launches(watched[-1].name(), watched[-1].cmdline()) and (parent := watched[-1].parent()):
            watched.append(parent)
        while all(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in watched):
            time.sleep(_POLL_SECONDS)
    except psutil.AccessDenied:
        return  # end of input still tells
    except psutil.NoSuchProcess:
        os._exit(0)
    os._exit(0)


def _only_launches(name: str, arguments: list[str]) -> bool:
    name = name.lower().removesuffix(".exe")
    if arguments[1:] == sys.orig_argv[1:]:  # a virtual environment's python.exe starts the real one
        return True
    return name in _LAUNCHERS or (name in _SHELLS and bool({"-c", "-lc", "/c"} & set(arguments)))
