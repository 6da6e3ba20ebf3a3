"""Starts engines from the newest working install, which the home records, and ends one that hangs."""

import json
import os
import re
import shlex
import subprocess
import sys
import threading
import time
import zlib
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from pmb_lsp import __version__
from pmb_lsp.workspace.files import once_free, write_atomically
from pmb_lsp.workspace.home import child_environment
from pmb_lsp.workspace.package import PACKAGE, is_newer, last_change
from pmb_lsp.workspace.registry import StoreFolder

# How a starting engine ends, where it does not stay.
EXIT_LOST_ELECTION = 0
EXIT_REFUSED = 3
EXIT_NO_SOCKETS = 4
# Not `-m pmb_lsp`, whose imports would add to every hook.
_PROGRAM = "from pmb_lsp.__main__ import main; main()"
_DYING_SECONDS = 10
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")


@dataclass(frozen=True, slots=True)
class Install:
    python: str
    version: str
    package: str

    def is_later_than(self, other: "Install") -> bool:
        if self.version != other.version:
            return is_newer(self.version, other.version)
        return self.package != other.package and last_change(self.package) > last_change(other.package)


THIS_INSTALL = Install(sys.executable, __version__, PACKAGE)


def launcher_path(home: Path) -> Path:
    """A command that stays put through upgrades, for agents' configs."""
    return home / "bin" / ("pmb-lsp.cmd" if os.name == "nt" else "pmb-lsp")


def newest_install(home: Path) -> Install:
    """The recorded install if it is newer than this one and still there. Else this one, now recorded."""
    try:
        fields = json.loads(once_free((home / "install.json").read_bytes))
        recorded = Install(fields["python"], fields["version"], fields["package"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        recorded = None
    if recorded and recorded.is_later_than(THIS_INSTALL) and Path(recorded.python).exists():
        return recorded
    if recorded != THIS_INSTALL or not _has_launcher(home):
        record_this_install(home)
    return THIS_INSTALL


def program_of_engine(home: Path, package: str, changed_at: int) -> list[str] | None:
    """The `pmb-lsp` of a newer engine's install, given what that engine published. None if it is gone."""
    if package == PACKAGE and last_change(PACKAGE) == changed_at:
        python = sys.executable  # upgraded in place, while this process ran
    elif (python := newest_install(home).python) == sys.executable:
        return None
    return [python, "-P", "-c", _PROGRAM]


def record_this_install(home: Path) -> None:
    for path, text in _launcher_files(home).items():
        write_atomically(path, text, mode=0o700)
    write_atomically(home / "install.json", json.dumps(asdict(THIS_INSTALL)))


def _has_launcher(home: Path) -> bool:
    """A home that was moved has one that names its old place."""
    files = _launcher_files(home).items()
    return all(path.exists() and once_free(path.read_bytes) == os.fsencode(text) for path, text in files)


def _launcher_files(home: Path) -> dict[Path, str]:
    """The launcher names its home, since some agents hide the user's environment from what they run."""
    if os.name == "nt":
        return _batch_files(launcher_path(home), sys.executable)
    script = (
        f'#!/bin/sh\n[ -n "$PMB_LSP_HOME" ] || export PMB_LSP_HOME={shlex.quote(str(home))}\n'
        f'exec {shlex.quote(sys.executable)} -P -c "{_PROGRAM}" "$@"\n'
    )
    return {launcher_path(home): script}


def _batch_files(launcher: Path, python: str) -> dict[Path, str]:
    """cmd reads a script in the console's code page, but the names of files in Unicode.

    So the script is ASCII, and gets any other letters of Python's path from the names of empty files.
    """
    files, readings = {}, []
    program = python.replace("%", "%%")
    for letters in sorted(set(_NOT_ASCII.findall(python)), key=lambda each: (-len(each), each)):
        name = f"letters-{zlib.crc32(os.fsencode(letters)):08x}"
        files[launcher.with_name(f"{name}.{letters}")] = ""
        readings.append(f'@for %%f in ({name}.*) do @set "{name}=%%~xf"')
        program = program.replace(letters, f"%{name}:~1%")
    lines = [
        "@setlocal",
        '@if not defined PMB_LSP_HOME set "PMB_LSP_HOME=%~dp0.."',
        *(['@pushd "%~dp0"', *readings, "@popd"] if readings else []),
        f'@"{program}" -P -c "{_PROGRAM}" %*',
    ]
    return files | {launcher: "".join(f"{line}\r\n" for line in lines)}


class EngineStart:
    """An engine being started. It outlives the front end that starts it."""

    def __init__(self, install: Install, store: StoreFolder) -> None:
        self.install = install
        self.exit_code: int | None = None
        self.last_words = ""
        # Both are read now: a `stop` or an upgrade may come before the engine is able to look.
        circumstances = [store.stop_mark, install.package, str(last_change(install.package))]
        # -P and the folder keep a repository's own modules off the import path.
        command = [install.python, "-P", "-m", "pmb_lsp.daemon", str(store.path), *circumstances]
        process = _start_detached(command, store.home)
        threading.Thread(target=self._reap, args=[process], daemon=True).start()

    def _reap(self, process: subprocess.Popen[bytes]) -> None:
        lines = process.communicate()[1].decode(errors="replace").strip().splitlines()
        self.last_words = lines[-1] if lines else f"exit code {process.returncode}"
        self.exit_code = process.returncode


def _start_detached(command: list[str], folder: Path) -> subprocess.Popen[bytes]:
    def start(creationflags: int = 0) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            command,
            cwd=folder,
            env=child_environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            start_new_session=True,
            creationflags=creationflags,
        )

    if sys.platform != "win32":
        return start()
    flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    try:
        # An agent may keep its hooks and servers in a job object, whose processes all end with it.
        return start(creationflags=flags | subprocess.CREATE_BREAKAWAY_FROM_JOB)
    except PermissionError:  # the job lets none leave, so a later front end starts another engine
        return start(creationflags=flags)


def is_suspended(store: StoreFolder, pid: int) -> bool:
    import psutil  # most commands never need it

    with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
        process = psutil.Process(pid)
        is_stopped = process.status() in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP)
        return is_stopped and _is_engine(store, process.cmdline())
    return False


def kill(store: StoreFolder, pid: int) -> bool:
    """False if that process is out of reach, as in another container."""
    import psutil

    try:
        if not _is_engine(store, (process := psutil.Process(pid)).cmdline()):
            return False
        process.kill()
    except (psutil.NoSuchProcess, psutil.AccessDenied):
        return False
    deadline = time.monotonic() + _DYING_SECONDS
    with suppress(psutil.NoSuchProcess):
        # Its parent may never collect it. Its files stay locked until its last thread has ended.
        while process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1:
            if time.monotonic() > deadline:
                return False
            time.sleep(0.01)
    return True


def _is_engine(store: StoreFolder, arguments: list[str]) -> bool:
    """A dead engine's number may since have gone to another process."""
    return "pmb_lsp.daemon" in arguments and any(each.endswith(store.path.name) for each in arguments)
