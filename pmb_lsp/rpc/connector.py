"""Reaches a repository's engine, starting or replacing it where needed."""

from __future__ import annotations

import _socket
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pmb_lsp import __version__
from pmb_lsp.domain.author import PERSON
from pmb_lsp.domain.errors import SupersededError, UnavailableError
from pmb_lsp.rpc.address import Address
from pmb_lsp.rpc.wire import Channel
from pmb_lsp.workspace import launcher, offers
from pmb_lsp.workspace.checkout import Checkout
from pmb_lsp.workspace.home import home_folder
from pmb_lsp.workspace.package import PACKAGE, is_newer, is_outdated
from pmb_lsp.workspace.projects import Identity, folder_identity
from pmb_lsp.workspace.registry import StoreFolder, find_store, open_store

if TYPE_CHECKING:
    from pmb_lsp.rpc.wire import Purpose
    from pmb_lsp.workspace.offers import Audience, Offer

_START_SECONDS = 60
_POLL_SECONDS = 0.01
_WATCH_SECONDS = 1

# Runs the engine inside this process, and gives a socket to it.
InProcess = Callable[[StoreFolder], socket.socket]


@dataclass(frozen=True, slots=True)
class Connector:
    checkout: Checkout
    in_process: InProcess
    author: str = PERSON
    conversation: str | None = None
    on_superseded: Callable[[list[str]], None] = lambda program: None  # given the newer install's `pmb-lsp`
    _created_at: int = field(default_factory=time.time_ns, init=False, compare=False)
    # The store that it has used, and which folder the checkout then was.
    _used: dict[StoreFolder, Identity] = field(default_factory=dict, init=False, compare=False)

    def connect(self, purpose: Purpose) -> Channel:
        is_first = not self._used
        try:
            store = self._own_store()
            try:
                return self._reach_or_start(store, purpose)
            except _SocketsForbiddenError:
                return self._greet(self.in_process(store), purpose, token="")
        except SupersededError as error:
            error.program = error.program if is_first else None  # else it would repeat what is done
            raise
        except OSError as error:
            raise UnavailableError(f"cannot use the memory in {home_folder()}: {error}") from error

    def connect_if_running(self, purpose: Purpose) -> Channel | None:
        store = find_store(home_folder(), self.checkout)
        address = store and Address.read(store.address)
        return self._reach(store, address, purpose) if store and address else None

    def take_offer(self, audience: Audience) -> Offer | None:
        """Of a memory that may be this project's. There is none before the first connection."""
        store = next(reversed(self._used), None)
        return offers.take_offer(str(store.path), audience) if store else None

    def wake(self) -> None:
        """Start the engine of a repository that has a memory, without waiting for it."""
        with suppress(OSError):  # the first request meets it too, and tells the user
            store = find_store(home_folder(), self.checkout)
            if store and not store.address.exists():
                launcher.EngineStart(launcher.newest_install(store.home), store)

    def stop_engine(self) -> bool:
        """Ask the engine to finish its work and exit, and wait until it has. False if none runs."""
        if (store := find_store(home_folder(), self.checkout)) is None:
            return False
        with suppress(OSError):  # where nothing can be written, no engine can be starting
            store.last_stop.touch(mode=0o600)
        address = Address.read(store.address)
        return address is not None and self._stop(store, address)

    def _own_store(self) -> StoreFolder:
        """A client that outlives its project's move gets neither a new store nor that of a newcomer there."""
        if folder := folder_identity(str(self.checkout.root)):
            store = open_store(home_folder(), self.checkout)
            earlier = [then for used, then in list(self._used.items()) if used.label.exists()]
            if store in self._used or not earlier or folder in earlier:
                self._used[store] = folder
                return store
        raise UnavailableError(f"{self.checkout.root} was moved or deleted; open the project where it is now")

    def _stop(self, store: StoreFolder, address: Address) -> bool:
        try:
            if (channel := self._reach(store, address, "stop")) is None:
                return False
            channel.socket.settimeout(_START_SECONDS)
            with channel, suppress(ConnectionError):  # the engine holds this open until it is gone
                channel.receive_line()
            _require_awake(store, address)
        except (_UnresponsiveError, TimeoutError):
            _kill(store, address)
        return True

    def _reach_or_start(self, store: StoreFolder, purpose: Purpose) -> Channel:
        deadline = time.monotonic() + _START_SECONDS
        start = None
        while time.monotonic() < deadline:
            if channel := self._reach_current(store, purpose):
                return channel
            if start is None or start.exit_code is not None:
                start = launcher.EngineStart(_next_install(store, start), store)
            time.sleep(_POLL_SECONDS)
        raise UnavailableError(f"the engine did not answer in {_START_SECONDS} seconds; see {store.log}")

    def _reach_current(self, store: StoreFolder, purpose: Purpose) -> Channel | None:
        if (address := Address.read(store.address)) is None:
            return None
        if not is_outdated(address.version, address.package, address.changed_at):
            return self._reach(store, address, purpose)
        # Recorded first, so that the old engine's other clients bring up the new one too.
        launcher.newest_install(store.home)
        self._stop(store, address)
        return None

    def _reach(self, store: StoreFolder, address: Address, purpose: Purpose) -> Channel | None:
        try:
            connection = address.dial()
            threading.Thread(
                target=_hang_up_if_suspended, args=[connection, store, address], daemon=True
            ).start()
            channel = self._greet(connection, purpose, address.token)
        except (ConnectionError, FileNotFoundError):
            _require_awake(store, address)
            return None  # the address of an engine that has died
        except PermissionError as error:
            raise _SocketsForbiddenError("a sandbox forbids connecting to the engine") from error
        except (TimeoutError, BlockingIOError) as error:  # the latter once its queue of callers is full
            _require_awake(store, address)
            raise _UnresponsiveError(address, "does not answer") from error
        # An MCP session is only relayed, so it needs nothing of the engine's version.
        if purpose == "api" and self._is_superseded_by(address):
            channel.close()
            program = launcher.program_of_engine(store.home, address.package, address.changed_at)
            if program:
                self.on_superseded(program)
            raise SupersededError(
                f"the engine is from a newer pmb-lsp ({address.version}) than this program ({__version__}). "
                "Upgrade this install if it is a separate one, and start the program again",
                program,
            )
        return channel

    def _is_superseded_by(self, address: Address) -> bool:
        was_reinstalled = (
            address.package == PACKAGE and self._created_at < address.changed_at < time.time_ns()
        )
        return was_reinstalled or is_newer(address.version, __version__)

    def _greet(self, connection: _socket.socket, purpose: Purpose, token: str) -> Channel:
        channel = Channel(connection)
        try:
            channel.greet(token, purpose, str(self.checkout.root), self.author, self.conversation)
        except BaseException:
            channel.close()
            raise
        connection.settimeout(None)
        return channel


class _SocketsForbiddenError(UnavailableError):
    pass


class _UnresponsiveError(UnavailableError):
    def __init__(self, address: Address, state: str) -> None:
        super().__init__(f"the engine (process {address.pid}) {state}; `pmb-lsp stop` ends it")


def _next_install(store: StoreFolder, failed: launcher.EngineStart | None) -> launcher.Install:
    """What to start an engine from, given how the last try ended."""
    if failed and failed.exit_code == launcher.EXIT_NO_SOCKETS:
        raise _SocketsForbiddenError(failed.last_words)
    if failed and failed.exit_code and failed.exit_code > 0:  # below 0 it was killed: just try again
        if failed.exit_code == launcher.EXIT_REFUSED or failed.install == launcher.THIS_INSTALL:
            raise UnavailableError(f"the engine could not start: {failed.last_words}")
        launcher.record_this_install(store.home)  # the newer one is broken
    return launcher.newest_install(store.home)


def _require_awake(store: StoreFolder, address: Address) -> None:
    if launcher.is_suspended(store, address.pid):
        raise _UnresponsiveError(address, "is suspended")


def _hang_up_if_suspended(connection: _socket.socket, store: StoreFolder, address: Address) -> None:
    """Whoever waits on the connection then connects anew, and is told why. A slow engine is waited for."""
    while True:
        time.sleep(_WATCH_SECONDS)
        if connection.fileno() < 0:
            return
        if launcher.is_suspended(store, address.pid):
            with suppress(OSError):  # it has just been closed
                connection.shutdown(socket.SHUT_RDWR)
            return


def _kill(store: StoreFolder, address: Address) -> None:
    """It is not resumed first, or it would carry out requests that were reported as failed."""
    if not launcher.kill(store, address.pid):
        raise UnavailableError(
            f"the engine does not answer and is out of reach; end process {address.pid} where it runs"
        )
