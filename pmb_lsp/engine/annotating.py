"""What an editor draws on a file."""

from itertools import islice

from pmb_lsp.code.anchors.location import Location
from pmb_lsp.code.rules import is_allowed, violations
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.contract.views import Annotation, Change, ViolationView
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.text import headline
from pmb_lsp.engine.evidence.editor_turns import EditorTurns
from pmb_lsp.engine.placing import Placing
from pmb_lsp.engine.service import BRIEFLY
from pmb_lsp.evidence.wording import summary

_HEADLINE_LENGTH = 60
_MESSAGE_LENGTH = 300
_MAX_VIOLATIONS = 100  # of one rule in one file
# Short, because a watcher that has died is noticed only between waits.
_WAIT_SECONDS = 2
_PROGRESS_SECONDS = 0.5


class Annotating(Placing):
    def set_buffer(self, *, path: str, text: str | None) -> None:
        sources, who = self.engine.sources, (self.caller.connection, self.caller.checkout)
        with self.engine.locked():
            is_opening = not sources.is_open_in(*who, path)
            before = None if is_opening else sources.buffer(*who, path)
            sources.set_buffer(*who, path, text)
        if before and text is not None:
            EditorTurns(self.engine, self.caller.checkout, self._memories_on).note_change(before, text)
        if is_opening and self.tracker.locator.has_outdated_files():
            self.tracker.settle(BRIEFLY)  # code may just have been moved into this file
        self.tracker.nudge()

    def note_save(self, *, path: str) -> None:
        EditorTurns(self.engine, self.caller.checkout, self._memories_on).note_save(path)

    def annotations(self, *, path: str) -> list[Annotation]:
        if (source := self._newest_text(path)) is None:
            return []
        placed = self._memories_on(source)
        with self.engine.locked():
            evidence = self.engine.ledger.evidence
            summaries = {m.id: summary(evidence(m, at.state)) for m, at in placed if m.is_lesson}
        return [
            _annotation(memory, location, summaries.get(memory.id), source) for memory, location in placed
        ]

    def violations(self, *, path: str) -> list[ViolationView]:
        with self.engine.locked():
            ruled = self.engine.catalog.ruled()
            standings = {each.id: self.engine.ledger.trial_standing(each) for each in ruled}
        if not ruled or (source := self._newest_text(path)) is None:
            return []
        scopes = {memory.id: location.lines for memory, location in self._memories_on(source)}
        found = []
        for lesson in ruled:
            lines = scopes.get(lesson.id) if lesson.chosen_anchor else range(len(source.lines))
            broken = violations(lesson.details["rule"], source) if lines else []
            flagged = (
                each
                for each in broken
                if lines and each.line in lines and not is_allowed(lesson, source, each.line)
            )
            message = headline(lesson.content, _MESSAGE_LENGTH)
            found += [
                ViolationView(id=lesson.id, message=message, standing=standings[lesson.id], range=each)
                for each in islice(flagged, _MAX_VIOLATIONS)
            ]
        return found

    def wait_for_change(self, *, since: int) -> Change:
        indexer, vectors = self.tracker.indexer, self.engine.vectors
        count = self.engine.changes.wait(since, _PROGRESS_SECONDS if indexer.progress[1] else _WAIT_SECONDS)
        model, wanted = vectors.model, vectors.state in ("downloading", "failed")
        missing = (model.name, model.backend) if model and wanted and not model.folder.is_dir() else None
        return {
            "count": count,
            "missing_model": missing,
            "indexing": indexer.progress,
            "settings_problems": list(self.engine.settings.problems),
        }


def _annotation(memory: Memory, location: Location, evidence: str | None, source: Source) -> Annotation:
    return {
        "id": memory.id,
        "revision": memory.revision,
        "kind": memory.kind,
        "is_lesson": memory.is_lesson,
        "headline": headline(memory.content, _HEADLINE_LENGTH),
        "summary": evidence,
        "pinned": memory.pinned,
        "inferred": location.anchor.inferred,
        "whole_file": location.anchor.kind in ("file", "glob"),
        "stale": location.stale,
        "spans": [*location.spans] or [source.whole_line(0)],
    }
