"""The engine inside a front end, for sandboxes that forbid sockets other than a connected pair."""

import socket
import threading
from functools import cache

from filelock import FileLock, Timeout

from pmb_lsp.daemon.host import Host
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.workspace.registry import StoreFolder

_starting = threading.Lock()


def connect(store: StoreFolder) -> socket.socket:
    ours, theirs = socket.socketpair()
    with _starting:
        _host(store).admit(theirs)
    return ours


@cache
def _host(store: StoreFolder) -> Host:
    """SQLite orders its writes with the elected engine's, which then takes them in."""
    try:
        with FileLock(store.lock, blocking=False):
            engine = Engine(store, elected=False)
    except Timeout:
        engine = Engine(store, elected=False, may_migrate=False)
    return Host(engine, token="")
