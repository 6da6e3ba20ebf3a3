"""Puts the language server together and runs it."""

import asyncio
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

# Lets the first lenses go ahead, and outlasts a server that Zed starts only to restart it.
_WELCOME_DELAY_SECONDS = 1
_CHUNK_BYTES = 1 << 20


class _WelcomingServer(MemoryServer):
    def __init__(self, connector_for: Callable[[Checkout], Connector]) -> None:
        super().__init__(connector_for)
        self._one_question_at_a_time = asyncio.Lock()

    def add_folder(self, folder: Path | None) -> None:
        super().add_folder(folder)
        if folder and (link := self.folders.link_for(folder)):
            self.in_background(self._welcome(link.connector))

    async def _welcome(self, connector: Connector) -> None:
        await asyncio.sleep(_WELCOME_DELAY_SECONDS)
        from pmb_lsp.lsp.first_start import offer_earlier_memory, welcome

        async with self._one_question_at_a_time:
            await offer_earlier_memory(self, connector)
            await welcome(self, connector)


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
        if self._server.loop:
            self._server.loop.call_soon_threadsafe(self._server.tell_once, TOO_LARGE)
        return b'{"jsonrpc": "2.0", "method": "$/skipped", "params": {}}'  # a server may ignore this


def serve(
    streams: tuple[BinaryIO, BinaryIO],
    connector_for: Callable[[Checkout], Connector],
    default_folder: Path,
    watch_client: Callable[[int], None],
) -> None:
    server = _WelcomingServer(connector_for)
    register_lifecycle(server, default_folder, watch_client)
    register_displays(server)
    register_outcomes(server)
    register_commands(server)
    server.start_io(cast(BinaryIO, _Bounded(streams[0], server)), streams[1])
    for link in server.folders.links:
        link.close()
