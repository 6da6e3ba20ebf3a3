"""The language server's state, and how it follows the editor's documents and folders."""

import asyncio
import logging
import sys
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol, lsp_method

from pmb_lsp import __version__
from pmb_lsp.contract.sentences import model_failure_notice
from pmb_lsp.domain.errors import PmbError
from pmb_lsp.lsp.diagnostics import Diagnostics
from pmb_lsp.lsp.documents import Document, path_of
from pmb_lsp.lsp.folders import Folders, OpenFile
from pmb_lsp.lsp.handover import Handover
from pmb_lsp.lsp.link import EngineLink, Retries
from pmb_lsp.lsp.messages import ProgressBar, tell
from pmb_lsp.lsp.preferences import Preferences
from pmb_lsp.rpc.connector import Connector
from pmb_lsp.vectors.model import Model
from pmb_lsp.workspace.checkout import Checkout

log = logging.getLogger(__name__)

_REFRESH_DELAY_SECONDS = 0.02

_Answer = TypeVar("_Answer")


class MemoryServer(LanguageServer):
    def __init__(self, connector_for: Callable[[Checkout], Connector]) -> None:
        super().__init__("pmb-lsp", __version__, protocol_cls=_Protocol)
        self.handover = Handover()
        self._connector_for = connector_for
        self.folders = Folders(self._connector, partial(self.soon, self._note_change))
        self.retries = Retries(self._note_change)
        self.options: dict[str, Any] = {}
        self.welcoming = asyncio.Lock()  # one folder's questions at a time
        self.importing: dict[Path, asyncio.Task[None]] = {}  # by rules file
        self.preferences = Preferences()
        self._client: types.ClientInfo | None = None
        self._display: object = None
        self._has_asked_for_lenses = False
        self.on_engine_change: list[Callable[[EngineLink], Coroutine[Any, Any, None]]] = []
        self._loop: asyncio.AbstractEventLoop | None = None
        # By URI: one file can be open twice, through a symlink.
        self._documents: dict[str, Document] = {}
        self._files: dict[str, OpenFile] = {}
        self.diagnostics = Diagnostics(self, self.tell_once, self._note_change)
        self._indexing = ProgressBar(self, "Indexing the code")
        self._changed: set[EngineLink] = set()
        self._tasks: set[asyncio.Task[None]] = set()
        self._has_inlay_hints = False
        self._told: set[str] = set()
        self._has_tried_download = False

    def supports(self, capability: str) -> Any:
        """What the client declared at a dotted path, or None."""
        found: Any = self.client_capabilities
        for name in capability.split("."):
            found = getattr(found, name, None)
        return found

    def greeted(self, params: types.InitializeParams) -> None:
        self._loop = asyncio.get_running_loop()
        if isinstance(params.initialization_options, dict):
            self.options = params.initialization_options
        self._client = params.client_info

    def asked_for_lenses(self) -> None:
        if not self._has_asked_for_lenses:
            self._has_asked_for_lenses = True
            self.configure(self._display)

    def configure(self, display: object = None) -> None:
        """Settings lie over the initialization options, so one that is removed falls back to them."""
        self._display = display
        defaults = Preferences.suiting(self._client, has_asked_for_lenses=self._has_asked_for_lenses)
        initial = defaults.overridden_by(self.options.get("display"), self.tell_once)
        before, self.preferences = self.preferences, initial.overridden_by(display, self.tell_once)
        if self.preferences != before:
            for link in self.folders.links:
                self._note_change(link)

    def open_file(self, uri: str) -> OpenFile | None:
        return self._files.get(self._as_opened(uri))

    def opened(self, item: types.TextDocumentItem) -> None:
        self._documents[item.uri] = Document(item.uri, item.text, self.workspace.position_codec)
        self._attach(item.uri)

    def changed(self, params: types.DidChangeTextDocumentParams) -> None:
        uri = self._as_opened(params.text_document.uri)
        for change in params.content_changes if uri in self._documents else ():
            self._documents[uri].apply(change)
        if file := self._files.get(uri):
            self._send(file)

    def closed(self, uri: str) -> None:
        uri = self._as_opened(uri)
        self._documents.pop(uri, None)
        self.diagnostics.clear(uri)
        if file := self._files.pop(uri, None):
            place = (file.link, file.path)
            twins = (each for each in self._files.values() if (each.link, each.path) == place)
            file.link.set_buffer(file.path, next((each.document.text for each in twins), None))
            self.folders.close_unused()

    def add_folder(self, folder: Path | None) -> None:
        self.folders.add(folder)
        for uri in self._documents.keys() - self._files.keys():
            self._attach(uri)

    def tell_once(self, message: str) -> None:
        if message not in self._told:
            self._told.add(message)
            tell(self, f"pmb-lsp: {message}", types.MessageType.Warning)

    async def quietly(self, call: Awaitable[_Answer]) -> _Answer | None:
        """None if it fails. An editor asks on every keystroke and save, and would show an error each time."""
        try:
            return await call
        except PmbError as error:
            self.tell_once(str(error))
            return None

    def soon(self, callback: Callable[..., None], *arguments: object) -> None:
        """For other threads."""
        if self._loop and not self._loop.is_closed():
            self._loop.call_soon_threadsafe(callback, *arguments)

    def in_background(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        def finished(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            if not task.cancelled() and task.exception():
                log.warning("background work failed", exc_info=task.exception())

        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(finished)
        return task

    def _as_opened(self, uri: str) -> str:
        if uri in self._documents or (path := path_of(uri)) is None:
            return uri
        return next((opened for opened in self._documents if path_of(opened) == path), uri)

    def _attach(self, uri: str) -> None:
        path = path_of(uri)
        if path and (link := self.folders.link_for(path)) and (relative := link.checkout.relative(path)):
            self._files[uri] = OpenFile(self._documents[uri], link, relative)
            self._send(self._files[uri])

    def _send(self, file: OpenFile) -> None:
        file.link.set_buffer(file.path, file.document.text)
        self.in_background(self.diagnostics.update(file, self.preferences))

    def _connector(self, checkout: Checkout) -> Connector:
        return replace(self._connector_for(checkout), on_superseded=partial(self.soon, self._hand_over))

    def _hand_over(self, program: list[str]) -> None:
        if (writer := self.protocol.writer) and not self.handover.has_begun:
            self.handover.begin([*program, *sys.argv[1:]], self._documents.values(), writer.write)
            for link in self.folders.links:
                link.close()

    async def _download_model(self, link: EngineLink) -> None:
        """Shows the download, and retries it with the editor's own proxies and certificates."""
        if self._has_tried_download or (wanted := link.missing_model) is None:
            return
        self._has_tried_download = True
        try:
            await ProgressBar(self, "Downloading the search model").follow(Model(*wanted).fetch)
            await link.call(lambda api: api.admin.warm())
        except PmbError as error:
            self.tell_once(model_failure_notice(error))

    def _note_change(self, link: EngineLink) -> None:
        if not self._changed:
            self.in_background(self._refresh())
        self._changed.add(link)

    async def _refresh(self) -> None:
        await asyncio.sleep(_REFRESH_DELAY_SECONDS)  # a burst of writes needs one redraw
        changed, self._changed = self._changed, set()
        for link in changed.intersection(self.folders.links):
            for problem in link.settings_problems:
                self.tell_once(problem)
            for react in (self._download_model, *self.on_engine_change):
                self.in_background(react(link))
        for file in self._files.values():
            if file.link in changed:
                self.in_background(self.diagnostics.update(file, self.preferences))
        indexing = (link.indexing for link in self.folders.links)
        self.in_background(self._indexing.show(*max(indexing, key=lambda each: each[1], default=(0, 0))))
        if self.options.get("changeNotifications"):
            self.protocol.notify("pmb/changed", {})
        if self.supports("workspace.code_lens.refresh_support"):
            self.workspace_code_lens_refresh(None)
        had_inlay_hints, self._has_inlay_hints = self._has_inlay_hints, self.preferences.inlay_hints
        can_refresh = self.supports("workspace.inlay_hint.refresh_support")
        if can_refresh and (had_inlay_hints or self._has_inlay_hints):
            self.workspace_inlay_hint_refresh(None)


class _Protocol(LanguageServerProtocol):
    """Sends document events to our `Document`, and every message to the successor after an upgrade."""

    _server: MemoryServer

    def structure_message(self, data: dict[str, Any]) -> Any:
        if "jsonrpc" in data:  # pygls calls this for each object inside a message too
            self._server.handover.hear(data)
        return data if self._server.handover.has_begun else super().structure_message(data)

    def handle_message(self, message: Any) -> None:
        if not self._server.handover.has_begun:
            super().handle_message(message)

    def _send_data(self, data: Any) -> None:
        if not self._server.handover.has_begun:
            if not hasattr(data, "method"):
                self._server.handover.answered(getattr(data, "id", None))
            super()._send_data(data)

    @lsp_method(types.TEXT_DOCUMENT_DID_OPEN)
    def lsp_text_document__did_open(self, params: types.DidOpenTextDocumentParams) -> None:
        self._server.opened(params.text_document)

    @lsp_method(types.TEXT_DOCUMENT_DID_CHANGE)
    def lsp_text_document__did_change(self, params: types.DidChangeTextDocumentParams) -> None:
        self._server.changed(params)

    @lsp_method(types.TEXT_DOCUMENT_DID_CLOSE)
    def lsp_text_document__did_close(self, params: types.DidCloseTextDocumentParams) -> None:
        self._server.closed(params.text_document.uri)
