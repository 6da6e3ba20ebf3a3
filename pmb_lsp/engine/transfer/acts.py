"""Stores the commands and edits of an imported conversation."""

from collections.abc import Iterator
from pathlib import Path

from pmb_lsp.domain.acts import Act
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.past_acts import ActPlacer
from pmb_lsp.exchange.records import Conversation

_LENGTH_PER_COMMIT = 20_000  # each text is redacted under the lock
_LENGTH_OF_A_ROW = 200


def import_acts(request: Request, placer: ActPlacer, conversation: Conversation, file: Path) -> None:
    engine, records = request.engine, request.engine.records
    with engine.locked():
        known = records.acts.results_of(conversation.id)
    placed = placer.place([act for act in conversation.acts if act.has_run or act.key in known])
    news = placer.fit_to_keep([act for act in placed if known.get(act.key) != (act.has_run, act.exit_code)])
    database = engine.tables["project"].database
    for part in _parts(news):
        engine.priority.give_way()
        # The note that the file was imported comes after these, and flushes them.
        with engine.locked(), database.unflushed(), database.transaction():
            # A file with no message is a subagent's, and the conversation's own is another.
            path = str(file) if conversation.messages else ""
            records.transcripts.note_transcript(conversation.id, conversation.agent, path)
            for act in part:
                records.acts.save(conversation.id, act)
            engine.workbench.pasts.clear()


def _parts(acts: list[Act]) -> Iterator[list[Act]]:
    start = length = 0
    for end, act in enumerate(acts, 1):
        length += _LENGTH_OF_A_ROW + len(act.subject) + len(act.old) + len(act.new or "")
        if length >= _LENGTH_PER_COMMIT or end == len(acts):
            yield acts[start:end]
            start, length = end, 0
