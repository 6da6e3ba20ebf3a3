"""The language server's connection to one checkout's engine, and its retries after a failure."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar
from weakref import WeakKeyDictionary

from pmb_lsp.contract.api import Api
from pmb_lsp.contract.views import Annotation, Change, ViolationView
from pmb_lsp.domain.errors import PmbError, UnavailableError
from pmb_lsp.rpc.client import Client
from pmb_lsp.rpc.connector import Connector
from pmb_lsp.rpc.wire import Channel
from pmb_lsp.workspace.files import MAX_SOURCE_BYTES

log = logging.getLogger(__name__)

_Answer = TypeVar("_Answer")

_LONG_FILE_LENGTH = 100_000
_LOOK_FOR_ENGINE_SECONDS = 0.5
# An engine that cannot start is not tried again for every keystroke.
RETRY_SECONDS = 3

_LONGEST_PAUSE_SECONDS = 300


class EngineLink:
    """Calls run in order on a thread of this link's own, so a slow engine holds up no other folder."""

    def __init__(self, connector: Connector, on_change: Callable[["EngineLink"], None]) -> None:
        self.connector = connector
        self.checkout = connector.checkout
        self.missing_model: tuple[str, str] | None = None
        self.indexing = (0, 0)
        self.settings_problems: list[str] = []
        self.is_engine_running = False
        self._on_change = on_change
        self._calls = ThreadPoolExecutor(max_workers=1)
        self._client = Client(self._connect, self._resend_buffers)
        self._slow_calls = ThreadPoolExecutor(max_workers=1)
        self._slow_client = Client(self._connect)
        self._long_calls = ThreadPoolExecutor(max_workers=1)
        self._long_client = Client(self._connect)
        self._buffers: dict[str, str] = {}
        self._unsent: set[str] = set()
        self._holder: int | None = None  # of those texts, as the engine knows it
        self._failure: tuple[float, UnavailableError] | None = None
        self._closed = False
        self._engine_started = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    @property
    def has_buffers(self) -> bool:
        return bool(self._buffers)

    async def call(self, action: Callable[[Api], _Answer]) -> _Answer:
        """Run an action once the engine has this editor's text."""
        return await asyncio.wrap_future(self._calls.submit(self._run, action))

    async def call_aside(self, action: Callable[[Api], _Answer]) -> _Answer:
        """For what may be slow: on a second connection, so that lenses do not queue behind it."""
        await self.call(lambda _: None)
        return await asyncio.wrap_future(self._slow_calls.submit(action, self._slow_client.api))

    async def call_about_rules(self, action: Callable[[Api], _Answer]) -> _Answer:
        """On a third connection: a long rules file is read at every key, and other files must not wait."""
        return await asyncio.wrap_future(self._long_calls.submit(action, self._long_client.api))

    async def annotations(self, path: str) -> list[Annotation]:
        return await self._call_about(
            path, lambda api: api.editor.annotations(path=path, holder=self._holder)
        )

    async def violations(self, path: str) -> list[ViolationView]:
        return await self._call_about(path, lambda api: api.editor.violations(path=path, holder=self._holder))

    def set_buffer(self, path: str, text: str | None) -> None:
        if text is None:
            self._buffers.pop(path, None)
        else:
            self._buffers[path] = text
        self._unsent.add(path)
        self._calls.submit(self._send_quietly)

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        for calls, client in (
            (self._calls, self._client),
            (self._slow_calls, self._slow_client),
            (self._long_calls, self._long_client),
        ):
            calls.submit(client.close)
            calls.shutdown(wait=False)

    async def _call_about(self, path: str, action: Callable[[Api], _Answer]) -> _Answer:
        """A long source file takes a while to parse at a key, so it too goes on the third connection."""
        if len(self._buffers.get(path, "")) < _LONG_FILE_LENGTH:
            return await self.call(action)
        await self.call(lambda _: None)
        return await self.call_about_rules(action)

    def _run(self, action: Callable[[Api], _Answer]) -> _Answer:
        self._send_buffers()
        return action(self._client.api)

    def _send_buffers(self) -> None:
        while self._unsent:
            path = self._unsent.pop()
            text = self._buffers.get(path)
            is_source = text is not None and len(text) <= MAX_SOURCE_BYTES  # as on disk
            self._holder = self._client.api.editor.set_buffer(path=path, text=text if is_source else None)
            # Connecting resends the newest text first, which this older one has then replaced.
            if self._buffers.get(path) is not text:
                self._unsent.add(path)

    def _send_quietly(self) -> None:
        try:
            self._send_buffers()
        except PmbError as error:  # the next request meets it too, and tells the user
            log.info("%s", error)

    def _resend_buffers(self) -> None:
        self._unsent.update(list(self._buffers))
        self._send_buffers()

    def _connect(self) -> Channel:
        if self._failure and time.monotonic() < self._failure[0]:
            raise self._failure[1]
        try:
            channel = self.connector.connect("api")
        except UnavailableError as error:
            self._failure = (time.monotonic() + RETRY_SECONDS, error)
            raise
        self._engine_started.set()
        return channel

    def _watch(self) -> None:
        """Never starts an engine: whoever changes something will, so `pmb-lsp stop` can stick."""
        while not self._closed:
            try:
                if channel := self.connector.connect_if_running("api"):
                    self.is_engine_running = True
                    self._follow(channel)
            except (PmbError, OSError) as error:
                log.info("lost sight of the engine: %s", error)
            self.is_engine_running = False
            self._engine_started.wait(_LOOK_FOR_ENGINE_SECONDS)
            self._engine_started.clear()

    def _follow(self, channel: Channel) -> None:
        seen = -1
        with channel:
            while not self._closed:
                latest: Change = channel.call("editor.wait_for_change", {"since": seen})
                if self._closed:
                    return
                if seen == -1:  # a new engine has not seen this editor's text
                    self._unsent.update(list(self._buffers))
                    self._calls.submit(self._send_quietly)
                if latest["count"] != seen or tuple(latest["indexing"]) != self.indexing:
                    self.indexing = (latest["indexing"][0], latest["indexing"][1])
                    self.missing_model = latest["missing_model"]
                    self.settings_problems = latest["settings_problems"]
                    self._on_change(self)
                seen = latest["count"]


class Retries:
    """Has the editor ask again after a failure: left alone, it keeps the empty answer until the next edit.

    Each pause doubles, since asking may start an engine that fails again.
    """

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
