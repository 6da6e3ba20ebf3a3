"""Offers, once, to bring over a memory that may be this project's."""

import asyncio
import logging
import subprocess
import sys

from lsprotocol import types

from pmb_lsp.domain.errors import PmbError
from pmb_lsp.lsp.messages import ask, tell
from pmb_lsp.lsp.server import MemoryServer
from pmb_lsp.rpc.connector import Connector
from pmb_lsp.workspace.home import child_environment

log = logging.getLogger(__name__)

_BRING, _LEAVE = "Bring it over", "Leave it"


async def offer_earlier_memory(server: MemoryServer, connector: Connector) -> None:
    try:
        # The engine prepares the offer when it greets its first client.
        (await asyncio.to_thread(connector.connect, "api")).close()
    except PmbError as error:  # the first request meets it too, and tells the user
        log.info("%s", error)
        return
    offer = connector.take_offer("editor")
    if offer and await ask(server, f"pmb-lsp: {offer['message']}", [_BRING, _LEAVE]) == _BRING:
        finished = await asyncio.to_thread(_import, offer["store"], str(connector.checkout.root))
        if finished.returncode:
            tell(server, f"pmb-lsp: {finished.stderr.strip()}", types.MessageType.Warning)
        else:
            summary = (line for line in finished.stdout.splitlines() if line[:1].isalpha())
            tell(server, " ".join(["pmb-lsp:", *summary]))


def _import(store: str, workspace: str) -> subprocess.CompletedProcess[str]:
    """As a command, since a language server opens no store."""
    return subprocess.run(
        [sys.executable, "-P", "-m", "pmb_lsp", "import", store, "--workspace", workspace],
        env=child_environment(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
