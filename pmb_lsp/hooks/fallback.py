"""What a hook does when the engine is not there to answer: start one, and keep the event for it."""

import json
import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from pmb_lsp.agents.events import Event, Injection
from pmb_lsp.domain.errors import UnavailableError
from pmb_lsp.hooks.connection import Connection, NewerEngineError
from pmb_lsp.workspace import launcher
from pmb_lsp.workspace.checkout import Checkout
from pmb_lsp.workspace.home import home_folder
from pmb_lsp.workspace.registry import StoreFolder, open_store

_POLL_SECONDS = 0.01


def observe_or_spool(connection: Connection, event: Event, *, waits: bool) -> Injection | None:
    """If it `waits`, then for an engine that it starts."""
    store = _store(connection)
    if connection.has_engine or not waits:
        try:
            _spool(store, connection, event)
        finally:  # even if the disk is full
            if not connection.has_engine:
                _start(store)
        return None
    try:
        connection.deadline.extend()
        _await_engine(connection, store)
        return connection.observe(event)
    except (OSError, UnavailableError):
        _spool(store, connection, event)
        return None


def spool_for_later(connection: Connection, event: Event) -> None:
    _spool(_store(connection), connection, event)


def require_engine(connection: Connection) -> None:
    try:
        connection.connect()
    except (ConnectionError, FileNotFoundError):
        _await_engine(connection, _store(connection))


def run_newer_hook(error: NewerEngineError, arguments: list[str], payload: object, seconds: float) -> int:
    """It writes the reply itself, in the time that is left. Returns its exit code."""
    address = error.address
    if not (program := launcher.program_of_engine(home_folder(), address["package"], address["changed_at"])):
        raise error
    environment = os.environ | {"PMB_LSP_HOOK_SECONDS": str(seconds)}
    event = json.dumps(payload).encode()
    return subprocess.run([*program, "hook", *arguments], input=event, env=environment).returncode


def _store(connection: Connection) -> StoreFolder:
    return open_store(home_folder(), Checkout(Path(connection.root), Path(connection.repository)))


def _start(store: StoreFolder) -> launcher.EngineStart:
    return launcher.EngineStart(launcher.newest_install(store.home), store)


def _await_engine(connection: Connection, store: StoreFolder) -> None:
    start = _start(store)
    while True:
        with suppress(ConnectionError, FileNotFoundError):  # it is not listening yet
            return connection.connect()
        if start.exit_code == launcher.EXIT_LOST_ELECTION:  # the winner may since have failed
            start = _start(store)
        if start.exit_code:
            raise UnavailableError(f"the engine could not start: {start.last_words}")
        if connection.deadline.seconds_left <= 0:
            raise TimeoutError("the engine did not start in time")
        time.sleep(_POLL_SECONDS)


def _spool(store: StoreFolder, connection: Connection, event: Event) -> None:
    if event["kind"] == "attempt":  # by then the call has gone through
        return
    from pmb_lsp.hooks.spooling import spool_event  # slow to load, so not before the engine is started

    spool_event(store, connection, event)
