"""A machine whose front ends and engines run in the test's own process.

They are the real ones, and talk over their real sockets. Only the starting and ending of processes is
replaced. A test that kills, caps or patches the engine is marked `engine_process`. A test of a front end's
own process (its signals, stdio, start-up or deadline) is marked `processes`.
"""

import logging
import os
import random
import re
import secrets
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from contextlib import ExitStack, chdir, contextmanager
from functools import partial
from unittest.mock import patch

import pytest
from filelock import FileLock, Timeout

from pmb_lsp.cli import command_line
from pmb_lsp.cli.common import connector_for
from pmb_lsp.daemon.lifetime import Daemon
from pmb_lsp.domain.author import agent
from pmb_lsp.domain.errors import PmbError
from pmb_lsp.domain.redaction import use_own_rules
from pmb_lsp.hooks.connection import Deadline
from pmb_lsp.hooks.process import respond
from pmb_lsp.lsp.serve import serve
from pmb_lsp.mcp.relay import Relay
from pmb_lsp.rpc.client import Client
from pmb_lsp.workspace import launcher
from pmb_lsp.workspace.checkout import find_checkout
from pmb_lsp.workspace.logs import log_to_file
from pmb_lsp.workspace.package import last_change
from tests.support.helpers import PARSING, RESOLVING, shared_helpers
from tests.support.jsonrpc import DEADLINE
from tests.support.locking import watch_lock
from tests.support.machine import Machine

NEEDS_PROCESSES = "this needs real processes: mark the test with @pytest.mark.processes"
NEEDS_AN_ENGINE_PROCESS = "this needs a process: mark the test with @pytest.mark.engine_process"


class FrontEndsInProcess(Machine):
    """Only its engines are processes."""

    def __init__(self, folder):
        super().__init__(folder)
        self.env["PMB_LSP_HOOK_SECONDS"] = str(DEADLINE)
        self._undo = ExitStack()
        self._undo.enter_context(patch.object(logging.root, "handlers", []))  # an engine adds its log
        self._undo.callback(_set_environment, dict(os.environ))
        self._undo.callback(use_own_rules, (), ())
        _set_environment(self.env)

    def run(self, arguments, cwd, env, *, input="", text=True, **others):  # noqa: A002
        assert not others, NEEDS_PROCESSES
        assert not any(name.startswith("PYTHON") for name in env), NEEDS_PROCESSES
        assert threading.current_thread() is threading.main_thread(), NEEDS_PROCESSES
        assert env.get("PMB_LSP_HOOK_SECONDS", str(DEADLINE)) == str(DEADLINE), NEEDS_PROCESSES
        arguments, given = [*map(os.fspath, arguments)], input.encode() if isinstance(input, str) else input
        if not self._shares_secret_patterns():
            use_own_rules((), ())  # the command must load them itself
        _set_environment(self.env | env)
        try:
            with chdir(cwd), _stdio(given) as output, _closing_clients():
                exit_code = _main(arguments)
        finally:
            _set_environment(self.env)
        return subprocess.CompletedProcess(
            arguments, exit_code, *(map(bytes.decode, output) if text else output)
        )

    def server(self, name, cwd):
        _set_environment(self.env)
        return partial({"mcp": _relay, "serve": _language_server}[name], cwd)

    def close(self):
        with self._undo:
            super().close()

    def _shares_secret_patterns(self):
        """They are one for a process, so an engine in this one holds them for the front ends too."""
        return False


class InProcessMachine(FrontEndsInProcess):
    def __init__(self, folder):
        super().__init__(folder)
        self.unlocked_uses = []
        self._engines = []
        self._undo.enter_context(patch.object(launcher, "EngineStart", self._start_engine))
        self._undo.enter_context(shared_helpers())
        coin = random.Random(0)  # so that a trial goes the same way each time
        self._undo.enter_context(patch.object(secrets, "SystemRandom", lambda: coin))
        self._undo.callback(self._stop_engines)

    def run(self, arguments, cwd, env, **options):
        finished = super().run(arguments, cwd, env, **options)
        for engine in self._engines:  # a process would have gone by the time that `stop` returns
            engine.wait_if_stopping()
        if finished.args == ["status", "--json"]:  # the pid is pytest's own, which no test may signal or cap
            finished.stdout = finished.stdout.replace('"pid":', '"pytest_pid":')
        return finished

    def kill(self, pid):
        pytest.fail(NEEDS_AN_ENGINE_PROCESS)

    def on_startup(self, code):
        pytest.fail(NEEDS_AN_ENGINE_PROCESS)

    def engines(self):
        pytest.fail(NEEDS_AN_ENGINE_PROCESS)

    def close(self):
        super().close()
        assert not self.unlocked_uses, f"used without the engine's lock:\n{self.unlocked_uses[0]}"

    def _shares_secret_patterns(self):
        return any(engine.exit_code is None for engine in self._engines)

    def _start_engine(self, install, store):
        self._engines.append(engine := EngineThread(install, store, self.unlocked_uses))
        return engine

    def _stop_engines(self):
        for engine in self._engines:
            engine.stop()
            engine.wait_if_stopping()


class EngineThread:
    """Stands in for `launcher.EngineStart`, and for the process that it starts."""

    def __init__(self, install, store, unlocked_uses):
        self.install = install
        self.exit_code = None
        self.last_words = ""
        self._lock = FileLock(store.lock, thread_local=False)
        self._thread = threading.Thread(target=self._run, daemon=True)
        try:
            self._lock.acquire(blocking=False)
            log_to_file(store.log)
            self._daemon = Daemon(store, install.package, last_change(install.package), self._abort)
        except Timeout:
            self.exit_code = launcher.EXIT_LOST_ELECTION
        except (PmbError, OSError) as error:
            self._lock.release()
            self.exit_code, self.last_words = launcher.EXIT_REFUSED, str(error)
        else:
            self._daemon.engine.parsing, self._daemon.engine.resolving = PARSING, RESOLVING
            watch_lock(self._daemon.engine, unlocked_uses)
            self._daemon.publish(store.stop_mark)
            self._thread.start()

    def stop(self):
        if self._thread.is_alive():
            self._daemon.host.stop_requested.set()

    def wait_if_stopping(self):
        if self._thread.is_alive() and self._daemon.host.stop_requested.is_set():
            self._thread.join(DEADLINE)
            assert not self._thread.is_alive(), "the engine did not stop"

    def _run(self):
        try:
            self._daemon.run()
        finally:
            self._daemon.close()
            self._lock.release()
            self.exit_code = 0

    def _abort(self):
        self._daemon.host.hang_up()
        self.stop()


def engine_threads():
    """The stacks of the threads that are running an engine's code."""
    stacks = ("".join(traceback.format_stack(frame)) for frame in sys._current_frames().values())
    return [stack for stack in stacks if re.search(r"pmb_lsp.(daemon|engine|code|vectors)\W", stack)]


def _main(arguments):
    if arguments[:1] == ["hook"] and not {"-h", "--help"} & set(arguments):
        return respond(arguments[1:], Deadline(time.monotonic(), DEADLINE), os.environ.get("PMB_LSP_PROBE"))
    assert arguments[:1] not in (["serve"], ["mcp"]) or "--help" in arguments, NEEDS_PROCESSES
    with pytest.raises(SystemExit) as ended:
        command_line(arguments, prog_name="pmb-lsp")
    return ended.value.code


def _relay(folder, source, sink):
    connector = connector_for(find_checkout(folder), agent(""), f"mcp-{os.urandom(8).hex()}")
    Relay(partial(connector.connect, "mcp"), sink).run(source)


def _language_server(folder, source, sink):
    connector_for(find_checkout(folder)).wake()
    serve((source, sink), connector_for, folder, watch_client=lambda pid: None)


def _set_environment(env):
    """Changes only what differs, since the engine's threads may be reading it."""
    for name in os.environ.keys() - env.keys():
        del os.environ[name]
    os.environ.update({name: value for name, value in env.items() if os.environ.get(name) != value})


@contextmanager
def _stdio(given):
    """Swaps the descriptors too, which a command's children inherit. Yields what stdout and stderr got."""
    output = []
    with ExitStack() as undo:
        files = [undo.enter_context(tempfile.TemporaryFile(buffering=0)) for _ in range(3)]
        files[0].write(given)
        files[0].seek(0)
        for number, name in enumerate(("stdin", "stdout", "stderr")):
            undo.callback(os.close, usual := os.dup(number))
            undo.callback(os.dup2, usual, number)
            os.dup2(files[number].fileno(), number)
            stream = os.fdopen(number, "w" if number else "r", 1, "utf-8", "replace", closefd=False)
            undo.enter_context(patch.object(sys, name, stream))
        yield output
        for stream, file in zip((sys.stdout, sys.stderr), files[1:], strict=True):
            stream.flush()
            file.seek(0)
            output.append(file.read())


@contextmanager
def _closing_clients():
    """A command leaves its connection open until its process ends."""
    initialise = Client.__init__
    with ExitStack() as clients:

        def track(client, *arguments):
            initialise(client, *arguments)
            if threading.current_thread() is threading.main_thread():
                clients.callback(client.close)

        with patch.object(Client, "__init__", track):
            yield
