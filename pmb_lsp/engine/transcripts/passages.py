"""Searches past conversations and the repository's Markdown."""

from pmb_lsp.code.files import list_files
from pmb_lsp.contract.views import PassageView
from pmb_lsp.domain.redaction import redact
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.recall.documents import best_stretch, search_markdown
from pmb_lsp.recall.query import MAX_QUERY_LENGTH
from pmb_lsp.recall.words import terms
from pmb_lsp.workspace.files import read_source

_MAX_PASSAGES = 8
_CANDIDATES = 60  # messages, since many may be the same
_MARKDOWN = (".md", ".mdx", ".markdown")


def search_history(request: Request, query: str) -> list[PassageView]:
    query = query[:MAX_QUERY_LENGTH]
    wanted = terms(query)
    found = [
        *_scaled(_in_conversations(request, wanted), wanted),
        *_scaled(_in_markdown(request, query), wanted),
    ]
    best = sorted(found, key=lambda passage: -passage["score"])[:_MAX_PASSAGES]
    return [passage | {"content": best_stretch(passage["content"], wanted)} for passage in best]


def _in_conversations(request: Request, wanted: list[str]) -> list[PassageView]:
    passages: dict[str, PassageView] = {}
    for hit in request.engine.records.transcripts.search(wanted, _CANDIDATES):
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


def _in_markdown(request: Request, query: str) -> list[PassageView]:
    checkout = request.caller.checkout
    paths = sorted(path for path in list_files(checkout) if path.lower().endswith(_MARKDOWN))
    documents = ((path, text) for path in paths if (text := read_source(checkout.root / path)))
    return [
        PassageView(source="markdown", path=each.path, line=each.line, content=redact(each.text), score=score)
        for each, score in search_markdown(documents, query, _MAX_PASSAGES)
    ]


def _scaled(passages: list[PassageView], wanted: list[str]) -> list[PassageView]:
    """Scores of two corpora do not compare, so the best of each gets the share of the query that it holds."""
    if not passages:
        return []
    share = max(1, len({*wanted} & {*terms(passages[0]["content"])})) / len({*wanted})
    return [each | {"score": round(share * each["score"] / passages[0]["score"], 3)} for each in passages]
