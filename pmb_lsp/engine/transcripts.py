"""Searches past conversations and the repository's Markdown, and finds where a memory came from."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path

from pmb_lsp.agents import has_one_transcript_file
from pmb_lsp.contract.views import Origin, PassageView
from pmb_lsp.domain.author import PERSON, is_person
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.redaction import redact
from pmb_lsp.domain.text import clip, printable
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.exchange.formats import CONVERSATIONS, FORMATS, recognise
from pmb_lsp.exchange.records import AGENT, Conversation, Message
from pmb_lsp.recall.documents import best_stretch, search_markdown
from pmb_lsp.recall.query import MAX_QUERY_LENGTH
from pmb_lsp.recall.words import search_terms, terms
from pmb_lsp.workspace.files import read_source

log = logging.getLogger(__name__)

_MAX_PASSAGES = 8
_CANDIDATES = 60  # messages, since many may be the same
_MARKDOWN = (".md", ".mdx", ".markdown")

_BEFORE, _AFTER = 4, 2
_MESSAGE_LENGTH = 500
_CLOCK_SLACK = 10  # seconds between a hook's call and the transcript's record of the same prompt
_NEARBY = 300  # messages on each side of a memory's birth, among which its prompt is looked for


def search_history(request: Request, query: str) -> list[PassageView]:
    query = query[:MAX_QUERY_LENGTH]
    wanted = search_terms(query)
    corpora = (_in_conversations(request, query), _in_markdown(request, query))
    found = (passage for passages in corpora for passage in _scaled(passages, wanted))
    best = sorted(found, key=lambda passage: -passage["score"])[:_MAX_PASSAGES]
    return [passage | {"content": best_stretch(passage["content"], wanted)} for passage in best]


def origin(request: Request, memory_id: str) -> Origin | None:
    """The words around the moment when a memory was written."""
    engine = request.engine
    transcripts = engine.records.transcripts
    with engine.locked():
        memory = request.catalog.get(memory_id)
        if not memory.session or not (noted := transcripts.transcript_of(memory.session)):
            return None
        stored = transcripts.messages_near(memory.session, memory.occurred_at, _NEARBY)
    agent, transcript = noted
    messages = [Message(*row) for row in stored]
    if not messages or messages[-1].at < memory.occurred_at:
        read = read_again(memory.session, agent, transcript)
        messages = [said for each in read for said in each.messages] or messages
    if not messages:
        return None
    return {"conversation": memory.session, "agent": agent, "text": _words_around(memory, messages, agent)}


def read_again(conversation: str, agent: str, transcript: str) -> list[Conversation]:
    """Nothing if the agent has deleted it, or writes a format that is not known."""
    homes = {**os.environ, "HOME": str(Path.home())}
    usual = FORMATS[agent].usual_files(homes) if has_one_transcript_file(agent) else ()
    for file in [Path(transcript)] if transcript else usual:
        try:
            for format_, part in recognise(file, CONVERSATIONS):
                if part.name in ("", conversation):
                    return format_.read(part).conversations
        except (OSError, InvalidInputError) as error:
            log.warning("a transcript cannot be read: %s", error)
    return []


def _in_conversations(request: Request, query: str) -> list[PassageView]:
    passages: dict[str, PassageView] = {}
    names = {*search_terms(query)} - {*terms(query)}  # such as C++, which the stored index takes for C
    for hit in request.engine.records.transcripts.search(terms(query), _CANDIDATES):
        passage = PassageView(
            source="conversation",
            path=hit.transcript,
            conversation=hit.conversation,
            agent=hit.agent,
            speaker=hit.speaker,
            timestamp=hit.at,
            content=hit.text,
            score=hit.score * (2 if names and names <= {*search_terms(hit.text)} else 1),
        )
        passages.setdefault(hit.text, passage)
    return sorted(passages.values(), key=lambda passage: -passage["score"])


def _in_markdown(request: Request, query: str) -> list[PassageView]:
    checkout = request.checkout
    paths = sorted(path for path in request.tracker.listing.paths().files if path.lower().endswith(_MARKDOWN))
    documents = ((path, text) for path in paths if (text := read_source(checkout.root / path)))
    return [
        PassageView(source="markdown", path=each.path, line=each.line, content=redact(each.text), score=score)
        for each, score in search_markdown(documents, query, _MAX_PASSAGES)
    ]


def _scaled(passages: list[PassageView], wanted: list[str]) -> list[PassageView]:
    """Scores of two corpora do not compare, so the best of each gets the share of the query that it holds."""
    if not passages:
        return []
    share = max(1, len({*wanted} & {*search_terms(passages[0]["content"])})) / len({*wanted})
    return [each | {"score": round(share * each["score"] / passages[0]["score"], 3)} for each in passages]


def _words_around(memory: Memory, messages: list[Message], agent: str) -> str:
    moment, start = memory.occurred_at, memory.content[:40]
    earlier = [index for index, message in enumerate(messages) if message.at <= moment]
    stating = [
        index
        for index, message in enumerate(messages)
        if is_person(message.speaker) and start in message.text and abs(message.at - moment) < _CLOCK_SLACK
    ]
    birth = (stating or earlier or [0])[-1]
    shown = list(range(max(0, birth - _BEFORE), min(len(messages), birth + _AFTER + 1)))
    prompts = [index for index in range(birth) if messages[index].speaker == PERSON]
    return "\n".join(_lines(messages, sorted({*prompts[-1:], *shown}), agent))


def _lines(messages: list[Message], shown: list[int], agent: str) -> Iterator[str]:
    for index in shown:
        if index > shown[0] and index - 1 not in shown:
            yield "…"
        _, speaker, _, text = messages[index]
        words = printable(clip(" ".join(text.split()), _MESSAGE_LENGTH))
        yield f"{agent if speaker == AGENT else speaker}: {words}"
