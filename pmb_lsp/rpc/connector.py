"""Reaches a repository's engine, starting or replacing it where needed."""

import socket
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from pmb_lsp.domain.author import PERSON
from pmb_lsp.domain.errors import UnavailableError
from pmb_lsp.rpc import launcher
from pmb_lsp.rpc.address import Address
from pmb_lsp.rpc.hello import Hello, Purpose
from pmb_lsp.rpc.wire import Channel, is_newer, result_of
from pmb_lsp.workspace.checkout import Checkout
from pmb_lsp.workspace.home import home_folder
from pmb_lsp.workspace.registry import StoreFolder, find_store, open_store

_START_SECONDS = 60
_POLL_SECONDS = 0.01

# Runs the engine inside this process, and gives a socket to it.
InProcess = Callable[[StoreFolder], socket.socket]


@dataclass(frozen=True, slots=True)
class Connector:
    checkout: Checkout
    in_process: InProcess
    author: str = PERSON
    conversation: str | None = None

    def connect(self, purpose: Purpose) -> Channel:
        if not self.checkout.root.is_dir():  # or it would be given a new, empty store
            raise UnavailableError(
                f"{self.checkout.root} was moved or deleted; open the project where it is now"
            )
        try:
            store = open_store(home_folder(), self.checkout)
            try:
                return self._reach_or_start(store, purpose)
            except _SocketsForbiddenError:
                return self._greet(self.in_process(store), purpose, token="")
        except OSError as error:
            raise UnavailableError(f"cannot use the memory in {home_folder()}: {error}") from error

    def connect_if_running(self, purpose: Purpose) -> Channel | None:
        store = find_store(home_folder(), self.checkout)
        address = store and Address.read(store.address)
        return self._reach(address, purpose) if address else None

    def wake(self) -> None:
        """Start the engine of a repository that has a memory, without waiting for it."""
        with suppress(OSError):  # the first request meets it too, and tells the user
            store = find_store(home_folder(), self.checkout)
            if store and not store.address.exists():
                launcher.EngineStart(launcher.newest_install(store.home), store)

    def stop_engine(self) -> bool:
        """Ask the engine to finish its work and exit, and wait until it has. False if none runs."""
        if channel := self.connect_if_running("stop"):
            _await_exit(channel)
        return channel is not None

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
        if not is_newer(launcher.THIS_INSTALL.version, address.version):
            return self._reach(address, purpose)
        # Recorded first, so that the old engine's other clients bring up the new one too.
        launcher.newest_install(store.home)
        if channel := self._reach(address, "stop"):
            _await_exit(channel)
        return None

    def _reach(self, address: Address, purpose: Purpose) -> Channel | None:
        try:
            return self._greet(address.dial(), purpose, address.token)
        except (ConnectionError, FileNotFoundError):
            return None  # the address of an engine that has died
        except PermissionError as error:
            raise _SocketsForbiddenError("a sandbox forbids connecting to the engine") from error
        except TimeoutError as error:
            raise UnavailableError(f"the engine (process {address.pid}) does not answer") from error

    def _greet(self, connection: socket.socket, purpose: Purpose, token: str) -> Channel:
        channel = Channel(connection)
        hello = Hello(
            token=token,
            purpose=purpose,
            checkout=str(self.checkout.root),
            author=self.author,
            conversation=self.conversation,
        )
        try:
            channel.send(hello)
            result_of(channel.receive())
        except BaseException:
            channel.close()
            raise
        connection.settimeout(None)
        return channel


class _SocketsForbiddenError(UnavailableError):
    pass


def _next_install(store: StoreFolder, failed: launcher.EngineStart | None) -> launcher.Install:
    """What to start an engine from, given how the last try ended."""
    if failed and failed.exit_code == launcher.EXIT_NO_SOCKETS:
        raise _SocketsForbiddenError(failed.last_words)
    if failed and failed.exit_code and failed.exit_code > 0:  # below 0 it was killed: just try again
        if failed.exit_code == launcher.EXIT_REFUSED or failed.install == launcher.THIS_INSTALL:
            raise UnavailableError(f"the engine could not start: {failed.last_words}")
        launcher.record_this_install(store.home)  # the newer one is broken
    return launcher.newest_install(store.home)


def _await_exit(channel: Channel) -> None:
    channel.socket.settimeout(_START_SECONDS)
    with channel, suppress(ConnectionError):  # the engine holds this open until it is gone
        channel.receive_line()
