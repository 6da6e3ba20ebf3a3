"""Shows the model's download in the editor, and retries it with the editor's own proxies and certificates."""

import asyncio
from collections.abc import Callable

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from pmb_lsp.domain.errors import PmbError
from pmb_lsp.lsp.link import EngineLink
from pmb_lsp.vectors.model import Model

_TOKEN = "pmb-lsp/model"


class ModelDownload:
    def __init__(self, server: LanguageServer, tell: Callable[[str], None]) -> None:
        self._server = server
        self._tell = tell
        self._tried = False

    async def help_if_needed(self, link: EngineLink) -> None:
        if self._tried or (wanted := link.missing_model) is None:
            return
        self._tried = True
        try:
            await self._fetch(Model(*wanted))
            await link.call(lambda api: api.admin.warm())
        except PmbError as error:
            self._tell(f"Searching by words only: {error}. `pmb-lsp warmup` tries again.")

    async def _fetch(self, model: Model) -> None:
        window = self._server.client_capabilities.window
        if not (window and window.work_done_progress):
            await asyncio.to_thread(model.fetch)
            return
        progress, loop = self._server.work_done_progress, asyncio.get_running_loop()

        def report(done: int, total: int) -> None:
            step = types.WorkDoneProgressReport(percentage=100 * done // total)
            loop.call_soon_threadsafe(progress.report, _TOKEN, step)

        await progress.create_async(_TOKEN)
        progress.begin(
            _TOKEN, types.WorkDoneProgressBegin(title="Downloading the search model", percentage=0)
        )
        try:
            await asyncio.to_thread(model.fetch, report)
        finally:
            progress.end(_TOKEN, types.WorkDoneProgressEnd())
