"""An engine's process, seen from outside: for when it cannot answer."""

import time
from contextlib import suppress

import psutil

from pmb_lsp.workspace.registry import StoreFolder

_DYING_SECONDS = 10


def is_suspended(store: StoreFolder, pid: int) -> bool:
    with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
        process = psutil.Process(pid)
        is_stopped = process.status() in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP)
        return is_stopped and _is_engine(store, process)
    return False


def kill(store: StoreFolder, pid: int) -> bool:
    """False if that process is out of reach, as in another container."""
    try:
        if not _is_engine(store, process := psutil.Process(pid)):
            return False
        process.kill()
    except (psutil.NoSuchProcess, psutil.AccessDenied):
        return False
    deadline = time.monotonic() + _DYING_SECONDS
    with suppress(psutil.NoSuchProcess):
        while process.status() != psutil.STATUS_ZOMBIE:  # its parent may never collect it
            if time.monotonic() > deadline:
                return False
            time.sleep(0.01)
    return True


def _is_engine(store: StoreFolder, process: psutil.Process) -> bool:
    """A dead engine's number may since have gone to another process."""
    arguments = process.cmdline()
    return "pmb_lsp.daemon" in arguments and any(each.endswith(store.path.name) for each in arguments)
