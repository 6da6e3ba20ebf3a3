"""Messages, questions and progress bars. They quote memories, paths and errors, which must stay inert."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from pmb_lsp.domain.text import printable

_Answer = TypeVar("_Answer")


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


class ProgressBar:
    def __init__(self, server: LanguageServer, title: str) -> None:
        self._server = server
        self._title = title
        self._in_order = asyncio.Lock()
        self._bars = 0
        self._token: str | None = None

    async def show(self, done: int, total: int) -> None:
        """A total of 0 takes the bar away."""
        window, progress = self._server.client_capabilities.window, self._server.work_done_progress
        async with self._in_order:
            if total and not self._token and window and window.work_done_progress:
                self._bars += 1
                token = f"pmb-lsp/{self._title}/{self._bars}"
                await progress.create_async(token)
                progress.begin(token, types.WorkDoneProgressBegin(title=self._title, percentage=0))
                self._token = token
            if self._token and total:
                progress.report(self._token, types.WorkDoneProgressReport(percentage=100 * done // total))
            elif self._token:
                progress.end(self._token, types.WorkDoneProgressEnd())
                self._token = None

    async def follow(self, work: Callable[[Callable[[int, int], None]], _Answer]) -> _Answer:
        """Runs the work on a thread, and gives it a function to report its progress with."""
        loop, abandoned = asyncio.get_running_loop(), threading.Event()

        def report(done: int, total: int) -> None:
            if abandoned.is_set():  # or this thread would keep the server alive after its editor
                raise asyncio.CancelledError
            asyncio.run_coroutine_threadsafe(self.show(done, total), loop)

        await self.show(0, 1)
        try:
            return await asyncio.to_thread(work, report)
        finally:
            abandoned.set()
            await self.show(0, 0)
