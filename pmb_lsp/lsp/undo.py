"""Offers to take back what has just happened to a memory."""

from pmb_lsp.contract.views import MemoryView
from pmb_lsp.domain.text import headline
from pmb_lsp.lsp.link import EngineLink
from pmb_lsp.lsp.messages import ask
from pmb_lsp.lsp.server import MemoryServer

_TEXT_LENGTH = 200


class KeptCorrections:
    """Shows each correction that has become a lesson, once."""

    def __init__(self, server: MemoryServer) -> None:
        self._server = server
        self._shown: set[str] = set()

    async def announce(self, link: EngineLink) -> None:
        for lesson in await link.call(lambda api: api.browsing.just_kept()):
            if lesson["id"] not in self._shown:
                self._shown.add(lesson["id"])
                self._server.in_background(offer_undo(self._server, link, "Kept as a lesson", lesson))


async def offer_undo(
    server: MemoryServer, link: EngineLink, what: str, memory: MemoryView, also: str | None = None
) -> None:
    message = f"{what}: {headline(memory['content'], _TEXT_LENGTH)}"
    if await ask(server, f"{message} · {also}" if also else message, ["Undo"]):
        is_live = memory["state"] == "live"
        await link.call(
            lambda api: (api.corrections.forget if is_live else api.corrections.restore)(
                memory_id=memory["id"]
            )
        )
