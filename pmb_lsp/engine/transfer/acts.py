"""Stores the commands and edits of an imported conversation."""

from pathlib import Path

from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.past_acts import ActPlacer
from pmb_lsp.exchange.records import Conversation

_ACTS_PER_COMMIT = 20  # each text is redacted under the lock


def import_acts(request: Request, placer: ActPlacer, conversation: Conversation, file: Path) -> None:
    engine, records = request.engine, request.engine.records
    with engine.locked():
        known = records.acts.results_of(conversation.id)
    placed = placer.place([act for act in conversation.acts if act.has_run or act.key in known])
    news = placer.fit_to_keep([act for act in placed if known.get(act.key) != (act.has_run, act.exit_code)])
    database = engine.tables["project"].database
    for start in range(0, len(news), _ACTS_PER_COMMIT):
        engine.priority.give_way()
        # The note that the file was imported comes after these, and flushes them.
        with engine.locked(), database.unflushed(), database.transaction():
            # A file with no message is a subagent's, and the conversation's own is another.
            path = str(file) if conversation.messages else ""
            records.transcripts.note_transcript(conversation.id, conversation.agent, path)
            for act in news[start : start + _ACTS_PER_COMMIT]:
                records.acts.save(conversation.id, act)
            engine.workbench.pasts.clear()
