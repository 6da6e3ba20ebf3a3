"""An MCP session whose workspace may be known only later. Until then, the tools are listed but refuse."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress

from pmb_lsp.contract.timings import Timings
from pmb_lsp.domain.errors import UnavailableError
from pmb_lsp.rpc.client import Client
from pmb_lsp.rpc.connector import Connector
from pmb_lsp.rpc.wire import Channel


def connect_when_known(find: Callable[[], Connector]) -> Channel:
    try:
        connector = find()
    except UnavailableError:
        ours, theirs = socket.socketpair()
        threading.Thread(target=_stand_in, args=[theirs, find], daemon=True).start()
        return Channel(ours)
    return connector.connect("mcp")


def _stand_in(connection: socket.socket, find: Callable[[], Connector]) -> None:
    from pmb_lsp.mcp.server import serve_connection

    def refuse_or_leave() -> Channel:
        find()
        # As after an engine's restart, the relay connects again and repeats the call.
        connection.shutdown(socket.SHUT_RDWR)
        raise UnavailableError("the workspace is known now")

    with connection, suppress(ConnectionError):
        serve_connection(connection, lambda *_: Client(refuse_or_leave).api, Timings())
