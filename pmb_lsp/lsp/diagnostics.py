"""Underlines code that breaks a lesson's rule, as the user types."""

import asyncio
import logging

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from pmb_lsp.domain.errors import PmbError
from pmb_lsp.lsp.documents import Document
from pmb_lsp.lsp.folders import OpenFile
from pmb_lsp.rpc.views import ViolationView

log = logging.getLogger(__name__)

_TYPING_PAUSE_SECONDS = 0.15


class Diagnostics:
    def __init__(self, server: LanguageServer) -> None:
        self._server = server
        self._latest: dict[str, object] = {}
        self._shown: set[str] = set()

    async def update(self, file: OpenFile) -> None:
        uri, mine = file.document.uri, object()
        self._latest[uri] = mine
        await asyncio.sleep(_TYPING_PAUSE_SECONDS)
        if self._latest.get(uri) is not mine:
            return
        try:
            found = await file.link.call(lambda api: api.editor.violations(path=file.path))
        except PmbError as error:  # the lens request meets it too, and tells the user
            log.info("%s", error)
            return
        if self._latest.get(uri) is mine:  # else the text has changed again
            self._publish(uri, [diagnostic(file.document, each) for each in found])

    def clear(self, uri: str) -> None:
        self._latest.pop(uri, None)
        self._publish(uri, [])

    def _publish(self, uri: str, diagnostics: list[types.Diagnostic]) -> None:
        if diagnostics or uri in self._shown:
            self._server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, diagnostics))
        (self._shown.add if diagnostics else self._shown.discard)(uri)


def diagnostic(document: Document, violation: ViolationView) -> types.Diagnostic:
    line, start, end_line, end = violation["range"]
    return types.Diagnostic(
        range=types.Range(document.range(line, start, start).start, document.range(end_line, end, end).end),
        message=f'Breaks the lesson "{violation["message"]}"',
        severity=types.DiagnosticSeverity.Warning,
        source="pmb-lsp",
        data={"id": violation["id"]},
    )
