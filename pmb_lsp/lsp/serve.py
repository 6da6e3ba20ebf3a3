"""Puts the language server together and runs it."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from pmb_lsp.lsp.commands import register_commands
from pmb_lsp.lsp.features import register_displays, register_lifecycle
from pmb_lsp.lsp.outcomes import register_outcomes
from pmb_lsp.lsp.server import MemoryServer
from pmb_lsp.rpc.connector import Connector
from pmb_lsp.workspace.checkout import Checkout

# Lets the first lenses go ahead, and outlasts a server that Zed starts only to restart it.
_WELCOME_DELAY_SECONDS = 1


class _WelcomingServer(MemoryServer):
    _one_question_at_a_time = asyncio.Lock()

    def add_folder(self, folder: Path | None) -> None:
        super().add_folder(folder)
        if folder and (link := self.folders.link_for(folder)):
            self.in_background(self._welcome(link.connector))

    async def _welcome(self, connector: Connector) -> None:
        await asyncio.sleep(_WELCOME_DELAY_SECONDS)
        from pmb_lsp.lsp.first_start import welcome

        async with self._one_question_at_a_time:
            await welcome(self, connector)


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
    server.start_io(*streams)
