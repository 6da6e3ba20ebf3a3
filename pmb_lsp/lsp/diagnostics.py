"""Underlines, as the user types, code that breaks a rule and, where hints are on, code with a memory."""

import asyncio
from collections.abc import Callable

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from pmb_lsp.contract.views import ViolationView
from pmb_lsp.domain.errors import PmbError
from pmb_lsp.lsp import display
from pmb_lsp.lsp.documents import Document
from pmb_lsp.lsp.folders import OpenFile
from pmb_lsp.lsp.preferences import Preferences

_TYPING_PAUSE_SECONDS = 0.15


class Diagnostics:
    def __init__(self, server: LanguageServer, tell: Callable[[str], None]) -> None:
        self._server = server
        self._tell = tell
        self._latest: dict[str, object] = {}
        self._shown: set[str] = set()

    async def update(self, file: OpenFile, preferences: Preferences) -> None:
        uri, mine = file.document.uri, object()
        self._latest[uri] = mine
        await asyncio.sleep(_TYPING_PAUSE_SECONDS)
        if self._latest.get(uri) is not mine:
            return
        try:
            found = await _diagnostics(file, preferences)
        except PmbError as error:
            self._tell(str(error))
            return
        if self._latest.get(uri) is mine:  # else the text has changed again
            self._publish(uri, found)

    def clear(self, uri: str) -> None:
        self._latest.pop(uri, None)
        self._publish(uri, [])

    def _publish(self, uri: str, diagnostics: list[types.Diagnostic]) -> None:
        if diagnostics or uri in self._shown:
            self._server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, diagnostics))
        (self._shown.add if diagnostics else self._shown.discard)(uri)


async def _diagnostics(file: OpenFile, preferences: Preferences) -> list[types.Diagnostic]:
    found = []
    if preferences.rules:
        violations = await file.link.call(lambda api: api.editor.violations(path=file.path))
        found += [diagnostic(file.document, each) for each in violations]
    if preferences.hints:
        annotations = await file.link.call(lambda api: api.editor.annotations(path=file.path))
        found += display.hints(file.document, annotations)
    return found


def diagnostic(document: Document, violation: ViolationView) -> types.Diagnostic:
    line, start, end_line, end = violation["range"]
    standing = f" · {violation['standing']}" if violation["standing"] else ""
    return types.Diagnostic(
        range=types.Range(document.range(line, start, start).start, document.range(end_line, end, end).end),
        message=f'Breaks the lesson "{violation["message"]}"{standing}',
        severity=types.DiagnosticSeverity.Warning,
        source=display.SOURCE,
        data={"id": violation["id"]},
    )
