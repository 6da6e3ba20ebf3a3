"""Has the editor ask again after a failure: left alone, it keeps the empty answer until the next edit."""

import asyncio
from collections.abc import Callable
from weakref import WeakKeyDictionary

from pmb_lsp.lsp.link import RETRY_SECONDS, EngineLink

_LONGEST_PAUSE_SECONDS = 300


class Retries:
    """Each pause doubles, since asking may start an engine that fails again."""

    def __init__(self, redraw: Callable[[EngineLink], None]) -> None:
        self._redraw = redraw
        self._pauses: WeakKeyDictionary[EngineLink, float] = WeakKeyDictionary()
        self._waiting: set[EngineLink] = set()

    def failed(self, link: EngineLink) -> None:
        if link not in self._waiting:
            self._waiting.add(link)
            pause = self._pauses.get(link, RETRY_SECONDS)
            self._pauses[link] = min(2 * pause, _LONGEST_PAUSE_SECONDS)
            asyncio.get_running_loop().call_later(pause, self._retry, link)

    def answered(self, link: EngineLink) -> None:
        self._pauses.pop(link, None)

    def _retry(self, link: EngineLink) -> None:
        self._waiting.remove(link)
        self._redraw(link)
