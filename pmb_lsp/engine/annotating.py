"""What an editor draws on a file."""

from pmb_lsp.code.placement import place
from pmb_lsp.code.source import Source
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.text import headline
from pmb_lsp.earned.wording import summary
from pmb_lsp.engine.service import Service
from pmb_lsp.rpc.views import Annotation, Change

_HEADLINE_LENGTH = 60
# Short, because a watcher that has died is noticed only between waits.
_WAIT_SECONDS = 2


class Annotating(Service):
    def set_buffer(self, *, path: str, text: str | None) -> None:
        with self.engine.locked():
            self.engine.sources.set_buffer(self.caller.connection, self.caller.checkout, path, text)

    def annotations(self, *, path: str) -> list[Annotation]:
        with self.engine.locked():
            memories = self.engine.catalog.anchored_to(path)
            summaries = {m.id: summary(self.engine.ledger.evidence(m)) for m in memories if m.is_lesson}
        source = self._newest_text(path) if memories else None
        return (
            [_annotation(memory, summaries.get(memory.id), source) for memory in memories] if source else []
        )

    def wait_for_change(self, *, since: int) -> Change:
        count = self.engine.changes.wait(since, _WAIT_SECONDS)
        model, wanted = self.engine.vectors.model, self.engine.vectors.state in ("downloading", "failed")
        missing = (model.name, model.backend) if model and wanted and not model.folder.is_dir() else None
        return {"count": count, "missing_model": missing}


def _annotation(memory: Memory, evidence: str | None, source: Source) -> Annotation:
    assert memory.anchor is not None
    placement = place(memory.anchor, source)
    return {
        "id": memory.id,
        "kind": memory.kind,
        "is_lesson": memory.is_lesson,
        "headline": headline(memory.content, _HEADLINE_LENGTH),
        "summary": evidence,
        "pinned": memory.pinned,
        "stale": placement.stale,
        "spans": [(span.line, span.start, span.end) for span in placement.spans],
    }
