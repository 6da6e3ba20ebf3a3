"""Messages with a button: what a change did, with its Undo, and what the person may want to do next."""

from lsprotocol import types

from pmb_lsp.contract.commands import perform
from pmb_lsp.contract.views import Action
from pmb_lsp.domain.errors import PmbError
from pmb_lsp.domain.text import headline
from pmb_lsp.lsp.link import EngineLink
from pmb_lsp.lsp.messages import ask, tell
from pmb_lsp.lsp.server import MemoryServer

_TEXT_LENGTH = 200


async def offer(server: MemoryServer, link: EngineLink, message: str, action: Action | None) -> None:
    """If the person takes the action, what it did is shown in the same way."""
    if action is None:
        tell(server, message)
    elif await ask(server, message, [action["label"]]):
        try:
            answer = await link.call(lambda api: perform(api, action["command"], action["argument"]))
        except PmbError as error:
            tell(server, f"pmb-lsp: {error}", types.MessageType.Error)
        else:
            await offer(server, link, answer["done"], answer["undo"])


class KeptCorrections:
    """Shows each correction that has become a lesson, once."""

    def __init__(self, server: MemoryServer) -> None:
        self._server = server
        self._shown: set[str] = set()

    async def announce(self, link: EngineLink) -> None:
        for lesson in await link.call(lambda api: api.browsing.just_kept()):
            if lesson["id"] not in self._shown:
                self._shown.add(lesson["id"])
                seen = {"id": lesson["id"], "revision": lesson["revision"]}
                undo = Action(label="Undo", command="pmb.forget", argument=seen)
                message = f"Kept as a lesson: {headline(lesson['content'], _TEXT_LENGTH)}"
                self._server.in_background(offer(self._server, link, message, undo))
