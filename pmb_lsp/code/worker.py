"""A helper process for parsing and jedi, so that neither can slow the engine's answers or crash it."""

import gc
import logging
import os
import pickle
import queue
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from subprocess import PIPE, Popen
from typing import IO, Any, ParamSpec, TypeVar, cast

from pmb_lsp.domain.errors import UnavailableError
from pmb_lsp.workspace.processes import claim_stdin, lower_priority

log = logging.getLogger(__name__)

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

_JOB_SECONDS = 60
_IDLE_SECONDS = 60


class WorkerError(UnavailableError):
    """A job raised, crashed the helper or ran too long. The next job gets a new helper."""


class Worker:
    """Runs one job at a time. It starts when needed, and gives its memory back when idle."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: Popen[bytes] | None = None
        self._used_at = 0.0

    def run(
        self, job: Callable[_Arguments, _Result], *args: _Arguments.args, **kwargs: _Arguments.kwargs
    ) -> _Result:
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                # -P and the folder keep a repository's own modules off the import path.
                command = [sys.executable, "-P", "-m", __name__]
                self._process = Popen(command, cwd=sys.prefix, stdin=PIPE, stdout=PIPE)
            process = self._process
            assert process.stdin is not None
            assert process.stdout is not None
            deadline = threading.Timer(_JOB_SECONDS, process.kill)
            deadline.start()
            try:
                _send(process.stdin, (job, args, kwargs))
                failure, result = pickle.load(process.stdout)
            except (EOFError, OSError, pickle.UnpicklingError) as error:
                self._stop()
                raise WorkerError(f"{job.__name__} crashed or ran over {_JOB_SECONDS} seconds") from error
            finally:
                deadline.cancel()
                self._used_at = time.monotonic()
        if failure:
            log.error("%s failed:\n%s", job.__name__, failure)
            raise WorkerError(f"{job.__name__} failed; `pmb-lsp doctor` names the log with the details")
        return cast(_Result, result)

    def stop_if_idle(self) -> None:
        if self._lock.acquire(blocking=False):
            if time.monotonic() > self._used_at + _IDLE_SECONDS:
                self._stop()
            self._lock.release()

    def close(self) -> None:
        with self._lock:
            self._stop()

    def _stop(self) -> None:
        if self._process:
            with suppress(OSError), self._process:  # closing flushes to a process that is gone
                self._process.kill()
            self._process = None


def _send(stream: IO[bytes], message: object) -> None:
    stream.write(pickle.dumps(message))
    stream.flush()


def _serve() -> None:
    source, sink = claim_stdin(), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    lower_priority()
    gc.set_threshold(50_000)  # syntax trees are many small objects, and few are garbage
    jobs: queue.Queue[Any] = queue.Queue()

    def listen() -> None:
        try:
            while True:
                jobs.put(pickle.load(source))
        finally:
            os._exit(0)  # the engine has gone, even if a job is in hand

    threading.Thread(target=listen, daemon=True).start()
    while True:
        job, args, kwargs = jobs.get()
        reply: tuple[str | None, object]
        try:
            reply = (None, job(*args, **kwargs))
        except Exception:  # noqa: BLE001 - the job's boundary: the engine logs it
            reply = (traceback.format_exc(), None)
        _send(sink, reply)


if __name__ == "__main__":
    _serve()
