"""Shows the model's download in the editor, and retries it with the editor's own proxies and certificates."""

import asyncio
from collections.abc import Callable

from pygls.lsp.server import LanguageServer

from pmb_lsp.contract.sentences import model_failure_notice
from pmb_lsp.domain.errors import PmbError
from pmb_lsp.lsp.link import EngineLink
from pmb_lsp.lsp.messages import ProgressBar
from pmb_lsp.vectors.model import Model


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
            self._tell(model_failure_notice(error))

    async def _fetch(self, model: Model) -> None:
        bar, loop = ProgressBar(self._server, "Downloading the search model"), asyncio.get_running_loop()

        def report(done: int, total: int) -> None:
            asyncio.run_coroutine_threadsafe(bar.show(done, total), loop).result()

        await bar.show(0, 1)
        try:
            await asyncio.to_thread(model.fetch, report)
        finally:
            await bar.show(0, 0)
