"""The way from a memory back to the conversation that it came from."""

from pmb_lsp.code.files import list_files
from pmb_lsp.domain.redaction import redact
from pmb_lsp.domain.text import clip
from pmb_lsp.engine.service import Service
from pmb_lsp.recall.documents import search_markdown
from pmb_lsp.recall.search import MAX_QUERY_LENGTH
from pmb_lsp.rpc.history import Origin, PassageView
from pmb_lsp.workspace.files import read_source

_MAX_PASSAGES = 5
_PASSAGE_LENGTH = 1_500


class History(Service):
    def origin(self, *, memory_id: str) -> Origin | None:
        with self.engine.locked():
            self.engine.catalog.get(memory_id)
        return None

    def search_history(self, *, query: str) -> list[PassageView]:
        checkout = self.caller.checkout
        paths = sorted(path for path in list_files(checkout) if path.endswith(".md"))
        documents = ((path, text) for path in paths if (text := read_source(checkout.root / path)))
        return [
            {
                "source": "markdown",
                "path": passage.path,
                "line": passage.line,
                "content": clip(redact(passage.text), _PASSAGE_LENGTH),
                "score": round(score, 3),
            }
            for passage, score in search_markdown(documents, query[:MAX_QUERY_LENGTH], _MAX_PASSAGES)
        ]
