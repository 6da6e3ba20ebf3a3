"""The words around the moment when a memory was written."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path

from pmb_lsp.agents import has_one_transcript_file
from pmb_lsp.contract.views import Origin
from pmb_lsp.domain.author import PERSON, is_person
from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.text import clip, printable
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.exchange.formats import CONVERSATIONS, FORMATS, recognise
from pmb_lsp.exchange.records import AGENT, Message

log = logging.getLogger(__name__)

_BEFORE, _AFTER = 4, 2
_MESSAGE_LENGTH = 500
_CLOCK_SLACK = 10  # seconds between a hook's call and the transcript's record of the same prompt
_NEARBY = 300  # messages on each side of a memory's birth, among which its prompt is looked for


def origin(request: Request, memory_id: str) -> Origin | None:
    transcripts = request.engine.records.transcripts
    with request.engine.locked():
        memory = request.engine.catalog.get(memory_id)
        if not memory.session or not (noted := transcripts.transcript_of(memory.session)):
            return None
        stored = transcripts.messages_near(memory.session, memory.occurred_at, _NEARBY)
    agent, transcript = noted
    messages = [Message(*row) for row in stored]
    if not messages or messages[-1].at < memory.occurred_at:
        homes = {**os.environ, "HOME": str(Path.home())}
        messages = _read_transcript(memory.session, agent, transcript, homes) or messages
    if not messages:
        return None
    return {"conversation": memory.session, "agent": agent, "text": _words_around(memory, messages, agent)}


def _read_transcript(conversation: str, agent: str, transcript: str, homes: dict[str, str]) -> list[Message]:
    """Nothing if the agent has deleted it, or writes a format that is not known."""
    usual = FORMATS[agent].usual_files(homes) if has_one_transcript_file(agent) else ()
    for file in [Path(transcript)] if transcript else usual:
        try:
            for format_, part in recognise(file, CONVERSATIONS):
                if part.name in ("", conversation):
                    return [said for each in format_.read(part).conversations for said in each.messages]
        except (OSError, InvalidInputError) as error:
            log.warning("a transcript cannot be read: %s", error)
    return []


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
