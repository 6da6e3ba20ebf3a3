"""Which folder a window of Zed has open.

Zed tells an extension's MCP server only the numbers of its worktrees, and the language server only
the number and folder of its own. So the language server leaves a note, which the MCP server reads.
"""

import json
from collections.abc import Sequence
from pathlib import Path

import psutil

from pmb_lsp.domain.errors import UnavailableError
from pmb_lsp.workspace.checkout import Checkout, find_checkout, find_git_project
from pmb_lsp.workspace.files import write_atomically
from pmb_lsp.workspace.home import home_folder

_UNKNOWN = "pmb-lsp cannot tell which project this window of Zed has open"
_OPEN_A_FILE = f"{_UNKNOWN}. Ask the user to open a source file of its first folder, then call again."
_RESTART = f"{_UNKNOWN}. Ask the user to turn the pmb server off and on in the agent panel's settings."


def note_worktree(worktree: int, root: Path) -> None:
    if zed := _zed():
        for note in _notes().glob("[0-9]*-*"):
            if not psutil.pid_exists(int(note.name.partition("-")[0])):
                note.unlink(missing_ok=True)
        write_atomically(_notes() / f"{zed.pid}-{worktree}", json.dumps(str(root)))


def checkout_of_window(worktrees: Sequence[int]) -> Checkout:
    """For an MCP server that Zed started. Refuses rather than guess."""
    if (zed := _zed()) is None:
        raise UnavailableError("--zed-worktrees is for a server that Zed starts; use --workspace instead")
    # Zed starts it in the project's folder if it knows that yet, and else in its own.
    if _has_left_folder_of(zed):
        return find_checkout(Path.cwd())
    for worktree in worktrees:
        if (root := _noted(zed, worktree)) is None:
            break  # a later folder must not stand in for it
        # A worktree can be a single file, and outside any repository.
        if checkout := find_checkout(root) if root.is_dir() else find_git_project(root):
            return checkout
    raise UnavailableError(_OPEN_A_FILE if worktrees else _RESTART)


def _zed() -> psutil.Process | None:
    """Its program is zed, zed-editor or zed-remote-server. A shell may stand between us."""
    return next((each for each in psutil.Process().parents() if each.name().lower().startswith("zed")), None)


def _has_left_folder_of(zed: psutil.Process) -> bool:
    try:
        return not Path.cwd().samefile(zed.cwd())
    except (psutil.AccessDenied, FileNotFoundError):
        return False


def _noted(zed: psutil.Process, worktree: int) -> Path | None:
    note = _notes() / f"{zed.pid}-{worktree}"
    # An older note is from another Zed that had the same process id.
    is_current = note.exists() and note.stat().st_mtime >= zed.create_time()
    return Path(json.loads(note.read_bytes())) if is_current else None


def _notes() -> Path:
    return home_folder() / "zed" / "worktrees"
