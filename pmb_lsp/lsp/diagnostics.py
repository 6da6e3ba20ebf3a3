"""Underlines, as the user types: code that breaks a rule, a rules file's problems, and hints for lenses."""

import asyncio
import time
from collections.abc import Callable

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from pmb_lsp.contract.rules_files import Problem
from pmb_lsp.contract.views import ViolationView
from pmb_lsp.domain.errors import PmbError
from pmb_lsp.domain.text import printable
from pmb_lsp.lsp import display, rule_lines
from pmb_lsp.lsp.documents import Document
from pmb_lsp.lsp.folders import OpenFile
from pmb_lsp.lsp.link import EngineLink
from pmb_lsp.lsp.preferences import Preferences

_TYPING_PAUSE_SECONDS, _LONG_FILE_PAUSE_SECONDS = 0.15, 0.5
# A rules file is looked at again, since what it names comes and goes, and not every editor reports that.
_REST_SECONDS, _LONGEST_REST_SECONDS = 2, 30
_RESTS_PER_LOOK = 50


class Diagnostics:
    def __init__(
        self, server: LanguageServer, tell: Callable[[str], None], redraw: Callable[[EngineLink], None]
    ) -> None:
        self._redraw = redraw
        self._server = server
        self._tell = tell
        self._latest: dict[str, object] = {}
        self._shown: set[str] = set()

    async def update(self, file: OpenFile, preferences: Preferences) -> None:
        uri, mine = file.document.uri, object()
        self._latest[uri] = mine
        await asyncio.sleep(
            _LONG_FILE_PAUSE_SECONDS if file.last_reading.of_long_file else _TYPING_PAUSE_SECONDS
        )
        if self._latest.get(uri) is not mine:
            return
        try:
            if await rule_lines.catch_up(file):
                self._redraw(file.link)
            on_code = await _on_code(file, preferences)
            problems = await rule_lines.problems_of(file) if preferences.rules else None
            while self._latest.get(uri) is mine:  # else the text has changed again
                self._publish(uri, [*on_code, *(self.of_problem(file, each) for each in problems or ())])
                if problems is None:
                    return
                problems = await self._other_problems(file, problems, mine)
        except PmbError as error:
            self._tell(str(error))

    def of_problem(self, file: OpenFile, problem: Problem) -> types.Diagnostic:
        document, related = file.document, problem["related"]
        is_harmless = problem["kind"] == "repeat"
        found = types.Diagnostic(
            range=document.range_between(*problem["range"]),
            message=printable(problem["message"]),
            severity=types.DiagnosticSeverity.Information
            if is_harmless
            else types.DiagnosticSeverity.Warning,
            source=display.SOURCE,
            code=problem["kind"],
        )
        text_document = self._server.client_capabilities.text_document
        accepted = text_document.publish_diagnostics if text_document else None
        if related and accepted and accepted.related_information:
            if related["path"] == file.path:
                place = types.Location(document.uri, document.range_between(*related["range"]))
            else:  # its text is not at hand to count columns in, so these are its whole lines
                first, _, last, _ = related["range"]
                lines = types.Range(types.Position(first, 0), types.Position(last + 1, 0))
                place = types.Location((file.link.checkout.root / related["path"]).as_uri(), lines)
            found.related_information = [
                types.DiagnosticRelatedInformation(place, printable(related["message"]))
            ]
        return found

    async def _other_problems(
        self, file: OpenFile, known: list[Problem], mine: object
    ) -> list[Problem] | None:
        """Waits until they differ, or another update has taken over. It starts no engine that was stopped."""
        rest: float = _REST_SECONDS
        while True:
            await asyncio.sleep(rest)
            if self._latest.get(file.document.uri) is not mine:
                return None
            began = time.monotonic()
            if file.link.is_engine_running and (found := await rule_lines.problems_of(file)) != known:
                return found
            rest = min(
                max(_RESTS_PER_LOOK * (time.monotonic() - began), _REST_SECONDS), _LONGEST_REST_SECONDS
            )

    def clear(self, uri: str) -> None:
        self._latest.pop(uri, None)
        self._publish(uri, [])

    def _publish(self, uri: str, diagnostics: list[types.Diagnostic]) -> None:
        if diagnostics or uri in self._shown:
            self._server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, diagnostics))
        (self._shown.add if diagnostics else self._shown.discard)(uri)


async def _on_code(file: OpenFile, preferences: Preferences) -> list[types.Diagnostic]:
    found = []
    if preferences.rules:
        violations = await file.link.violations(file.path)
        found += [diagnostic(file.document, each) for each in violations]
    if preferences.hints:
        annotations = await file.link.annotations(file.path)
        found += display.hints(file.document, display.labels_of(annotations))
        if overview := await rule_lines.overview_of(file):
            found += display.hints(file.document, rule_lines.labels(overview))
    return found


def diagnostic(document: Document, violation: ViolationView) -> types.Diagnostic:
    standing = f" · {violation['standing']}" if violation["standing"] else ""
    return types.Diagnostic(
        range=document.range_between(*violation["range"]),
        message=f'Breaks the lesson "{violation["message"]}"{standing}',
        severity=types.DiagnosticSeverity.Warning,
        source=display.SOURCE,
        data={"id": violation["id"]},
    )
