"""Runs a command as if nothing stood between it and the terminal, keeping the end of its output."""

import errno
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pmb_lsp.outcomes.output import REPORTED_OUTPUT
from pmb_lsp.workspace.processes import find_program

_NOT_FOUND, _NOT_RUNNABLE, _KILLED_BY_SIGNAL = 127, 126, 128
# A daemon that the command left behind can hold its output open for ever.
_LINGER_SECONDS = 0.5
_POLL_SECONDS = 0.01
_CHUNK_BYTES = 65_536


def run_and_watch(command: Sequence[str], folder: Path) -> tuple[int, str]:
    """The exit code, as a shell would give it, and the tail of stdout and stderr."""
    tail = bytearray()
    # Where both streams go to one place, one channel keeps their order.
    copiers = [_Copier(stream, tail) for stream in ([1] if _is_one_place(1, 2) else [1, 2])]
    if sys.platform == "win32":  # it would not find npm.cmd by itself
        command = [find_program(command[0]) or command[0], *command[1:]]
    try:
        with _holding_signals() as received:
            child = subprocess.Popen(command, cwd=folder, stdout=copiers[0].inlet, stderr=copiers[-1].inlet)
            for copier in copiers:
                os.close(copier.inlet)
                copier.start()
            while (exit_code := child.poll()) is None:
                if received and not _has_reached_the_child(number := received.pop()):
                    child.send_signal(number)
                time.sleep(_POLL_SECONDS)
    except OSError as error:
        print(f"pmb-lsp: cannot run {command[0]}: {error.strerror}", file=sys.stderr)
        return (_NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_RUNNABLE), ""
    for copier in copiers:
        copier.finish()
    return (_KILLED_BY_SIGNAL - exit_code if exit_code < 0 else exit_code), tail.decode(errors="replace")


def _is_one_place(stream: int, other: int) -> bool:
    """Windows gives pipes and consoles no identity, so all of them would compare equal."""
    return os.path.sameopenfile(stream, other) and os.fstat(stream).st_ino != 0


def _has_reached_the_child(number: int) -> bool:
    """A terminal sends Ctrl-C to the child itself. Anything else reached only this process."""
    return number == signal.SIGINT and (sys.platform == "win32" or any(map(os.isatty, range(3))))


@contextmanager
def _holding_signals() -> Iterator[list[int]]:
    received: list[int] = []
    held = (each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP"))
    usual = {each: signal.signal(each, lambda number, _: received.append(number)) for each in held}
    try:
        yield received
    finally:
        for each, handler in usual.items():
            signal.signal(each, handler)


class _Copier(threading.Thread):
    def __init__(self, destination: int, tail: bytearray) -> None:
        super().__init__(daemon=True)
        self._outlet, self.inlet = _terminal_like(destination) if os.isatty(destination) else os.pipe()
        self._destination = destination
        self._tail = tail
        self._writing = False
        self._copied = 0

    def run(self) -> None:
        try:
            while chunk := os.read(self._outlet, _CHUNK_BYTES):
                self._tail.extend(chunk)
                del self._tail[:-REPORTED_OUTPUT]
                self._copied += len(chunk)
                self._writing = True
                while chunk:
                    chunk = chunk[self._write(chunk) :]
                self._writing = False
        except OSError as error:
            # EIO is how a pseudo-terminal ends. After EPIPE, which is EINVAL on Windows, closing passes
            # the news on to the command.
            if error.errno not in (errno.EIO, errno.EPIPE, errno.EINVAL):
                raise
        finally:
            os.close(self._outlet)

    def _write(self, chunk: bytes) -> int:
        try:
            return os.write(self._destination, chunk)
        except BlockingIOError:  # Node leaves its children's pipes non-blocking
            time.sleep(_POLL_SECONDS)
            return 0

    def finish(self) -> None:
        """Wait for what the command wrote, however slowly it is read, but not for what it left running."""
        limit = self._copied + 32 * _CHUNK_BYTES  # more than any pipe holds
        waited = 0.0
        while self.is_alive() and waited < _LINGER_SECONDS and self._copied < limit:
            self.join(_POLL_SECONDS)
            waited += 0 if self._writing else _POLL_SECONDS


def _terminal_like(terminal: int) -> tuple[int, int]:
    """A pseudo-terminal, so that the command keeps its colours and its width."""
    if sys.platform == "win32":
        return os.pipe()
    import termios
    import tty

    outlet, inlet = os.openpty()
    tty.setraw(inlet)
    termios.tcsetwinsize(inlet, termios.tcgetwinsize(terminal))
    return outlet, inlet
