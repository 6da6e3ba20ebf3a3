"""Messages and questions, which every client can show. They quote memories, paths and errors."""

from collections.abc import Sequence

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from pmb_lsp.domain.text import printable


def tell(server: LanguageServer, message: str, kind: types.MessageType = types.MessageType.Info) -> None:
    server.window_show_message(types.ShowMessageParams(kind, _inert(message)))


async def ask(server: LanguageServer, question: str, choices: Sequence[str]) -> str | None:
    """None if the question was dismissed."""
    actions = [types.MessageActionItem(choice) for choice in choices]
    reply = await server.window_show_message_request_async(
        types.ShowMessageRequestParams(types.MessageType.Info, _inert(question), actions)
    )
    return reply.title if reply and reply.title in choices else None


def _inert(message: str) -> str:
    """VS Code makes [text](target) a live link, which may run a command."""
    return printable(message).replace("](", "]\u200b(")
