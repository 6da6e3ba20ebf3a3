"""An elected engine, from listening to leaving."""

import faulthandler
import logging
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NoReturn

from pmb_lsp import __version__
from pmb_lsp.daemon.collector import start_collecting
from pmb_lsp.daemon.host import Host
from pmb_lsp.daemon.listener import listen, remove_socket, withdraw
from pmb_lsp.daemon.reserve import keep_or_release_reserve
from pmb_lsp.domain.errors import PmbError
from pmb_lsp.engine.memories.erase import resume_erasures, settle_erasures
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.rpc.address import Address
from pmb_lsp.workspace.logs import log_to_file
from pmb_lsp.workspace.registry import StoreFolder, Whereabouts

log = logging.getLogger(__name__)

_TICK_SECONDS, _LONGEST_TICK_SECONDS = 0.5, 3
# A hook's thread gives up the interpreter at each SQL statement. Beside a thread that computes, such as an
# import's, it then waits this long to get it back. The default is ten times as long.
_SWITCH_SECONDS = 0.0005


def run_engine(store: StoreFolder, stop_mark: str, package: str, changed_at: int) -> NoReturn:
    log_to_file(store.log)
    keep_or_release_reserve(store)
    daemon = Daemon(store, package, changed_at, abort=partial(os._exit, 0))
    start_collecting()
    sys.setswitchinterval(_SWITCH_SECONDS)
    signal.signal(signal.SIGTERM, lambda *_: threading.Thread(target=daemon.host.stop_requested.set).start())
    daemon.publish(stop_mark)

    # Nobody reads stderr from here on. A native crash leaves its stack, which holds no values, in the log.
    os.dup2(sys.stdout.fileno(), sys.stderr.fileno())
    faulthandler.enable(os.open(store.log, os.O_WRONLY | os.O_APPEND))
    try:
        daemon.run()
        daemon.engine.close()
    except Exception:  # the process's boundary
        log.exception("engine failed")
    os._exit(0)  # a finaliser or a download must not keep the lock


class Daemon:
    """An engine behind its socket. The caller holds the store's lock. `abort` drops every client at once."""

    def __init__(self, store: StoreFolder, package: str, changed_at: int, abort: Callable[[], None]) -> None:
        self._store = store
        self._abort = abort
        self._whereabouts = Whereabouts(store.path)
        self._listener, address = listen(store)
        self._address = replace(address, package=package, changed_at=changed_at)
        try:
            self.engine = Engine(store, elected=True)
        except PmbError:
            remove_socket(address)
            raise
        resume_erasures(self.engine)
        self.engine.want_model()
        for table in self.engine.tables.values():
            table.database.on_replaced = self._start_over
        self.host = Host(self.engine, address.token)
        self._accepting = threading.Thread(target=self._accept, daemon=True)

    def publish(self, stop_mark: str) -> None:
        self._address.publish(self._store.address)
        if self._store.stop_mark != stop_mark:  # a stop came while there was no address to find
            self.host.stop_requested.set()
        self._accepting.start()
        log.info("engine %s started", __version__)

    def run(self) -> None:
        """Returns when there is a reason to exit."""
        self._withdraw(self._tend())

    def close(self) -> None:
        """Ends every thread, for a process that goes on."""
        self.host.stop_requested.set()
        with suppress(OSError):  # on macOS, closing is what ends the wait
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self._accepting.join()
        self.host.close()

    def _withdraw(self, reason: str) -> None:
        log.info("engine exits: %s", reason)
        if Address.read(self._store.address) == self._address:
            withdraw(self._store)

    def _start_over(self) -> None:
        """Sends no reply, so that clients repeat their requests to an engine that reads the new file."""
        try:
            self._withdraw("a store was restored, upgraded or moved")
        finally:
            self._abort()

    def _accept(self) -> None:
        while True:
            try:
                self.host.admit(self._listener.accept()[0])
            except OSError:  # out of file descriptors, say; clients that leave will free some
                if self.host.stop_requested.is_set():
                    return
                log.exception("a connection was not accepted")
                time.sleep(_TICK_SECONDS)

    def _tend(self) -> str:
        """Take in outside changes until there is a reason to exit, and return that."""
        pace, rest = self.engine.polls.pace(_TICK_SECONDS, _LONGEST_TICK_SECONDS), _TICK_SECONDS
        while not self.host.stop_requested.wait(rest):
            with pace.polling():
                if reason := self._tick():
                    return reason
            rest = pace.seconds_left
        return "asked to stop"

    def _tick(self) -> str | None:
        engine, host = self.engine, self.host
        if self._whereabouts.have_changed():  # what is at that path now may be another project
            return "its project was moved, replaced or deleted"
        host.backlog.drain()
        # With its folder deleted, the lock no longer keeps a second engine out.
        if Address.read(self._store.address) != self._address:
            return "its address file was removed"
        if host.seconds_alone > engine.settings.engine_idle_seconds and not engine.vectors.busy:
            return "idle"
        engine.parsing.stop_if_idle()
        engine.resolving.stop_if_idle()
        try:
            engine.tend_stores()
            engine.reload_settings()
            while engine.archive_some_activity() and not host.stop_requested.is_set():
                engine.priority.give_way()
            engine.end_idle_turns()
            settle_erasures(engine)
        except PmbError as error:
            log.warning("%s", error)
        return None
