"""The engine's socket, which only its user can reach."""

import os
import secrets
import socket
import tempfile
from contextlib import suppress
from pathlib import Path

from pmb_lsp import __version__
from pmb_lsp.domain.errors import UnavailableError
from pmb_lsp.rpc.address import Address
from pmb_lsp.rpc.wire import LOOPBACK
from pmb_lsp.workspace.files import once_free
from pmb_lsp.workspace.mounts import remote_file_system
from pmb_lsp.workspace.registry import StoreFolder

_MAX_SOCKET_PATH_BYTES = 100
_SOCKET_NAME = "engine.sock"
_SHORT_FOLDER_PREFIX = "pmb-lsp-"
_BACKLOG = 512


class SocketsForbiddenError(UnavailableError):
    """A sandbox does not let this process listen."""


def listen(store: StoreFolder) -> tuple[socket.socket, Address]:
    """Only the lock's holder may call this: it removes whatever socket is there."""
    withdraw(store)
    identity = (os.getpid(), __version__, secrets.token_hex(16))
    path = _socket_path(store) if hasattr(socket, "AF_UNIX") else None
    try:
        if path is None:
            listener = socket.create_server((LOOPBACK, 0), backlog=_BACKLOG)
            return listener, Address(*identity, port=listener.getsockname()[1])
        listener = socket.create_server(str(path), family=socket.AddressFamily["AF_UNIX"], backlog=_BACKLOG)
        return listener, Address(*identity, str(path))
    except PermissionError as error:
        if path:
            _remove_socket(path)
        raise SocketsForbiddenError(f"sockets are forbidden here: {error}") from error


def withdraw(store: StoreFolder) -> None:
    address = Address.read(store.address)
    once_free(lambda: store.address.unlink(missing_ok=True))
    _remove_socket(store.path / _SOCKET_NAME)
    # A store that was copied carries the address of the original's engine, which may still be alive.
    if address and address.path and (address.pid == os.getpid() or not _answers(address)):
        remove_socket(address)


def remove_socket(address: Address) -> None:
    if address.path:
        _remove_socket(Path(address.path))


def _socket_path(store: StoreFolder) -> Path:
    path = store.path / _SOCKET_NAME
    # Most shared folders cannot hold a socket.
    if len(os.fsencode(path)) <= _MAX_SOCKET_PATH_BYTES and not remote_file_system(store.path):
        return path
    # Not TMPDIR, which may be as long. Clients read the path from the address file.
    return Path(tempfile.mkdtemp(prefix=_SHORT_FOLDER_PREFIX, dir="/tmp")) / _SOCKET_NAME


def _remove_socket(path: Path) -> None:
    path.unlink(missing_ok=True)
    if path.parent.name.startswith(_SHORT_FOLDER_PREFIX):
        with suppress(FileNotFoundError):  # /tmp is emptied at a restart
            path.parent.rmdir()


def _answers(address: Address) -> bool:
    try:
        address.dial().close()
    except (ConnectionError, FileNotFoundError):
        return False
    except PermissionError:
        return True  # a sandbox hides the answer, so leave it be
    return True
