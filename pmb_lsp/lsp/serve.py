"""Puts the language server together and runs it."""

from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from pmb_lsp.lsp.commands import register_commands
from pmb_lsp.lsp.features import register_displays, register_lifecycle
from pmb_lsp.lsp.outcomes import register_outcomes
from pmb_lsp.lsp.server import MemoryServer
from pmb_lsp.rpc.connector import Connector
from pmb_lsp.workspace.checkout import Checkout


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
    server.start_io(*streams)
