"""What a hook does when the engine is not there to answer: start one, and keep the event for it."""

import json
import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from pmb_lsp.agents.events import Event, Injection
from pmb_lsp.agents.payloads import MAX_OUTPUT
from pmb_lsp.domain.corrections import durable_note
from pmb_lsp.domain.errors import UnavailableError
from pmb_lsp.hooks.connection import Connection, NewerEngineError
from pmb_lsp.outcomes.classify import checks_in
from pmb_lsp.outcomes.output import redacted
from pmb_lsp.outcomes.runners import own_checks
from pmb_lsp.rpc import spool
from pmb_lsp.workspace import launcher
from pmb_lsp.workspace.checkout import Checkout
from pmb_lsp.workspace.home import home_folder
from pmb_lsp.workspace.registry import StoreFolder, open_store
from pmb_lsp.workspace.settings import Settings, load_settings

_POLL_SECONDS = 0.01
# Memory matters most here, and waiting also gives the engine a start on the events that follow.
_WORTH_WAITING = ("start", "compacted", "prompt")


def observe_or_spool(connection: Connection, event: Event) -> Injection | None:
    store = _store(connection)
    if connection.has_engine or event["kind"] not in _WORTH_WAITING or not event["room"]:
        _spool(store, connection, event)
        if not connection.has_engine:
            _start(store)
        return None
    try:
        _await_engine(connection, store)
        return connection.observe(event)
    except (OSError, UnavailableError):
        _spool(store, connection, event)
        return None


def require_engine(connection: Connection) -> None:
    try:
        connection.connect()
    except (ConnectionError, FileNotFoundError):
        _await_engine(connection, _store(connection))


def run_newer_hook(error: NewerEngineError, arguments: list[str], payload: object, seconds: float) -> None:
    """It writes the reply itself, in the time that is left."""
    address = error.address
    if not (program := launcher.program_of_engine(home_folder(), address["package"], address["changed_at"])):
        raise error
    environment = os.environ | {"PMB_LSP_HOOK_SECONDS": str(seconds)}
    subprocess.run([*program, "hook", *arguments], input=json.dumps(payload).encode(), env=environment)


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
        if connection.seconds_left <= 0:
            raise TimeoutError("the engine did not start in time")
        time.sleep(_POLL_SECONDS)


def _spool(store: StoreFolder, connection: Connection, event: Event) -> None:
    settings = load_settings(store)  # first, for the user's own secret patterns
    connection.warn_once(settings.problems)
    kept = event.copy()
    kept["room"] = 0
    if event["kind"] == "prompt":
        kept["prompt"] = redacted(durable_note(event["prompt"]) or "") if settings.corrections_enabled else ""
        kept["prompt_length"] = len(event["prompt"])
    if len(command := event.get("command", "")) > MAX_OUTPUT:
        # Part of a line proves nothing.
        kept["command"], kept["finished"] = redacted(command[-MAX_OUTPUT:]), False
    if output := event.get("output"):
        kept["output"] = redacted(output)
    if event["kind"] != "command" or _is_check(settings, event):
        spool.put(store.spool, {"checkout": connection.root, "event": kept})


def _is_check(settings: Settings, event: Event) -> bool:
    return bool(checks_in(event["command"], event["exit_code"], event["output"], own=own_checks(settings)))
