"""Searching past conversations, and the way from a memory back to the one that it came from."""

import os
from pathlib import Path

from pmb_lsp.code.files import list_files
from pmb_lsp.contract.transcripts import Origin, PassageView
from pmb_lsp.domain.redaction import redact
from pmb_lsp.engine.history.importing import Importing
from pmb_lsp.engine.history.origin import read_transcript, words_around
from pmb_lsp.exchange.records import Message
from pmb_lsp.recall.documents import best_stretch, search_markdown
from pmb_lsp.recall.search import MAX_QUERY_LENGTH
from pmb_lsp.recall.words import terms
from pmb_lsp.workspace.files import read_source

_MAX_PASSAGES = 8
_CANDIDATES = 60  # messages, since many may be the same
_NEARBY = 300  # messages on each side of a memory's birth, among which its prompt is looked for
_MARKDOWN = (".md", ".mdx", ".markdown")


class History(Importing):
    def origin(self, *, memory_id: str) -> Origin | None:
        with self.engine.locked():
            memory = self.engine.catalog.get(memory_id)
            if not memory.session or not (noted := self._history.transcript_of(memory.session)):
                return None
            stored = self._history.messages_near(memory.session, memory.occurred_at, _NEARBY)
        agent, transcript = noted
        messages = [Message(*row) for row in stored]
        if not messages or messages[-1].at < memory.occurred_at:
            homes = {**os.environ, "HOME": str(Path.home())}
            messages = read_transcript(memory.session, agent, transcript, homes) or messages
        if not messages:
            return None
        return {"conversation": memory.session, "agent": agent, "text": words_around(memory, messages, agent)}

    def search_history(self, *, query: str) -> list[PassageView]:
        query = query[:MAX_QUERY_LENGTH]
        wanted = terms(query)
        found = [*_scaled(self._in_conversations(wanted), wanted), *_scaled(self._in_markdown(query), wanted)]
        best = sorted(found, key=lambda passage: -passage["score"])[:_MAX_PASSAGES]
        return [passage | {"content": best_stretch(passage["content"], wanted)} for passage in best]

    def _in_conversations(self, wanted: list[str]) -> list[PassageView]:
        passages: dict[str, PassageView] = {}
        for hit in self._history.search(wanted, _CANDIDATES):
            passage = PassageView(
                source="conversation",
                path=hit.transcript,
                conversation=hit.conversation,
                agent=hit.agent,
                speaker=hit.speaker,
                timestamp=hit.at,
                content=hit.text,
                score=hit.score,
            )
            passages.setdefault(hit.text, passage)
        return list(passages.values())

    def _in_markdown(self, query: str) -> list[PassageView]:
        checkout = self.caller.checkout
        paths = sorted(path for path in list_files(checkout) if path.lower().endswith(_MARKDOWN))
        documents = ((path, text) for path in paths if (text := read_source(checkout.root / path)))
        return [
            PassageView(
                source="markdown", path=each.path, line=each.line, content=redact(each.text), score=score
            )
            for each, score in search_markdown(documents, query, _MAX_PASSAGES)
        ]


def _scaled(passages: list[PassageView], wanted: list[str]) -> list[PassageView]:
    """Scores of two corpora do not compare, so the best of each gets the share of the query that it holds."""
    if not passages:
        return []
    share = max(1, len({*wanted} & {*terms(passages[0]["content"])})) / len({*wanted})
    return [each | {"score": round(share * each["score"] / passages[0]["score"], 3)} for each in passages]
