"""An elected engine, from listening to leaving."""

import faulthandler
import gc
import logging
import os
import signal
import socket
import sys
import threading
import time
from dataclasses import replace
from functools import partial
from typing import NoReturn

from pmb_lsp import __version__
from pmb_lsp.daemon.host import Host
from pmb_lsp.daemon.listener import listen, remove_socket, withdraw
from pmb_lsp.domain.errors import PmbError
from pmb_lsp.engine.memories.erase import resume_erasures, settle_erasures
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.rpc.address import Address
from pmb_lsp.workspace.labels import Whereabouts
from pmb_lsp.workspace.logs import log_to_file
from pmb_lsp.workspace.registry import StoreFolder

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.5


def run_engine(store: StoreFolder, stop_mark: str, package: str, changed_at: int) -> NoReturn:
    log_to_file(store.log)
    whereabouts = Whereabouts(store.path)
    listener, address = listen(store)
    address = replace(address, package=package, changed_at=changed_at)
    try:
        engine = Engine(store, elected=True)
    except PmbError:
        remove_socket(address)
        raise
    resume_erasures(engine)
    engine.want_model()
    gc.freeze()  # else each full collection walks every memory, and a query waits for it
    gc.enable()
    for table in engine.tables.values():
        table.database.on_replaced = partial(_start_over, store, address)
    host = Host(engine, address.token)
    signal.signal(signal.SIGTERM, lambda *_: threading.Thread(target=host.stop_requested.set).start())
    address.publish(store.address)
    if store.stop_mark != stop_mark:  # it came while there was no address to find
        host.stop_requested.set()
    threading.Thread(target=_accept, args=[listener, host], daemon=True).start()
    log.info("engine %s started", __version__)

    # Nobody reads stderr from here on. A native crash leaves its stack, which holds no values, in the log.
    os.dup2(sys.stdout.fileno(), sys.stderr.fileno())
    faulthandler.enable(os.open(store.log, os.O_WRONLY | os.O_APPEND))
    try:
        reason = _tend(engine, host, address, whereabouts)
        log.info("engine exits: %s", reason)
        if Address.read(store.address) == address:
            withdraw(store)
        engine.close()
    except Exception:  # the process's boundary
        log.exception("engine failed")
    os._exit(0)  # a finaliser or a download must not keep the lock


def _start_over(store: StoreFolder, address: Address) -> NoReturn:
    """Without a reply, so that clients send their requests again, to an engine that reads the new file."""
    try:
        log.info("engine exits: a store was restored, upgraded or moved")
        if Address.read(store.address) == address:
            withdraw(store)
    finally:
        os._exit(0)


def _accept(listener: socket.socket, host: Host) -> None:
    while True:
        try:
            host.admit(listener.accept()[0])
        except OSError:  # out of file descriptors, say; clients that leave will free some
            log.exception("a connection was not accepted")
            time.sleep(_TICK_SECONDS)


def _tend(engine: Engine, host: Host, address: Address, whereabouts: Whereabouts) -> str:
    """Take in outside changes until there is a reason to exit, and return that."""
    while not host.stop_requested.wait(_TICK_SECONDS):
        if whereabouts.have_changed():  # what is at that path now may be another project
            return "its project was moved, replaced or deleted"
        host.backlog.drain()
        # With its folder deleted, the lock no longer keeps a second engine out.
        if Address.read(engine.store.address) != address:
            return "its address file was removed"
        if host.seconds_alone > engine.settings.engine_idle_seconds and not engine.vectors.busy:
            return "idle"
        engine.parsing.stop_if_idle()
        engine.resolving.stop_if_idle()
        try:
            engine.tend_stores()
            engine.reload_settings()
            engine.end_idle_turns()
            settle_erasures(engine)
        except PmbError as error:
            log.warning("%s", error)
    return "asked to stop"
