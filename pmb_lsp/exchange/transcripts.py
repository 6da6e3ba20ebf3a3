"""Imports agents' transcripts: what was said in each conversation, and the corrections in it."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pmb_lsp.agents import all_agents
from pmb_lsp.agents.agent import TranscriptReader, user_path
from pmb_lsp.domain.author import PERSON
from pmb_lsp.domain.corrections import durable_note
from pmb_lsp.domain.framing import own_words
from pmb_lsp.domain.redaction import redact
from pmb_lsp.domain.text import clip, headline
from pmb_lsp.domain.times import parse_moment
from pmb_lsp.exchange import records
from pmb_lsp.exchange.acts import ActLog
from pmb_lsp.exchange.json_files import feed, head, is_taken
from pmb_lsp.exchange.records import Format, ImportBatch, Message, Part, Record
from pmb_lsp.store.foreign import read_only, table_names

_MESSAGE_LENGTH = 16_000
_CALL_LENGTH = 200
_TAIL_BYTES = 1024 * 1024  # of a running conversation's transcript, for one hook
_MIN_ECHO_LENGTH = 16  # anyone may hit on a shorter phrase
_SUBJECTS = ("command", "file_path", "filePath", "path", "pattern", "url")


class Dialogue:
    def __init__(self, agent: str, conversation: str = "") -> None:
        self.agent = agent
        self.conversation = conversation
        self.acts = ActLog()
        self._messages: dict[str, Message] = {}
        self._at = 0.0
        # In order, all that the conversation held, and whether the person said it.
        self._heard: list[tuple[bool, str]] = []

    def is_empty(self) -> bool:
        return not self._messages

    def say(self, key: object, speaker: str, at: object, text: str) -> Message | None:
        """A later record with the same key replaces the earlier one."""
        self._at = self._at if at is None else parse_moment(at, "timestamp")
        # Redacted before it is cut, since half a key is no longer recognised.
        if not (words := clip(redact(own_words(text)), _MESSAGE_LENGTH)):
            return None
        key = key or hashlib.blake2b(f"{at}{words}".encode(), digest_size=12).hexdigest()
        name = redact(str(key), may_be_an_id=True)
        self._heard.append((speaker == PERSON, " ".join(words.split())))
        self._messages[name] = Message(name, speaker, self._at, words)
        return self._messages[name]

    def call(self, key: object, at: object, tool: str, arguments: Any) -> None:
        """Only what a tool was used on is kept. Its output is bulky, and holds what was injected."""
        given = arguments if isinstance(arguments, dict) else {}
        subject = next((given[name] for name in _SUBJECTS if isinstance(given.get(name), str)), "")
        self.say(key, records.TOOL, at, headline(redact(f"{tool} {own_words(subject)}"), _CALL_LENGTH))
        self.overhear(arguments)

    def overhear(self, value: object) -> None:
        """A tool's input or output is not kept, but is known again if it comes back in a prompt."""
        if isinstance(value, str):
            self._heard.append((False, " ".join(value[:_MESSAGE_LENGTH].split())))
        for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
            self.overhear(inner)

    def conversations(self) -> list[records.Conversation]:
        messages, acts = list(self._messages.values()), self.acts.in_order()
        return (
            [records.Conversation(self.conversation, self.agent, messages, acts)] if messages or acts else []
        )

    def batch(self, skipped: int) -> ImportBatch:
        messages = list(self._messages.values())
        # What comes before the agent has done anything is a task, and corrects nothing.
        first_work = next((at for at, each in enumerate(messages) if each.speaker != PERSON), len(messages))
        replies = [said for said in messages[first_work:] if said.speaker == PERSON]
        notes = [
            records.StatedLesson(note, "correction", self.conversation, said)
            for said in replies
            if (note := durable_note(said.text)) and not self._is_echo(note)
        ]
        return ImportBatch(self.conversations(), notes, skipped, replies=replies)

    def _is_echo(self, note: str) -> bool:
        """Words belong to whoever said them first, though a person pasted them or a timer sent them back."""
        if len(note) < _MIN_ECHO_LENGTH:
            return False
        return not next((by_person for by_person, text in self._heard if note in text), True)


class TranscriptFile:
    """A file of JSON records, or of SQLite, as an agent's reader is handed it."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def head(self) -> Iterator[Record]:
        return head(self.path)

    def feed(self, take: Callable[[Record], None], path: Path | None = None) -> int:
        """Counts the records that are broken, or that `take` cannot read. `path` is a file beside it."""
        return feed(path or self.path, take)

    def tables(self) -> set[str]:
        return table_names(self.path)

    def select(self, sql: str, *values: object) -> list[Any]:
        with read_only(self.path) as connection:
            return connection.execute(sql, values).fetchall()

    def feed_rows(self, take: Callable[[Any], None], sql: str, *values: object) -> int:
        return sum(not is_taken(take, row) for row in self.select(sql, *values))


def message_id(message: Message) -> str:
    """The same in each transcript that repeats it. Some agents' keys are unique only in one conversation."""
    return hashlib.blake2b(f"{message.key} {message.at}".encode(), digest_size=8).hexdigest()


def rejection_notes(reader: TranscriptReader, path: Path, start: int) -> tuple[list[Message], int]:
    """The notes with which a person rejected tool calls from byte `start` on, and where to read on."""
    if not (reader.rejection_mark and os.access(path, os.R_OK) and path.is_file()):
        return [], start
    with path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        start = file.seek(max(start if start <= size else 0, size - _TAIL_BYTES))
        whole_lines, end_of_line, _ = file.read(size - start).rpartition(b"\n")
    dialogue = Dialogue("")
    for line in whole_lines.split(b"\n") if reader.rejection_mark in whole_lines else ():
        # A prompt may quote such a note, and has had a hook of its own.
        if reader.rejection_mark in line and b'"tool_result"' in line:
            is_taken(lambda text: reader.take(json.loads(text), dialogue), line)
    notes = [said for each in dialogue.conversations() for said in each.messages if said.speaker == PERSON]
    return notes, start + len(whole_lines + end_of_line)


def _format(author: str, reader: TranscriptReader) -> Format:
    def read(part: Part) -> ImportBatch:
        dialogue = Dialogue(author, part.name or part.path.stem)
        return dialogue.batch(reader.read(TranscriptFile(part.path), dialogue))

    def usual_files(homes: Mapping[str, str]) -> list[Path]:
        return [file for pattern in reader.patterns for file in user_path(reader.folder, homes).glob(pattern)]

    def stamp(part: Part) -> str:
        """An earlier version kept no acts. The prefix differs from its stamps, so those are read again."""
        return f"acts:{reader.stamp(TranscriptFile(part.path), part.name) or records.file_stamp(part)}"

    return Format(
        name=author,
        parts_of=lambda path: [Part(path, *each) for each in reader.conversations_in(TranscriptFile(path))],
        read=read,
        usual_files=usual_files,
        stamp=stamp,
    )


_READERS = {each.author: each.transcripts for each in all_agents().values() if each.transcripts}
# A database is known by its first bytes, so it is tried before all of it is searched for JSON.
TRANSCRIPTS = [_format(*each) for each in sorted(_READERS.items(), key=lambda each: not each[1].is_one_file)]
