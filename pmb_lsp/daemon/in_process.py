"""The engine inside a front end, for sandboxes that forbid sockets other than a connected pair."""

import socket
import threading
from typing import TYPE_CHECKING

from pmb_lsp.workspace.registry import StoreFolder

if TYPE_CHECKING:
    from pmb_lsp.daemon.host import Host


class InProcessEngines:
    """One for each store, started by its first connection."""

    def __init__(self) -> None:
        self._hosts: dict[StoreFolder, Host] = {}
        self._starting = threading.Lock()

    def connect(self, store: StoreFolder) -> socket.socket:
        ours, theirs = socket.socketpair()
        with self._starting:
            if store not in self._hosts:
                self._hosts[store] = _start(store)
            self._hosts[store].admit(theirs)
        return ours


def _start(store: StoreFolder) -> "Host":
    """SQLite orders its writes with the elected engine's, which then takes them in."""
    from filelock import FileLock, Timeout

    from pmb_lsp.daemon.host import Host
    from pmb_lsp.engine.state.engine import Engine

    try:
        with FileLock(store.lock, blocking=False):
            engine = Engine(store, elected=False)
    except Timeout:
        engine = Engine(store, elected=False, may_migrate=False)
    return Host(engine, token="")
