"""Messages with a button: what a change did, with its Undo, and what the person may want to do next."""

from collections.abc import Awaitable

from lsprotocol import types

from pmb_lsp.contract.commands import perform
from pmb_lsp.contract.views import Action
from pmb_lsp.domain.errors import PmbError
from pmb_lsp.domain.text import headline
from pmb_lsp.lsp.link import EngineLink
from pmb_lsp.lsp.messages import ask, tell
from pmb_lsp.lsp.server import MemoryServer

_TEXT_LENGTH = 200


def start_dialogue(server: MemoryServer, dialogue: Awaitable[None]) -> None:
    """In the background, since a client may time out while the person thinks."""

    async def run() -> None:
        try:
            await dialogue
        except PmbError as error:
            tell(server, f"pmb-lsp: {error}", types.MessageType.Error)

    server.in_background(run())


async def offer(server: MemoryServer, link: EngineLink, message: str, action: Action | None) -> None:
    """If the person takes the action, what it did is shown in the same way."""
    if action is None:
        tell(server, message)
    elif await ask(server, message, [action["label"]]):
        answer = await link.call(lambda api: perform(api, action["command"], action["argument"]))
        await offer(server, link, answer["done"], answer["undo"])


async def announce_kept_lessons(server: MemoryServer, shown: set[str], link: EngineLink) -> None:
    """Shows each correction that has become a lesson, once."""
    for lesson in await link.call(lambda api: api.browsing.just_kept()):
        if lesson["id"] not in shown:
            shown.add(lesson["id"])
            seen = {"id": lesson["id"], "revision": lesson["revision"]}
            undo = Action(label="Undo", command="pmb.forget", argument=seen)
            message = f"Kept as a lesson: {headline(lesson['content'], _TEXT_LENGTH)}"
            start_dialogue(server, offer(server, link, message, undo))
