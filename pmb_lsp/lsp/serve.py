"""Puts the language server together and runs it."""

from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, cast

from pmb_lsp.lsp.commands import register_commands
from pmb_lsp.lsp.features import register_displays, register_lifecycle
from pmb_lsp.lsp.outcomes import register_outcomes
from pmb_lsp.lsp.server import MemoryServer
from pmb_lsp.rpc.connector import Connector
from pmb_lsp.rpc.wire import MAX_REQUEST_BYTES, TOO_LARGE
from pmb_lsp.workspace.checkout import Checkout

_CHUNK_BYTES = 1 << 20


class _Bounded:
    """The editor's stream. pygls would make room for whatever length a header names."""

    def __init__(self, source: BinaryIO, server: MemoryServer) -> None:
        self._source = source
        self._server = server

    def readline(self) -> bytes:
        return self._source.readline(_CHUNK_BYTES)

    def read(self, size: int) -> bytes:
        if size <= MAX_REQUEST_BYTES:
            return self._source.read(size)
        while size and (chunk := self._source.read(min(size, _CHUNK_BYTES))):
            size -= len(chunk)
        self._server.soon(self._server.tell_once, TOO_LARGE)
        return b'{"jsonrpc": "2.0", "method": "$/skipped", "params": {}}'  # a server may ignore this


def serve(
    streams: tuple[BinaryIO, BinaryIO],
    connector_for: Callable[[Checkout], Connector],
    default_folder: Path,
    watch_client: Callable[[int], None],
) -> None:
    server = MemoryServer(connector_for)
    register_lifecycle(server, default_folder, watch_client)
    register_displays(server)
    register_outcomes(server)
    register_commands(server)
    server.start_io(cast(BinaryIO, _Bounded(streams[0], server)), streams[1])
    for link in server.folders.links:
        link.close()
